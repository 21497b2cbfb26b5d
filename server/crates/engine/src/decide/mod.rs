//! Turns an input into events.

mod blocked;
mod branch;
mod calls;
mod child;
mod choices;
mod compact;
mod cut;
mod failure;
mod history;
pub(crate) mod hosts;
mod interrupt;
mod mail;
mod notices;
mod parent;
mod prompt;
mod questions;
mod recovery;
mod repair;
mod reply;
mod root;
mod situation;
mod spending;
mod step;
mod suspects;
pub(crate) mod unusable;
mod verify;
mod wait;
mod window;

pub use choices::Choice;
pub use mail::{Mail, SpawnRequest};
use serde::{Deserialize, Serialize};
use sidekeep_domain::{
    Ask, Blob, Catalog, Intent, McpTool, Model, ModelFailure, Reply, Settings, ToolOutcome,
};
use sidekeep_protocol::facts::{
    self, Attachment, Delivery, FilesRestored, Reverted, SessionEvent, Situation, TurnOptions, Usage,
};
use sidekeep_protocol::methods::Accepted;
use sidekeep_protocol::{
    ApprovalId, CallId, Digest, Draft, EventId, Fact, QuestionId, Record, Refusal, ReplyId, Sequence,
    SessionId, SessionSummary, Timestamp, TurnId,
};

use crate::recording::{Given, Outside, RecordedInput, Recording};
use crate::state::{Progress, Spending, Turn};
use crate::{Conversation, Session};

/// Something that happened to a session. It is recorded with the events that it leads to, so it must hold no
/// key.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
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
    /// It answers a question of any kind, a permission included.
    Answer {
        id: QuestionId,
        option: Option<String>,
        text: Option<String>,
    },
    Compact,
    Choose(Vec<Choice>),
    /// A client asks a root for a child. Without a `parent`, a successor goes to the nearest ancestor that is still
    /// running.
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
    /// `World::mcp_tools`, or what is known of the model, may have changed, and the reply that is wanted has not been asked for.
    ToolsListed,
    ModelFailed(ModelFailure),
    Examined {
        call: CallId,
        intent: Intent,
    },
    /// It ends the work of a call that has not started, which is examined again once it has the answer. A call
    /// that has started runs on, and finds the answer in its `Standing`.
    Ask {
        call: CallId,
        ask: Ask,
    },
    /// The running command or `fetch` with this id waits to connect. `Session::judge_wish` then has its answer, or
    /// will once a question is closed.
    Reach {
        id: String,
        host: facts::Host,
    },
    /// As `Reach`, for a background command that waits to sign or to use SSH.
    UseCredential {
        id: String,
        name: String,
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
    Restored(FilesRestored),
    /// It is this call's turn.
    ActOnTheTree(CallId),
    /// A replay makes mail again, so it is not recorded.
    #[serde(skip)]
    Mail(Mail),
    /// Tells a root which nodes have given no sign of life for `retire_timeout`.
    Sweep(Vec<SessionId>),

    /// The time that `Session::deadline` named has come.
    Deadline,
    /// The service is stopping on purpose.
    Suspend,
    /// The service has started, and found this session at work.
    Recover,
}

/// What a decision may know beyond the session's own events. It reads this through `Outside::consult`.
pub struct World<'a> {
    pub now: Timestamp,
    pub settings: &'a Settings,
    /// Gives the instructions for a model whose window has this many tokens.
    pub instructions: &'a dyn Fn(u64) -> Option<String>,
    pub branch: Option<&'a str>,
    /// Finds all of the situation but the person's folder, which comes with their prompt.
    pub situation: &'a dyn Fn() -> Option<Situation>,
    pub tools: Catalog,
    pub mcp_tools: &'a [McpTool],
    /// The reply that is arriving, or that was when the service died.
    pub draft: Option<&'a Draft>,
    /// The session's root, if it is a child.
    pub root: Option<&'a Session>,
    /// What the tree's other running children have spent.
    pub others_spending: Spending,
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
    /// The answer to `Prompt`, `Resume` and `Compact`.
    pub accepted: Option<Accepted>,
    pub spawned: Option<SessionId>,
    /// The mail for other sessions of the tree, which `settle` delivers.
    pub mail: Vec<(SessionId, Input)>,
    /// This is what the decision was made from, with the sequence of the first event that came of it.
    /// `Packer` makes it ready to store.
    pub inputs: Vec<(Sequence, RecordedInput)>,
}

impl Decision {
    /// Adds the same session's next decision, so that both are committed together.
    pub fn append(&mut self, next: Self) {
        self.records.extend(next.records);
        self.blobs.extend(next.blobs);
        self.inputs.extend(next.inputs);
        self.summary = next.summary;
        self.spawned = self.spawned.take().or(next.spawned);
    }
}

/// A refusal leaves nothing to commit. Only a client's request is ever refused.
pub fn decide(
    session: &Session,
    conversation: &Conversation,
    input: &Input,
    world: &World,
) -> Result<Decision, Refusal> {
    decide_with(Decider::new(session, conversation, Outside::new(world, None)), input)
}

/// Decides with the outside values of a `recording`. `world` gives the time, the root, and any value that the
/// recording lacks.
pub fn decide_again(
    session: &Session,
    conversation: &Conversation,
    input: &Input,
    world: &World,
    recording: &dyn Recording,
) -> Result<Decision, Refusal> {
    decide_with(Decider::new(session, conversation, Outside::new(world, Some(recording))), input)
}

fn decide_with(mut decider: Decider, input: &Input) -> Result<Decision, Refusal> {
    let first = decider.progress.sequence.next();
    let mut accepted = None;
    match input {
        Input::Prompt { text, attachments, delivery, options } => {
            accepted = Some(decider.prompt(text, attachments, *delivery, options)?)
        }
        Input::Resume => accepted = Some(decider.resume()?),
        Input::Interrupt { turn } => decider.interrupt(turn.as_ref()),
        Input::Approve { id, decision, reason } => decider.approve(id, *decision, reason.as_deref())?,
        Input::Answer { id, option, text } => decider.answer(id, option.as_deref(), text.as_deref())?,
        Input::Compact => accepted = Some(decider.request_compaction()?),
        Input::Choose(choices) => decider.choose_all(choices)?,
        Input::Spawn { parent, request, grant } => {
            decider.spawn_for_client(parent.as_ref(), request, grant)?
        }
        Input::Revert { reverted, planned_at } => decider.revert(reverted, *planned_at)?,
        Input::Copied(origin) => decider.copied(origin),
        Input::Replied { id, request_hash, reply } => decider.replied(id, request_hash, reply),
        Input::ToolsListed => decider.tools_listed(),
        Input::ModelFailed(failure) => decider.model_failed(failure),
        Input::Examined { call, intent } => decider.examined(call, intent),
        Input::Ask { call, ask } => decider.ask(call, ask),
        Input::Reach { id, host } => decider.reach(id, &facts::Access::Host { host: host.clone() }),
        Input::UseCredential { id, name } => {
            decider.reach(id, &facts::Access::Credential { name: name.clone() })
        }
        Input::Finished { call, outcome } => decider.finished(call, outcome),
        Input::Compacted { summary, usage } => decider.compacted(summary, *usage),
        Input::Restored(restored) => decider.restored(restored),
        Input::ActOnTheTree(call) => decider.act_on_the_tree(call),
        Input::Mail(mail) => decider.receive(mail)?,
        Input::Sweep(silent) => decider.sweep(silent),
        Input::Deadline => decider.expire(),
        Input::Suspend => decider.suspend(),
        Input::Recover => decider.recover(),
    }
    Ok(decider.finish(input, first, accepted))
}

/// Collects a decision's events, and applies each to its own copy of the session's progress, so that
/// every rule sees what the rules before it did.
struct Decider<'a> {
    id: &'a SessionId,
    progress: Progress,
    /// The conversation as it was before this decision.
    conversation: &'a Conversation,
    world: Outside<'a>,
    /// Whether this decision has dealt with the reply that was arriving.
    draft_is_spent: bool,
    records: Vec<Record>,
    blobs: Vec<Blob>,
    spawned: Option<SessionId>,
    mail: Vec<(SessionId, Input)>,
}

impl<'a> Decider<'a> {
    fn new(session: &'a Session, conversation: &'a Conversation, world: Outside<'a>) -> Self {
        Self {
            id: &session.id,
            progress: session.progress.clone(),
            conversation,
            world,
            draft_is_spent: false,
            records: Vec::new(),
            blobs: Vec::new(),
            spawned: None,
            mail: Vec::new(),
        }
    }

    fn turn(&self) -> Option<&Turn> {
        self.progress.turn.as_ref()
    }

    /// Adds an event of the open turn, caused by the last thing that entered the conversation.
    fn emit(&mut self, fact: impl Into<Fact>) -> EventId {
        let turn = self.turn().map(|turn| turn.id.clone());
        let cause = self.turn().map(|turn| turn.cause.clone());
        self.push(turn, cause, fact.into())
    }

    /// Adds an event of the open turn, caused by `source`.
    fn emit_from(&mut self, source: &EventId, fact: impl Into<Fact>) -> EventId {
        let turn = self.turn().map(|turn| turn.id.clone());
        self.push(turn, Some(source.clone()), fact.into())
    }

    fn push(&mut self, turn: Option<TurnId>, source: Option<EventId>, fact: Fact) -> EventId {
        let sequence = self.progress.sequence.next();
        let id = EventId::new(self.id, sequence);
        let record = Record { id: id.clone(), sequence, timestamp: self.world.now, source, turn, fact };
        let record = self.world.in_recorded_words(record);
        self.progress.apply(&record);
        self.records.push(record);
        id
    }

    fn finish(self, input: &Input, first: Sequence, accepted: Option<Accepted>) -> Decision {
        let summary = self.progress.summary(self.id);
        let recorded = RecordedInput {
            given: Given::Input(input.clone()),
            readings: vec![self.world.into_reading(self.id)],
            outline: matches!(input, Input::Replied { .. }).then(|| self.conversation.outline()),
        };
        Decision {
            records: self.records,
            blobs: self.blobs,
            summary,
            accepted,
            spawned: self.spawned,
            mail: self.mail,
            inputs: vec![(first, recorded)],
        }
    }
}
