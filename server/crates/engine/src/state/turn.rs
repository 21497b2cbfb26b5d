//! The open turn.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sidekeep_domain::{Answers, denial_text};
use sidekeep_protocol::facts::{
    Access, Answer, ApprovalRequested, ApprovalResolved, Delivery, Ending, OnApproval, Origin,
    QuestionAnswered, QuestionOutcome, Reason, SessionEvent, ToolResult, ToolStarted,
};
use sidekeep_protocol::{CallId, ErrorCode, EventId, Fact, Record, Sequence, Timestamp, TurnId};

use super::check::{Check, CheckRun, Verdict};
use super::repetition::Repetition;
use super::reports::Reports;
use super::{Asked, OpenQuestion, Outage, Queued, Refusals};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Turn {
    pub id: TurnId,
    /// The latest event that entered the conversation: the source of whatever happens next.
    pub cause: EventId,
    pub started_at: Timestamp,
    pub on_approval: OnApproval,
    deadline: Option<Timestamp>,
    /// A script waits for its end.
    pub is_blocking: bool,
    pub branch: Option<String>,
    pub steps: u32,
    /// How often the service has crashed in this turn since a person last resumed it.
    pub crashes: u32,
    pub hold: Option<Hold>,
    /// Inputs that wait for the next request.
    pub steers: Vec<EventId>,
    pub reports: Reports,
    /// The last reply's calls that have no result yet, in order.
    pub calls: Vec<PendingCall>,
    pub question: Option<OpenQuestion>,
    /// A question has expired and no person has acted since, so the turn waits for no other optional one.
    pub is_left_alone: bool,
    /// The last reply's text.
    pub answer: Option<Arc<str>>,
    /// The last reply has text and no calls.
    pub is_answered: bool,
    /// It has nothing to do until a child reports, or a person says more.
    pub is_awaiting: bool,
    pub repetition: Repetition,
    pub check: Check,
    /// It was asked for a compaction, and nothing else.
    pub is_compaction: bool,
    /// How often the next request has been refused as too long.
    pub overflows: usize,
    /// Whether there has been a compaction since the last reply or overflow.
    pub has_compacted: bool,
    pub outage: Option<Outage>,
    pub refusals: Refusals,
    /// The replies since its last call that were empty, or had a call written as text.
    pub unusable_replies: u32,
}

/// Why an open turn takes no further step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Hold {
    Suspended,
    Paused {
        reason: Reason,
        message: String,
    },
    Interrupting {
        reason: Reason,
        event: EventId,
    },
    /// Only format 1 has this. The turn was over, and waited for a comparison of the workspace.
    Closing {
        source: EventId,
        ending: Ending,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct PendingCall {
    pub id: CallId,
    pub action: EventId,
    pub sequence: Sequence,
    pub name: String,
    pub params: Arc<Value>,
    /// What a person approved. If the call turns out to need anything else, it asks again.
    pub approved: Vec<Arc<ApprovalRequested>>,
    pub started: Option<Arc<ToolStarted>>,
    pub answers: Arc<Answers>,
}

impl PendingCall {
    /// The command that the call has started.
    pub fn command(&self) -> Option<&str> {
        match &self.started.as_ref()?.access {
            Access::Command { command, .. } => Some(command),
            _ => None,
        }
    }
}

impl Turn {
    pub fn new(queued: Queued, branch: Option<String>, started_at: Timestamp) -> Self {
        Self {
            id: queued.turn,
            cause: queued.input,
            started_at,
            on_approval: queued.options.on_approval.unwrap_or_default(),
            deadline: queued.deadline,
            is_blocking: queued.options.blocking,
            branch,
            steps: 0,
            crashes: 0,
            hold: None,
            steers: Vec::new(),
            reports: Reports::default(),
            calls: Vec::new(),
            question: None,
            is_left_alone: false,
            answer: None,
            is_answered: false,
            is_awaiting: false,
            repetition: Repetition::default(),
            check: Check { command: queued.options.verify, ..Check::default() },
            is_compaction: queued.is_compaction,
            overflows: 0,
            has_compacted: false,
            outage: None,
            refusals: Refusals::default(),
            unusable_replies: 0,
        }
    }

    pub fn call(&self, id: &CallId) -> Option<&PendingCall> {
        self.calls.iter().find(|call| call.id == *id)
    }

    /// Calls that change something run one at a time, so there is at most one.
    pub fn started_call(&self) -> Option<&PendingCall> {
        self.calls.iter().find(|call| call.started.is_some())
    }

    pub fn is_paused(&self) -> bool {
        matches!(self.hold, Some(Hold::Paused { .. }))
    }

    /// Whether the turn waits for a person or a child, which needs no running service.
    pub fn is_at_rest(&self) -> bool {
        match &self.question {
            Some(open) => open.expires_at().is_none() && self.started_call().is_none(),
            None => self.is_awaiting && self.steers.is_empty(),
        }
    }

    /// A question does not expire while its turn is held.
    pub fn question_deadline(&self) -> Option<Timestamp> {
        self.question.as_ref()?.expires_at().filter(|_| self.hold.is_none())
    }

    /// Whether it is between two attempts at a request.
    pub fn is_delayed(&self) -> bool {
        self.outage.as_ref().is_some_and(|outage| outage.retry_at.is_some())
    }

    /// A turn does not ask again while it is held.
    pub fn retry_at(&self) -> Option<Timestamp> {
        self.outage.as_ref()?.retry_at.filter(|_| self.hold.is_none())
    }

    pub fn is_ending(&self) -> bool {
        matches!(self.hold, Some(Hold::Interrupting { .. } | Hold::Closing { .. }))
    }

    pub fn live_deadline(&self) -> Option<Timestamp> {
        self.deadline.filter(|_| !self.is_ending())
    }

    pub fn apply(&mut self, record: &Record) {
        self.outage = Outage::after(self.outage.take(), record);
        self.refusals.apply(&record.fact);
        self.reports.apply(record);
        match &record.fact {
            Fact::SessionEvent(event) => self.apply_lifecycle(record, event),
            Fact::UserInput(input) if input.delivery == Some(Delivery::Steer) => {
                self.steers.push(record.id.clone());
                self.is_left_alone &= input.origin != Origin::Person;
            }
            Fact::InputDelivered(delivered) => {
                self.steers.retain(|steer| *steer != delivered.input_event_id);
                self.check.run = None;
                self.repetition.deliver(&delivered.input_event_id);
                self.is_answered = false;
                self.is_awaiting = false;
                self.cause = record.id.clone();
            }
            Fact::ModelReply(_) => {
                self.steps += 1;
                self.answer = None;
                self.is_answered = false;
                self.overflows = 0;
                self.has_compacted = false;
                self.repetition.begin_step();
                self.check.run = None;
                self.cause = record.id.clone();
            }
            Fact::AgentAction(action) => {
                self.is_answered = action.call_id.is_none();
                if let Some(id) = &action.call_id {
                    if action.is_check {
                        self.check.run =
                            Some(CheckRun { call: id.clone(), answer: self.cause.clone(), verdict: None });
                    } else {
                        self.repetition.add_call(action);
                        self.unusable_replies = 0;
                    }
                    self.calls.push(PendingCall {
                        id: id.clone(),
                        action: record.id.clone(),
                        sequence: record.sequence,
                        name: action.action_type.clone(),
                        params: action.params.clone(),
                        approved: Vec::new(),
                        started: None,
                        answers: Arc::default(),
                    });
                } else {
                    self.answer = action.text().map(Arc::from);
                    self.cause = record.id.clone();
                }
            }
            Fact::ApprovalRequested(asked) => self.open(record, Asked::Permission(asked.clone().into())),
            Fact::ApprovalResolved(resolved) => self.apply_approval(resolved),
            Fact::QuestionAsked(asked) => self.open(record, Asked::Inquiry(asked.clone().into())),
            Fact::QuestionAnswered(answered) => self.apply_answer(answered),
            Fact::ToolStarted(started) => {
                if let Some(call) = self.call_mut(&started.call_id) {
                    call.started = Some(started.clone().into());
                }
            }
            Fact::ToolResult(result) => self.apply_result(record, result),
            Fact::SystemError(error) if error.error_code == ErrorCode::ContextOverflow => {
                self.overflows += 1;
                self.has_compacted = false;
            }
            Fact::SystemError(error) if error.error_code == ErrorCode::ReplyIncomplete => {
                self.unusable_replies += 1
            }
            Fact::Compacted(_) => self.has_compacted = true,
            _ => {}
        }
    }

    fn open(&mut self, record: &Record, asked: Asked) {
        self.question = Some(OpenQuestion { event: record.id.clone(), asked });
    }

    fn apply_approval(&mut self, resolved: &ApprovalResolved) {
        let Some(asked) = self.question.take().and_then(|open| open.permission().cloned()) else { return };
        let answer = match resolved.decision {
            Answer::Once | Answer::Session | Answer::Always | Answer::Edits => Ok(()),
            Answer::Deny => Err(denial_text(resolved.reason.as_deref())),
            Answer::Withdrawn => return,
        };
        self.is_left_alone = false;
        let Some(call) = asked.call_id.as_ref().and_then(|id| self.call_mut(id)) else { return };
        if call.started.is_some() {
            Arc::make_mut(&mut call.answers).permissions.push((asked.access.clone(), answer));
        } else if answer.is_ok() {
            call.approved.retain(|earlier| earlier.access != asked.access);
            call.approved.push(asked);
        }
    }

    fn apply_answer(&mut self, answered: &QuestionAnswered) {
        let Some(asked) = self.question.take().and_then(|open| open.inquiry().cloned()) else { return };
        match answered.outcome {
            QuestionOutcome::Answered => self.is_left_alone = false,
            QuestionOutcome::Expired => self.is_left_alone = true,
            QuestionOutcome::Unattended | QuestionOutcome::Superseded => {}
            // If the call still wants to know, it may ask again.
            QuestionOutcome::Withdrawn => return,
        }
        if let Some(call) = self.call_mut(&asked.call_id) {
            Arc::make_mut(&mut call.answers).inquiries.insert(asked.inquiry.key.clone(), answered.clone());
        }
    }

    fn apply_result(&mut self, record: &Record, result: &ToolResult) {
        self.calls.retain(|call| call.id != result.call_id);
        match self.check.take_result(result) {
            Some(verdict) => self.is_answered = verdict == Verdict::Passed && self.answer.is_some(),
            None => self.repetition.add_result(result),
        }
        self.cause = record.id.clone();
    }

    fn apply_lifecycle(&mut self, record: &Record, event: &SessionEvent) {
        match event {
            SessionEvent::BranchChanged { branch } => self.branch.clone_from(branch),
            SessionEvent::Interrupting { reason } => {
                self.hold = Some(Hold::Interrupting { reason: *reason, event: record.id.clone() });
            }
            SessionEvent::Closing(ending) => {
                let source = record.source.clone().unwrap_or_else(|| record.id.clone());
                self.hold = Some(Hold::Closing { source, ending: ending.clone() });
            }
            SessionEvent::Awaiting => self.is_awaiting = true,
            SessionEvent::Suspended => self.hold = Some(Hold::Suspended),
            SessionEvent::Paused { reason, message } => {
                self.hold = Some(Hold::Paused { reason: *reason, message: message.clone() });
            }
            SessionEvent::Resumed { reason } => {
                self.hold = None;
                match reason {
                    // A turn that only waited cannot have brought the service down.
                    Reason::Crash if !self.is_delayed() => self.crashes += 1,
                    Reason::User => self.crashes = 0,
                    _ => {}
                }
            }
            _ => {}
        }
    }

    fn call_mut(&mut self, id: &CallId) -> Option<&mut PendingCall> {
        self.calls.iter_mut().find(|call| call.id == *id)
    }
}
