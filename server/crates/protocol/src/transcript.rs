//! A session as people read it. Clients draw these items, and need not understand any event.
//!
//! Every item has the same fields, so a client that does not know a `kind` or a `topic` can still draw the
//! headline and the body.

use serde::{Deserialize, Serialize};

use crate::facts::{Attachment, Caution, Finish, Outcome, Reason, Todo};
use crate::methods::FileStatus;
use crate::{ErrorCode, EventId, Question, ReplyId, Sequence, SessionId, Timestamp, TokenTotals, TurnId};

/// One entry of a transcript. Its headline is `verb`, `subject` and `detail`, in that order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Item {
    /// The event that began the item. A later form of the item has the same id.
    pub id: EventId,
    pub kind: ItemKind,
    pub topic: Topic,
    /// Items are drawn in this order. A waiting prompt moves to where the model first saw it.
    pub position: Sequence,
    /// The last event that changed the item.
    pub revision: Sequence,
    pub time: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn_id: Option<TurnId>,
    /// What is done, such as "Edit". A prompt and a reply have an empty one.
    pub verb: String,
    /// What it is done to, such as a path or a whole command.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub subject: String,
    /// A few words on how it went, such as "+3 -1" or "exit 1".
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub detail: String,
    pub status: ItemStatus,
    pub tone: Tone,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cautions: Vec<Caution>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub body: Vec<Block>,
    /// The files that a step, a turn or a revert changed. A long list is cut, and `moreFiles` counts the rest.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<ChangedFile>,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub more_files: usize,
    /// The place that an editor can open for the item.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    /// Another session that the item is about: a subsession, or the one that this was forked from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub linked_session: Option<SessionId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revert_point: Option<RevertPoint>,
    /// A revert has taken the item out of the conversation.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reverted: bool,
    /// What a person is likely to do next.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub actions: Vec<Action>,
    /// The reply that a message or a step comes from. Its deltas are no longer needed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply_id: Option<ReplyId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<ShownAttachment>,
    /// The name of the tool that a step calls.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<Question>,
    /// The step that a question is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step_id: Option<EventId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<TurnResult>,
    /// What a failed turn, a pause or a warning was caused by.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_code: Option<ErrorCode>,
}

impl Item {
    /// The verb, the subject and the detail as one text.
    pub fn headline(&self) -> String {
        let title = format!("{} {}", self.verb, self.subject);
        let parts = [title.trim(), &self.detail];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ")
    }
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum ItemKind {
    /// A person's prompt, or the model's reply.
    Message,
    /// A call of a tool.
    Step,
    Question,
    /// The end of a turn.
    Turn,
    /// Anything else, including a kind from a later release.
    #[default]
    #[serde(other)]
    Note,
}

/// What an item is about, by which a client chooses its icon.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    Prompt,
    Reply,
    Read,
    Search,
    Change,
    Command,
    Todos,
    Subsession,
    /// A command that runs on after its call.
    Background,
    Compaction,
    Checkpoint,
    Revert,
    /// The model, the effort, the mode, the title or the pins.
    Setting,
    Branch,
    Fork,
    Pause,
    Resume,
    Error,
    #[default]
    #[serde(other)]
    Other,
}

/// An item can still change while it is `pending`, `queued`, `waiting` or `running`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum ItemStatus {
    /// A step has not started, or a prompt waits for the turn's next request.
    Pending,
    /// A prompt waits for a turn of its own.
    Queued,
    /// A person has to answer.
    Waiting,
    Running,
    #[default]
    Done,
    Failed,
    Denied,
    Interrupted,
    /// A step never started, or a prompt never reached the model.
    Skipped,
    /// A step started, and nobody saw how it ended.
    #[serde(other)]
    Unknown,
}

impl ItemStatus {
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Pending | Self::Queued | Self::Waiting | Self::Running)
    }
}

/// The colour of an item's mark, or of an option.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Tone {
    Good,
    Warning,
    Bad,
    #[default]
    #[serde(other)]
    Plain,
}

/// A piece of an item's body. Every kind has a `text`, so a kind that a client does not know is drawn as text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Block {
    pub kind: BlockKind,
    pub text: String,
    /// The block is shown only to a person who opens the item.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub folded: bool,
    /// The file that a diff is of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// The diff creates its file.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_new: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub todos: Vec<Todo>,
}

impl Block {
    pub fn new(kind: BlockKind, text: impl Into<String>) -> Self {
        Self { kind, text: text.into(), ..Self::default() }
    }

    pub fn folded(self) -> Self {
        Self { folded: true, ..self }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum BlockKind {
    /// The model's prose.
    Markdown,
    /// A shell command.
    Command,
    Json,
    /// What a command printed. Where there is little room, its end matters most.
    Output,
    /// Text that is neither the person's nor the agent's answer. Its start matters most.
    Quote,
    /// Why something failed.
    Error,
    /// Unified hunks, without the headers that name the file.
    Diff,
    Todos,
    #[default]
    #[serde(other)]
    Text,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ChangedFile {
    pub path: String,
    pub status: FileStatus,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Location {
    /// The path is relative inside the workspace, and absolute outside it.
    pub path: String,
    /// Lines are counted from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}

/// A point that a person can revert to, or fork at.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct RevertPoint {
    /// This is the `toSequence` of a `revert`.
    pub sequence: Sequence,
    /// The point lies before a `prompt` or a `revert`, or at a `checkpoint`.
    pub topic: Topic,
    /// One line for a list of points.
    pub label: String,
    pub time: Timestamp,
    /// The whole prompt that a revert takes back, for the person to edit and send again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn_id: Option<TurnId>,
    /// The point undoes a revert that left the conversation as it was, and must do the same.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub files_only: bool,
    /// The point undoes a revert that left something undone. A revert to this sequence finishes that one instead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unfinished: Option<Sequence>,
}

/// A command that a client offers as a button, or shows as a hint.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Action {
    /// What it does, such as "Try again".
    pub label: String,
    /// The command as a person would type it, such as `/resume`.
    pub command: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ShownAttachment {
    /// Its kind, name and lines, such as "file quote src/main.rs (lines 3-9)".
    pub headline: String,
    /// An image comes without its `data`, which the prompt's event has.
    pub attachment: Attachment,
}

/// How a turn ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct TurnResult {
    pub outcome: Outcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    pub started_at: Timestamp,
    /// The usage includes that of the turn's closed subsessions.
    pub usage: TokenTotals,
    /// How the turn's last reply ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finish: Option<Finish>,
    /// The reply that answered the prompt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer_id: Option<EventId>,
    /// Another item has said all there is to say, so clients do not draw this one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_quiet: bool,
}
