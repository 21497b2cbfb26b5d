//! The session that the editor shows: its state, and its story in the terminal's own words.

use sidekeep_protocol::methods::{Attach, State, Tree};
use sidekeep_protocol::notifications::Delta;
use sidekeep_protocol::{Event, Refusal, Sequence, SessionId, SessionState};

use crate::client::Client;
use crate::client::pages::Pages;
use crate::show::{Screen, Transcript, Viewer};

/// A story begins at most this many events, or this many bytes of events, back.
const EVENTS: usize = 2000;
const EVENT_BYTES: usize = 8 << 20;
const PAGE: usize = 250;
/// Past this, its older half is dropped.
const TEXT_BYTES: usize = 2 << 20;
const CUT: &str = "… For what came before: `sidekeep events query`\n\n";

pub struct Followed {
    pub id: SessionId,
    /// The last that could be had.
    pub state: SessionState,
    pub subsessions: usize,
    pub blocked: usize,
    pub story: Story,
}

pub struct Story {
    pub transcript: Transcript,
    whole: Text,
    /// Without the output, the diffs and the offered rules of finished steps, for a panel that cannot scroll.
    outline: Text,
}

#[derive(Clone)]
struct Text {
    told: String,
    /// Where the open question begins.
    question: Option<usize>,
}

impl Followed {
    pub async fn attach(client: &mut Client, id: &SessionId) -> Result<Self, Refusal> {
        let attached =
            client.call(&Attach { session_id: id.clone(), after_sequence: None, transcript: None }).await?;
        let mut story = Story::read(client, id, Some(attached.sequence)).await?;
        story.tell(|transcript| transcript.catch_up(attached.state.clone()));
        let mut followed = Self { id: id.clone(), state: attached.state, subsessions: 0, blocked: 0, story };
        followed.count_subsessions(client).await?;
        Ok(followed)
    }

    pub async fn refresh(&mut self, client: &mut Client) -> Result<(), Refusal> {
        self.state = client.call(&State { session_id: self.id.clone(), at_sequence: None }).await?.state;
        self.count_subsessions(client).await
    }

    async fn count_subsessions(&mut self, client: &mut Client) -> Result<(), Refusal> {
        let tree = client.call(&Tree { session_id: self.id.clone() }).await?;
        self.story.transcript.know_of(&tree);
        (self.subsessions, self.blocked) = (tree.nodes.len(), tree.blocked.len());
        Ok(())
    }
}

impl Story {
    pub async fn read(
        client: &mut Client,
        id: &SessionId,
        through: Option<Sequence>,
    ) -> Result<Self, Refusal> {
        let (mut pages, mut events, mut bytes) = (Pages::backwards(id, through, PAGE), Vec::new(), 0);
        while events.len() < EVENTS
            && bytes < EVENT_BYTES
            && let Some(page) = pages.next(client).await?
        {
            bytes += page.iter().map(|event| event.payload.get().len()).sum::<usize>();
            events.extend(page);
        }
        let is_whole = events.last().is_none_or(|first| first.sequence == Sequence(1));
        let whole = Text { told: if is_whole { "" } else { CUT }.to_owned(), question: None };
        let transcript = Transcript::new(Screen::in_memory(), Viewer::Attached);
        let mut story = Self { transcript, outline: whole.clone(), whole };
        events.iter().rev().for_each(|event| story.event(event));
        Ok(story)
    }

    pub fn event(&mut self, event: &Event) {
        self.transcript.event(event);
        self.collect(matches!(event.event_type.as_str(), "ToolResult" | "ApprovalRequested"));
    }

    pub fn delta(&mut self, delta: &Delta) {
        self.tell(|transcript| transcript.delta(delta));
    }

    pub fn tell(&mut self, add: impl FnOnce(&mut Transcript)) {
        add(&mut self.transcript);
        self.collect(false);
    }

    /// It ends in an empty line, under which the panel has the whole width.
    pub fn page(&self) -> String {
        format!("{}\n\n", self.whole.told.trim_end())
    }

    pub fn outline(&self) -> &str {
        self.outline.before_question()
    }

    /// What was told after `page` was made.
    pub fn since(&self, page: &str) -> &str {
        let (told, page) = (self.whole.before_question(), page.trim_end());
        if self.whole.told.starts_with(page) { told.get(page.len()..).unwrap_or_default() } else { told }
    }

    fn collect(&mut self, is_step: bool) {
        let (new, is_asking) = (self.transcript.screen.take(), self.transcript.question.is_some());
        let is_detail = |line: &str| {
            is_step && ["   ", "  │", "  …", "  Always saves"].iter().any(|lead| line.starts_with(lead))
        };
        self.outline
            .push(&new.split_inclusive('\n').filter(|line| !is_detail(line)).collect::<String>(), is_asking);
        self.whole.push(&new, is_asking);
    }
}

impl Text {
    fn push(&mut self, new: &str, is_asking: bool) {
        if self.told.len() > TEXT_BYTES {
            self.told.replace_range(..self.told.floor_char_boundary(self.told.len() - TEXT_BYTES / 2), CUT);
            self.question = None;
        }
        self.question = is_asking.then(|| self.question.unwrap_or(self.told.len()));
        self.told.push_str(new);
    }

    /// An open question is shown apart.
    fn before_question(&self) -> &str {
        &self.told[..self.question.unwrap_or(self.told.len())]
    }
}
