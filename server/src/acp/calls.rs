//! Steps and questions as an editor shows tool calls: a title, a kind, a place, and a diff or some output.

use std::collections::BTreeMap;

use anstream::adapter::strip_str;
use serde_json::Value;
use sidekeep_protocol::facts::Caution;
use sidekeep_protocol::notifications::LiveOutput;
use sidekeep_protocol::transcript::{Block, BlockKind, Item, ItemStatus, Location, Topic};
use sidekeep_protocol::{EventId, Question, QuestionKind, SessionId};

use super::diff;
use super::folder::Folder;
use super::schema::{
    SessionUpdate, ToolCall, ToolCallContent, ToolCallLocation, ToolCallStatus, ToolCallUpdate,
    ToolCallUpdateFields as Fields, ToolKind,
};
use super::transcript::{fence_for, plain};
use crate::show::{question, safe};

const TITLE_BYTES: usize = 200;

/// What the editor has been shown, and may hear more of. A call's id is that of its item.
#[derive(Default)]
pub struct Calls {
    open: BTreeMap<EventId, ToolKind>,
    /// The command that runs, unless a question of its own is on show in its place.
    running: Option<EventId>,
    /// The steps of the subsessions whose reports have not come.
    subsessions: BTreeMap<SessionId, EventId>,
}

impl Calls {
    pub fn step(&mut self, step: &Item, folder: &Folder) -> Option<SessionUpdate> {
        if step.topic == Topic::Command && step.status == ItemStatus::Running {
            self.running = Some(step.id.clone());
        } else {
            self.running.take_if(|running| *running == step.id);
        }
        // A question has put its own words in the place of the step's.
        if step.status == ItemStatus::Waiting && self.open.contains_key(&step.id) {
            return None;
        }
        self.subsessions.extend(step.linked_session.clone().map(|session| (session, step.id.clone())));
        let (arguments, body): (Vec<_>, Vec<_>) =
            step.body.iter().partition(|block| block.kind == BlockKind::Json);
        let mut content = cautions(&step.cautions);
        content.extend(body.iter().flat_map(|block| block_content(block, folder, str::to_owned)));
        if step.status == ItemStatus::Failed && body.iter().all(|block| block.kind != BlockKind::Error) {
            content.push(verbatim(&step.detail));
        }
        // Until the step ends, what its question showed says more. Cautions may come without a question.
        let says_more =
            step.status.is_final() || !self.open.contains_key(&step.id) || !step.cautions.is_empty();
        let location =
            |place: &Location| ToolCallLocation::new(folder.absolute(&place.path)).line(place.line);
        let fields = Fields::new()
            .title(title(step))
            .name(step.tool.clone())
            .kind(kind(step.topic))
            .locations(step.location.as_ref().map(|place| vec![location(place)]))
            .raw_input(arguments.first().and_then(|block| serde_json::from_str::<Value>(&block.text).ok()))
            .content(says_more.then_some(content));
        self.show(step, fields)
    }

    /// The last lines of a running command take the place of those before them.
    pub fn output(&self, output: &LiveOutput) -> Option<SessionUpdate> {
        let fields = Fields::new().content(vec![verbatim(&output.text)]);
        let update = ToolCallUpdate::new(output.step_id.0.clone(), fields);
        (self.running.as_ref() == Some(&output.step_id) && !output.text.is_empty())
            .then_some(SessionUpdate::ToolCallUpdate(update))
    }

    /// A permission for a step is shown on that step. Any other question is a call of its own.
    pub fn question(&mut self, item: &Item, asked: &Question, folder: &Folder) -> Option<SessionUpdate> {
        if step_of(item, asked).is_some() {
            return None;
        }
        let mut fields = question_fields(asked, folder);
        if item.status.is_final() {
            let words = item.body.iter().map(|block| block.text.as_str());
            let answer = [item.detail.as_str()].into_iter().chain(words).collect::<Vec<_>>().join(": ");
            fields.content.get_or_insert_default().push(verbatim(&answer));
        }
        self.show(item, fields)
    }

    /// Gives the call for the request that asks a question. It shows all that an answer would agree to.
    pub fn to_ask(&self, item: &Item, asked: &Question, folder: &Folder) -> ToolCallUpdate {
        let id = step_of(item, asked).unwrap_or(&item.id);
        let fields = question_fields(asked, folder).status(ToolCallStatus::Pending);
        ToolCallUpdate::new(id.0.clone(), fields.kind(self.open.get(id).copied()))
    }

    /// Gives `None` unless the note is the report of a subsession, which then goes on that one's call.
    pub fn report(&mut self, note: &Item) -> Option<SessionUpdate> {
        let id = self.subsessions.remove(note.linked_session.as_ref()?)?;
        let content: Vec<_> = note.body.iter().map(|block| verbatim(&block.text)).collect();
        Some(SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(id.0, Fields::new().content(content))))
    }

    fn show(&mut self, item: &Item, fields: Fields) -> Option<SessionUpdate> {
        let earlier = match item.status.is_final() {
            true => self.open.remove(&item.id),
            false => self.open.insert(item.id.clone(), kind(item.topic)),
        };
        let update = ToolCallUpdate::new(item.id.0.clone(), fields.status(status(item.status)));
        match earlier {
            Some(_) => Some(SessionUpdate::ToolCallUpdate(update)),
            None => ToolCall::try_from(update).ok().map(SessionUpdate::ToolCall),
        }
    }
}

fn step_of<'a>(item: &'a Item, asked: &Question) -> Option<&'a EventId> {
    item.step_id.as_ref().filter(|_| asked.kind == QuestionKind::Permission)
}

/// Some editors show only the title and others clip it, so each of the two has the command and the cautions.
fn question_fields(asked: &Question, folder: &Folder) -> Fields {
    let mut content = cautions(&asked.cautions);
    content.extend(asked.body.iter().flat_map(|block| block_content(block, folder, safe::reveal)));
    if asked.body.is_empty() {
        content.push(verbatim(&safe::reveal(&asked.title)));
    }
    let described = asked.options.iter().filter(|_| asked.kind != QuestionKind::Permission);
    content.extend(described.filter_map(|option| {
        Some(verbatim(&safe::reveal(&format!("{}: {}", option.label, option.description.as_ref()?))))
    }));
    Fields::new().title(question::summary(asked)).content(content)
}

fn cautions(cautions: &[Caution]) -> Vec<ToolCallContent> {
    cautions.iter().map(|caution| format!("**⚠ {}**", plain(&safe::reveal(&caution.text))).into()).collect()
}

/// `show` is applied to each line.
fn block_content(block: &Block, folder: &Folder, show: fn(&str) -> String) -> Vec<ToolCallContent> {
    match (block.kind, &block.path) {
        (BlockKind::Diff, Some(path)) => {
            diff::contents(&folder.absolute(path), &block.text, block.is_new, show)
        }
        _ => vec![verbatim(&block.text.split('\n').map(show).collect::<Vec<_>>().join("\n"))],
    }
}

fn kind(topic: Topic) -> ToolKind {
    match topic {
        Topic::Read => ToolKind::Read,
        Topic::Search => ToolKind::Search,
        Topic::Change => ToolKind::Edit,
        Topic::Command => ToolKind::Execute,
        Topic::Subsession => ToolKind::Think,
        _ => ToolKind::Other,
    }
}

fn status(status: ItemStatus) -> ToolCallStatus {
    match status {
        ItemStatus::Pending | ItemStatus::Queued | ItemStatus::Waiting => ToolCallStatus::Pending,
        ItemStatus::Running => ToolCallStatus::InProgress,
        ItemStatus::Done => ToolCallStatus::Completed,
        _ => ToolCallStatus::Failed,
    }
}

fn title(step: &Item) -> String {
    let whole = format!("{} {}", step.verb, step.subject.trim());
    let line = whole.lines().next().unwrap_or_default().trim_end();
    let shown = &line[..line.floor_char_boundary(TITLE_BYTES)];
    safe::defuse(shown) + if shown.len() < whole.trim_end().len() { "…" } else { "" }
}

/// Editors read text as Markdown, so this is fenced, with a fence that it cannot close.
fn verbatim(text: &str) -> ToolCallContent {
    let text = strip_str(text).to_string();
    let fence = fence_for(&text);
    format!("{fence}\n{}\n{fence}", text.trim_end_matches('\n')).into()
}
