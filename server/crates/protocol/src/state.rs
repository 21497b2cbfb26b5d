//! A session as clients see it: small, deliberate, and never the engine's own state.

use serde::{Deserialize, Serialize};

use crate::facts::{Access, ApprovalRequested, Effort, Mode, NodeStatus, Todo, Usage};
use crate::{ApprovalId, CallId, EventId, Question, ReplyId, Sequence, SessionId, Timestamp, TurnId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Idle,
    Running,
    /// A person has to answer a question.
    Waiting,
    /// The last turn was cut short, and `resume` continues it.
    Interrupted,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct SessionSummary {
    pub session_id: SessionId,
    pub title: String,
    pub status: Status,
    /// One line on why it waits, was interrupted or failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// While it waits for its model, when it asks again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub archived: bool,
    /// While it is fresh.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recap: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub background: Vec<BackgroundCommand>,
    /// For a subsession.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<NodeSummary>,
    /// How the last turn came to a halt, unless the person halted it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub halt: Option<Halt>,
    /// The last event that changed files, or reviewed such a change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed_at: Option<Sequence>,
    pub sequence: Sequence,
    pub created_at: Timestamp,
    /// Only what happens to the conversation counts.
    pub updated_at: Timestamp,
}

/// Something that a person who was away should hear of.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Halt {
    pub kind: HaltKind,
    pub sequence: Sequence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum HaltKind {
    /// A question is open.
    Asked,
    Finished,
    Failed,
    /// One of the turn's subsessions is blocked, and has no successor.
    Blocked,
    /// The turn was paused or cut short.
    #[serde(other)]
    Stopped,
}

impl SessionSummary {
    /// The root of its tree, which may be the session itself.
    pub fn root(&self) -> &SessionId {
        self.node.as_ref().map_or(&self.session_id, |node| &node.root_id)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct SessionState {
    pub title: String,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    pub model: Option<String>,
    /// The open turn.
    pub turn_id: Option<TurnId>,
    /// What the open turn is doing, unless it stands still until a person acts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub activity: Option<Activity>,
    pub mode: Mode,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effort: Option<Effort>,
    /// With that of its closed subsessions.
    pub usage: TokenTotals,
    /// The same, for the open turn or else the last.
    pub turn_usage: TokenTotals,
    /// How full the model's window is. It is not known between a compaction or a revert and the next reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window: Option<WindowUse>,
    /// The command that must pass before a turn can succeed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verify: Option<String>,
    pub todos: Vec<Todo>,
    pub background: Vec<BackgroundCommand>,
    /// The questions that are open, permissions included.
    #[serde(default)]
    pub questions: Vec<Question>,
    pub approvals: Vec<Approval>,
    pub queued: Vec<QueuedPrompt>,
    pub pins: Vec<String>,
    pub draft: Option<Draft>,
    /// While it is fresh.
    pub assist: Option<Assist>,
    /// For a subsession.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<NodeSummary>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Activity {
    /// A word or two for a spinner, such as "Thinking".
    pub verb: String,
    /// When the turn started.
    pub started_at: Timestamp,
    /// While the turn waits for its model, when it asks again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_at: Option<Timestamp>,
}

/// `used` and `size` are tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct WindowUse {
    /// The last request and its reply, as the provider counted them or else as we estimate.
    pub used: u64,
    pub size: u64,
    /// From 0 to 100.
    #[serde(default)]
    pub percent: u8,
}

impl WindowUse {
    pub fn new(used: u64, size: u64) -> Self {
        Self { used, size, percent: used.saturating_mul(100).div_ceil(size.max(1)).min(100) as u8 }
    }
}

/// A command that runs on after its call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct BackgroundCommand {
    pub id: String,
    pub command: String,
}

/// A subsession's place in its tree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct NodeSummary {
    pub root_id: SessionId,
    pub parent_id: SessionId,
    pub role: String,
    pub status: NodeStatus,
    /// It is running, but stands still until its root or the service goes on.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub held: bool,
    /// What counts against its cap. Absent unless the provider counted it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens_used: Option<u64>,
    #[serde(default)]
    pub usage: TokenTotals,
}

/// A recap and a suggested next message. Either may be empty.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Assist {
    pub session_id: SessionId,
    pub recap: String,
    pub suggestion: String,
    /// The answer's event.
    #[serde(rename = "forMessageID")]
    pub for_message_id: EventId,
    pub generated_at: Timestamp,
}

/// Sums of what providers reported.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct TokenTotals {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cached_tokens: u64,
    /// In US dollars, for the replies whose price was known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

impl TokenTotals {
    pub fn add(&mut self, usage: Usage) {
        self.input_tokens = self.input_tokens.saturating_add(usage.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(usage.output_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(usage.cached_tokens);
        self.cost = self.cost.into_iter().chain(usage.cost).reduce(|sum, cost| sum + cost);
    }
}

impl From<TokenTotals> for Usage {
    fn from(TokenTotals { input_tokens, output_tokens, cached_tokens, cost }: TokenTotals) -> Self {
        Self { input_tokens, output_tokens, cached_tokens, cost, ..Self::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Approval {
    pub approval_id: ApprovalId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call_id: Option<CallId>,
    pub summary: String,
    pub access: Access,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// The rules that `always` would save, for people.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
}

impl From<ApprovalRequested> for Approval {
    fn from(
        ApprovalRequested { approval_id, call_id, summary, access, diff, rules, .. }: ApprovalRequested,
    ) -> Self {
        Self {
            approval_id,
            call_id,
            summary,
            access,
            diff,
            rule: (!rules.is_empty()).then(|| rules.join(", ")),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct QueuedPrompt {
    pub turn_id: TurnId,
    /// The start of its first line.
    pub title: String,
}

/// The reply that is arriving.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Draft {
    pub reply_id: ReplyId,
    pub text: String,
    pub reasoning: String,
}
