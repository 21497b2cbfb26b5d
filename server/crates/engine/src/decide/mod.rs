//! Turns an input into events.

mod branch;
mod calls;
mod child;
mod choices;
mod compact;
mod history;
mod interrupt;
mod mail;
mod parent;
mod prompt;
mod recovery;
mod reply;
mod root;
mod step;

pub use choices::Choice;
pub use mail::{Mail, SpawnRequest};
use sidekeep_domain::{Blob, Intent, McpTool, Model, Reply, Settings, ToolOutcome};
use sidekeep_protocol::facts::{
    self, Attachment, CutReason, Delivery, FilesChanged, FilesRestored, Reverted, SessionEvent, SystemError,
    TurnOptions, Usage,
};
use sidekeep_protocol::methods::Accepted;
use sidekeep_protocol::{
    ApprovalId, CallId, Digest, Draft, EventId, Fact, Record, Refusal, ReplyId, Sequence, SessionId,
    SessionSummary, Timestamp, TurnId,
};

use crate::state::{Progress, Turn};
use crate::{Conversation, Session};

/// Something that happened to a session.
#[derive(Clone, Debug)]
pub enum Input {
    Prompt {
        text: String,
        attachments: Vec<Attachment>,
        delivery: Delivery,
        options: TurnOptions,
    },
    Resume,
    Interrupt {
        turn: Option<TurnId>,
    },
    Approve {
        id: ApprovalId,
        decision: facts::Decision,
        reason: Option<String>,
    },
    Compact,
    Choose(Vec<Choice>),
    /// For a root. Without a `parent`, a successor goes to the nearest ancestor that is still running.
    Spawn {
        parent: Option<SessionId>,
        request: SpawnRequest,
        grant: Vec<String>,
    },
    /// Its files were chosen when `planned_at` was the session's last event.
    Revert {
        reverted: Reverted,
        planned_at: Sequence,
    },
    /// The session's events so far are copies. It holds `Forked` or `Imported`.
    Copied(SessionEvent),

    Replied {
        id: ReplyId,
        request_hash: Digest,
        reply: Reply,
    },
    /// `World::mcp_tools` may have changed, and the reply that is wanted has not been asked for.
    ToolsListed,
    /// An attempt failed, and another follows.
    Retrying,
    ModelFailed(SystemError),
    Examined {
        call: CallId,
        intent: Intent,
    },
    Finished {
        call: CallId,
        outcome: ToolOutcome,
    },
    /// The summary is empty if none was needed, or none could be had.
    Compacted {
        summary: String,
        usage: Option<Usage>,
    },
    Surveyed(FilesChanged),
    Restored(FilesRestored),
    /// It is this call's turn.
    ActOnTheTree(CallId),
    Mail(Mail),
    /// For a root: the nodes that have given no sign of life for `retire_timeout`.
    Sweep(Vec<SessionId>),

    /// The time that `Session::deadline` named has come.
    Deadline,
    /// The service is stopping on purpose.
    Suspend,
    /// The service has started, and found this session at work.
    Recover,
}

/// What a decision may know beyond the session's own events.
pub struct World<'a> {
    pub now: Timestamp,
    pub settings: &'a Settings,
    pub instructions: Option<&'a str>,
    pub branch: Option<&'a str>,
    pub mcp_tools: &'a [McpTool],
    /// The reply that is arriving, or that was when the service died.
    pub draft: Option<&'a Draft>,
    /// For a child.
    pub root: Option<&'a Session>,
    /// US dollars that the tree's other running children have spent.
    pub others_spent: f64,
    /// Looks up a model, or the default one, with the keys of the client that asked for a turn.
    pub model: &'a ModelLookup<'a>,
}

pub type ModelLookup<'a> = dyn Fn(Option<&str>, &TurnId) -> Result<Model, Refusal> + 'a;

/// What to commit, in one transaction.
#[derive(Debug)]
pub struct Decision {
    pub records: Vec<Record>,
    pub blobs: Vec<Blob>,
    /// The session once the records are applied.
    pub summary: SessionSummary,
    /// For `Prompt`, `Resume` and `Compact`.
    pub accepted: Option<Accepted>,
    pub spawned: Option<SessionId>,
    /// For other sessions of the tree. `settle` delivers it.
    pub mail: Vec<(SessionId, Input)>,
}

/// A refusal leaves nothing to commit. Only a client's request is ever refused.
pub fn decide(
    session: &Session,
    conversation: &Conversation,
    input: &Input,
    world: &World,
) -> Result<Decision, Refusal> {
    let mut decider = Decider::new(session, conversation, world);
    let mut accepted = None;
    match input {
        Input::Prompt { text, attachments, delivery, options } => {
            accepted = Some(decider.prompt(text, attachments, *delivery, options)?)
        }
        Input::Resume => accepted = Some(decider.resume()?),
        Input::Interrupt { turn } => decider.interrupt(turn.as_ref()),
        Input::Approve { id, decision, reason } => decider.approve(id, *decision, reason.as_deref())?,
        Input::Compact => accepted = Some(decider.request_compaction()?),
        Input::Choose(choices) => choices.iter().try_for_each(|choice| decider.choose(choice))?,
        Input::Spawn { parent, request, grant } => {
            decider.spawn_for_client(parent.as_ref(), request, grant)?
        }
        Input::Revert { reverted, planned_at } => decider.revert(reverted, *planned_at)?,
        Input::Copied(origin) => decider.copied(origin),
        Input::Replied { id, request_hash, reply } => decider.replied(id, request_hash, reply),
        Input::ToolsListed => decider.tools_listed(),
        Input::Retrying => decider.cut_draft(CutReason::Failed),
        Input::ModelFailed(error) => decider.model_failed(error),
        Input::Examined { call, intent } => decider.examined(call, intent),
        Input::Finished { call, outcome } => decider.finished(call, outcome),
        Input::Compacted { summary, usage } => decider.compacted(summary, *usage),
        Input::Surveyed(changed) => decider.surveyed(changed),
        Input::Restored(restored) => decider.restored(restored),
        Input::ActOnTheTree(call) => decider.act_on_the_tree(call),
        Input::Mail(mail) => decider.open(mail)?,
        Input::Sweep(silent) => decider.sweep(silent),
        Input::Deadline => decider.expire(),
        Input::Suspend => decider.suspend(),
        Input::Recover => decider.recover(),
    }
    Ok(decider.finish(accepted))
}

/// Collects a decision's events, and applies each to its own copy of the session's progress, so that
/// every rule sees what the rules before it did.
struct Decider<'a> {
    id: &'a SessionId,
    progress: Progress,
    /// As it was before this decision.
    conversation: &'a Conversation,
    world: &'a World<'a>,
    /// Until this decision records it.
    draft: Option<&'a Draft>,
    records: Vec<Record>,
    blobs: Vec<Blob>,
    spawned: Option<SessionId>,
    mail: Vec<(SessionId, Input)>,
}

impl<'a> Decider<'a> {
    fn new(session: &'a Session, conversation: &'a Conversation, world: &'a World<'a>) -> Self {
        Self {
            id: &session.id,
            progress: session.progress.clone(),
            conversation,
            world,
            draft: world.draft,
            records: Vec::new(),
            blobs: Vec::new(),
            spawned: None,
            mail: Vec::new(),
        }
    }

    fn turn(&self) -> Option<&Turn> {
        self.progress.turn.as_ref()
    }

    /// An event of the open turn, caused by the last thing that entered the conversation.
    fn emit(&mut self, fact: impl Into<Fact>) -> EventId {
        let turn = self.turn().map(|turn| turn.id.clone());
        let cause = self.turn().map(|turn| turn.cause.clone());
        self.push(turn, cause, fact.into())
    }

    /// An event of the open turn.
    fn emit_from(&mut self, source: &EventId, fact: impl Into<Fact>) -> EventId {
        let turn = self.turn().map(|turn| turn.id.clone());
        self.push(turn, Some(source.clone()), fact.into())
    }

    fn push(&mut self, turn: Option<TurnId>, source: Option<EventId>, fact: Fact) -> EventId {
        let sequence = self.progress.sequence.next();
        let id = EventId::new(self.id, sequence);
        let record = Record { id: id.clone(), sequence, timestamp: self.world.now, source, turn, fact };
        self.progress.apply(&record);
        self.records.push(record);
        id
    }

    fn finish(self, accepted: Option<Accepted>) -> Decision {
        let summary = self.progress.summary(self.id);
        Decision {
            records: self.records,
            blobs: self.blobs,
            summary,
            accepted,
            spawned: self.spawned,
            mail: self.mail,
        }
    }
}
