//! Event payloads. Readers skip fields and types that they do not know.

mod approval;
mod assist;
mod attachment;
mod changes;
mod compaction;
mod history;
mod host;
mod input;
mod plan;
mod question;
mod reply;
mod request;
mod session;
mod situation;
mod subsession;
mod tool;

pub use approval::{
    Access, Answer, ApprovalRequested, ApprovalResolved, Caution, CautionKind, Confinement, Decision,
    Permissions, Place, Policy, Rules,
};
pub use assist::{AssistGenerated, SuggestionDismissed};
pub use attachment::{Attachment, AttachmentKind, Lines};
pub use changes::{Area, ChangeCounts, Changes, Entry, EntryKind, PathChange};
pub use compaction::{Compacted, CompactionCause, CompactionRequested, Summary};
pub use history::{
    Checkpoint, CommandChange, FileDelta, FilesChanged, FilesRestored, Kept, KeptPart, Reverted,
    RevertedHunk, Trigger, Unrestored,
};
pub use host::{Host, NeededBy};
pub use input::{
    Delivery, InputDelivered, InstructionsChanged, OnApproval, Origin, PinsChanged, TurnOptions, UserInput,
};
pub use plan::{Mode, Todo, TodoStatus, TodosChanged};
pub use question::{Inquiry, QuestionAnswered, QuestionAsked, QuestionOutcome};
pub use reply::{Api, ContextEpoch, CutReason, Effort, Finish, ModelReply, Opaque, ReplyCut, Usage};
pub use request::{Quirk, Repair, RequestShape, WindowSource};
use serde_json::value::RawValue;
pub use session::{Ending, Outcome, Reason, SessionEvent, SystemError};
pub use situation::{ModifiedFiles, Situation};
pub use subsession::{
    Brief, Briefed, NodeCheckpointed, NodeClosed, NodeReported, NodeSpawned, NodeStatus, Report, ReportKind,
    ReportOutcome, ReportSpec, SubsessionCheckpoint,
};
pub use tool::{AgentAction, FileChange, FileSeen, ToolResult, ToolStarted, ToolStatus};

use crate::rpc::to_raw;

macro_rules! facts {
    ($($name:ident($payload:ty)),* $(,)?) => {
        /// What an event says. A variant's name is its `event_type`.
        #[derive(Clone, Debug, PartialEq)]
        pub enum Fact {
            $($name($payload),)*
            /// A type from a later release.
            Unknown,
        }

        impl Fact {
            pub const TYPES: &[&str] = &[$(stringify!($name)),*];

            pub fn event_type(&self) -> &'static str {
                match self {
                    $(Self::$name(_) => stringify!($name),)*
                    Self::Unknown => "Unknown",
                }
            }

            pub(crate) fn payload(&self) -> Box<RawValue> {
                match self {
                    $(Self::$name(payload) => to_raw(payload),)*
                    Self::Unknown => to_raw(&()),
                }
            }

            pub(crate) fn parse(event_type: &str, payload: &RawValue) -> serde_json::Result<Self> {
                match event_type {
                    $(stringify!($name) => serde_json::from_str(payload.get()).map(Self::$name),)*
                    _ => Ok(Self::Unknown),
                }
            }
        }

        #[cfg(test)]
        pub(crate) fn describe(catalog: &mut crate::schema::Catalog) {
            $(catalog.payload::<$payload>(stringify!($name));)*
        }

        $(impl From<$payload> for Fact {
            fn from(payload: $payload) -> Self {
                Self::$name(payload)
            }
        })*
    };
}

facts! {
    SessionEvent(SessionEvent),
    UserInput(UserInput),
    InputDelivered(InputDelivered),
    RulesChanged(Rules),
    ContextEpoch(ContextEpoch),
    InstructionsChanged(InstructionsChanged),
    SituationChanged(Situation),
    ModelReply(ModelReply),
    ReplyCut(ReplyCut),
    AgentAction(AgentAction),
    ApprovalRequested(ApprovalRequested),
    ApprovalResolved(ApprovalResolved),
    QuestionAsked(QuestionAsked),
    QuestionAnswered(QuestionAnswered),
    ToolStarted(ToolStarted),
    ToolResult(ToolResult),
    SystemError(SystemError),
    PinsChanged(PinsChanged),
    CompactionRequested(CompactionRequested),
    Compacted(Compacted),
    Checkpoint(Checkpoint),
    FilesChanged(FilesChanged),
    Reverted(Reverted),
    FilesRestored(FilesRestored),
    Kept(Kept),
    TodosChanged(TodosChanged),
    AssistGenerated(AssistGenerated),
    SuggestionDismissed(SuggestionDismissed),
    NodeSpawned(NodeSpawned),
    NodeReported(NodeReported),
    NodeCheckpointed(NodeCheckpointed),
    NodeClosed(NodeClosed),
    Briefed(Briefed),
    SubsessionCheckpoint(SubsessionCheckpoint),
}
