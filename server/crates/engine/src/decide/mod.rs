//! Turns an input into events.

mod branch;
mod calls;
mod interrupt;
mod prompt;
mod recovery;
mod reply;
mod step;

use sidekeep_domain::{Blob, Intent, Model, Reply, Settings, ToolOutcome};
use sidekeep_protocol::facts::{self, CutReason, Delivery, SessionEvent, SystemError, TurnOptions};
use sidekeep_protocol::methods::Accepted;
use sidekeep_protocol::{
    ApprovalId, CallId, Digest, Draft, EventId, Fact, Record, Refusal, ReplyId, SessionId, SessionSummary,
    Timestamp, TurnId,
};

use crate::Session;
use crate::state::{Conversation, Progress, Turn};

/// Something that happened to a session.
#[derive(Clone, Debug)]
pub enum Input {
    Prompt {
        text: String,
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
    Attached {
        client: String,
    },
    Detached {
        client: String,
    },

    Replied {
        id: ReplyId,
        request_hash: Digest,
        reply: Reply,
    },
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
    /// The reply that is arriving, or that was when the service died.
    pub draft: Option<&'a Draft>,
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
    /// For `Prompt` and `Resume`.
    pub accepted: Option<Accepted>,
}

/// A new session's first event.
pub fn create(session: &Session, title: Option<String>, model: Option<String>, now: Timestamp) -> Decision {
    let sequence = session.sequence().next();
    let (id, fact) = (EventId::new(session.id(), sequence), SessionEvent::Created { title, model }.into());
    let record = Record { id, sequence, timestamp: now, source: None, turn: None, fact };
    let mut progress = session.progress.clone();
    progress.apply(&record);
    Decision {
        records: vec![record],
        blobs: Vec::new(),
        summary: progress.summary(session.id()),
        accepted: None,
    }
}

/// A refusal leaves nothing to commit. Only a client's request is ever refused.
pub fn decide(session: &Session, input: &Input, world: &World) -> Result<Decision, Refusal> {
    let mut decider = Decider::new(session, world);
    let mut accepted = None;
    match input {
        Input::Prompt { text, delivery, options } => {
            accepted = Some(decider.prompt(text, *delivery, options)?)
        }
        Input::Resume => accepted = Some(decider.resume()?),
        Input::Interrupt { turn } => decider.interrupt(turn.as_ref()),
        Input::Approve { id, decision, reason } => decider.approve(id, *decision, reason.as_deref())?,
        Input::Attached { client } => {
            decider.emit_outside_turn(SessionEvent::Attached { client: client.clone() })
        }
        Input::Detached { client } => {
            decider.emit_outside_turn(SessionEvent::Detached { client: client.clone() })
        }
        Input::Replied { id, request_hash, reply } => decider.replied(id, request_hash, reply),
        Input::Retrying => decider.cut_draft(CutReason::Failed),
        Input::ModelFailed(error) => decider.model_failed(error),
        Input::Examined { call, intent } => decider.examined(call, intent),
        Input::Finished { call, outcome } => decider.finished(call, outcome),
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
}

impl<'a> Decider<'a> {
    fn new(session: &'a Session, world: &'a World<'a>) -> Self {
        Self {
            id: &session.id,
            progress: session.progress.clone(),
            conversation: &session.conversation,
            world,
            draft: world.draft,
            records: Vec::new(),
            blobs: Vec::new(),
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

    fn emit_outside_turn(&mut self, event: SessionEvent) {
        self.push(None, None, event.into());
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
        Decision { records: self.records, blobs: self.blobs, summary, accepted }
    }
}
