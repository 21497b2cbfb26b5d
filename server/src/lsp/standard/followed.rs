//! The session that the editor shows: its state, and its items as the terminal draws them.

use sidekeep_protocol::methods::Tree;
use sidekeep_protocol::notifications::{Items, LiveOutput};
use sidekeep_protocol::transcript::Item;
use sidekeep_protocol::{Refusal, Sequence, SessionId, SessionState};

use crate::client::pages::ItemPages;
use crate::client::{Client, attach_with_items};
use crate::show::{Screen, Transcript, Viewer, question};

/// A story begins at most this many items back.
const ITEMS: usize = 600;
const PAGE: usize = 100;
/// Past this size, the older half of a story is dropped.
const TEXT_BYTES: usize = 2 << 20;
const CUT: &str = "… For what came before: `sidekeep events query`\n\n";

pub struct Followed {
    pub id: SessionId,
    /// The last state that the service sent.
    pub state: SessionState,
    pub subsessions: usize,
    pub blocked: usize,
    pub story: Story,
    /// The output of the command that wrote last.
    pub output: Option<LiveOutput>,
    /// What the last command replied, which is in no transcript.
    pub notes: Vec<Item>,
    /// The latest event.
    pub sequence: Sequence,
    /// A revert has changed items that the story has told already.
    is_outdated: bool,
}

pub struct Story {
    whole: Text,
    /// The outline has only headlines and replies, for a panel that cannot scroll.
    outline: Text,
}

/// A transcript, with all that it has printed.
struct Text {
    transcript: Transcript,
    printed: String,
}

impl Followed {
    pub async fn attach(client: &mut Client, id: &SessionId) -> Result<Self, Refusal> {
        let request = attach_with_items(id.clone(), None);
        let attached = client.call(&request).await?;
        let mut story = Story::read(client, id, Some(attached.sequence)).await?;
        story.tell(|transcript| transcript.update(attached.sequence, &[], Some(&attached.state)));
        let mut followed = Self {
            id: id.clone(),
            state: attached.state,
            subsessions: 0,
            blocked: 0,
            story,
            output: None,
            notes: Vec::new(),
            sequence: attached.sequence,
            is_outdated: false,
        };
        followed.count_subsessions(client).await?;
        Ok(followed)
    }

    pub fn take(&mut self, Items { sequence, items, state, earlier_changed, .. }: Items) {
        self.sequence = sequence;
        self.is_outdated |= earlier_changed;
        self.output
            .take_if(|output| items.iter().any(|item| item.id == output.step_id && item.status.is_final()));
        self.story.tell(|transcript| transcript.update(sequence, &items, state.as_deref()));
        if let Some(state) = state {
            self.state = *state;
        }
    }

    /// A story only grows, so after a revert it is told again.
    pub async fn retell_if_outdated(&mut self, client: &mut Client) -> Result<(), Refusal> {
        if !std::mem::take(&mut self.is_outdated) {
            return Ok(());
        }
        self.story = Story::read(client, &self.id, Some(self.sequence)).await?;
        self.story.tell(|transcript| {
            transcript.update(self.sequence, &[], Some(&self.state));
            self.notes.iter().for_each(|note| transcript.print(note));
        });
        Ok(())
    }

    pub fn root(&self) -> SessionId {
        self.state.node.as_ref().map_or(&self.id, |node| &node.root_id).clone()
    }

    /// The last lines of the command that is running.
    pub fn live_lines(&self) -> Vec<&str> {
        let output = self.output.as_ref().filter(|_| self.story.transcript().doing().is_some());
        output.map(|output| output.text.trim_end().lines().collect()).unwrap_or_default()
    }

    pub async fn count_subsessions(&mut self, client: &mut Client) -> Result<(), Refusal> {
        let tree = client.call(&Tree { session_id: self.id.clone() }).await?;
        self.subsessions = tree.nodes.len();
        self.blocked = tree.blocked.len();
        Ok(())
    }
}

impl Story {
    pub async fn read(
        client: &mut Client,
        id: &SessionId,
        through: Option<Sequence>,
    ) -> Result<Self, Refusal> {
        let mut pages = ItemPages::new(id, through, PAGE);
        let items = pages.until(client, |items| items.len() >= ITEMS).await?;
        let text = |viewer| Text {
            transcript: Transcript::new(Screen::in_memory(), viewer),
            printed: if pages.has_more() { CUT } else { "" }.to_owned(),
        };
        let mut story = Self { whole: text(Viewer::Attached), outline: text(Viewer::Outline) };
        story.tell(|transcript| transcript.update(through.unwrap_or_default(), &items, None));
        Ok(story)
    }

    pub fn transcript(&self) -> &Transcript {
        &self.whole.transcript
    }

    /// `add` is applied to the whole story, and to its outline.
    pub fn tell(&mut self, add: impl Fn(&mut Transcript)) {
        for Text { transcript, printed } in [&mut self.whole, &mut self.outline] {
            if printed.len() > TEXT_BYTES {
                printed.replace_range(..printed.floor_char_boundary(printed.len() - TEXT_BYTES / 2), CUT);
            }
            add(transcript);
            printed.push_str(&transcript.screen.take());
        }
    }

    /// The page ends in an empty line, under which the panel has the whole width.
    pub fn page(&self) -> String {
        format!("{}\n\n", as_on_the_page(&self.whole.printed).trim_end())
    }

    pub fn outline(&self) -> &str {
        &self.outline.printed
    }

    /// What was told after `page` was made, up to any open question, which is shown apart.
    pub fn since(&self, page: &str) -> String {
        let (Text { transcript, printed }, page) = (&self.whole, page.trim_end());
        let printed = as_on_the_page(printed) + "\n";
        let asked = transcript.question.as_ref().map(|shown| question::whole_text(&shown.question));
        let told = &printed[..asked.and_then(|asked| printed.rfind(&asked)).unwrap_or(printed.len())];
        let new = if printed.starts_with(page) { told.get(page.len()..).unwrap_or_default() } else { told };
        new.to_owned()
    }
}

/// A table is set to fit a window of 80 columns, beside the editor's line numbers.
fn as_on_the_page(printed: &str) -> String {
    const TABLE_WIDTH: usize = 70;
    super::rows::with_tables_set(printed, TABLE_WIDTH).join("\n")
}
