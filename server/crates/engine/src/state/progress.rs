//! The small fold: where a session stands.

use std::sync::Arc;
use std::time::Duration;

use sidekeep_domain::digest;
use sidekeep_protocol::facts::{
    Access, Answer, ContextEpoch, Delivery, OnApproval, Origin, Outcome, Rules, SessionEvent, UserInput,
};
use sidekeep_protocol::methods::Waited;
use sidekeep_protocol::{Digest, EventId, Fact, Record, Sequence, Timestamp, TokenTotals, TurnId};

use super::Turn;
use crate::view::{ended_turn, title};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Progress {
    pub sequence: Sequence,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub title: Option<String>,
    /// The model that the user chose for this session. Without one it follows the settings.
    pub model: Option<String>,
    pub rules: Option<Rules>,
    pub epoch: Option<(Sequence, ContextEpoch)>,
    /// The project's instructions as the model last heard them.
    pub instructions: Option<Digest>,
    pub usage: TokenTotals,
    /// What was approved with `always`.
    pub grants: Arc<Vec<Access>>,
    pub turn: Option<Turn>,
    pub queue: Vec<Queued>,
    /// How the last turn that started ended.
    pub last: Option<Arc<Waited>>,
}

/// A prompt whose turn has not started.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Queued {
    pub turn: TurnId,
    pub input: EventId,
    pub title: String,
    /// Whether it had to wait for another turn.
    pub waited: bool,
    pub model: Option<String>,
    pub on_approval: OnApproval,
    pub deadline: Option<Timestamp>,
}

impl Progress {
    pub fn apply(&mut self, record: &Record) {
        self.sequence = record.sequence;
        match &record.fact {
            Fact::SessionEvent(SessionEvent::Attached { .. } | SessionEvent::Detached { .. }) => return,
            Fact::SessionEvent(event) => self.apply_lifecycle(record, event),
            Fact::UserInput(input) => self.apply_input(record, input),
            Fact::RulesChanged(rules) => self.rules = Some(rules.clone()),
            Fact::ContextEpoch(epoch) => {
                self.instructions.clone_from(&epoch.instructions);
                self.epoch = Some((record.sequence, epoch.clone()));
            }
            Fact::InstructionsChanged(changed) => {
                self.instructions = (!changed.content.is_empty()).then(|| digest(changed.content.as_bytes()));
            }
            Fact::ModelReply(reply) => {
                let (usage, totals) = (reply.usage.unwrap_or_default(), &mut self.usage);
                totals.input_tokens = totals.input_tokens.saturating_add(usage.input_tokens);
                totals.output_tokens = totals.output_tokens.saturating_add(usage.output_tokens);
                totals.cached_tokens = totals.cached_tokens.saturating_add(usage.cached_tokens);
            }
            Fact::ApprovalResolved(resolved) if resolved.decision == Answer::Always => {
                let question = self.turn.as_ref().and_then(|turn| turn.question.as_ref());
                Arc::make_mut(&mut self.grants).extend(question.map(|(_, asked)| asked.access.clone()));
            }
            _ => {}
        }
        self.updated_at = record.timestamp;
        if let Some(turn) = self.turn.as_mut().filter(|turn| record.turn.as_ref() == Some(&turn.id)) {
            turn.apply(record);
        }
    }

    fn apply_input(&mut self, record: &Record, input: &UserInput) {
        if input.origin == Origin::Person && self.title.is_none() {
            self.title = Some(title(&input.content));
        }
        let Some(turn) = record.turn.clone().filter(|_| input.delivery != Some(Delivery::Steer)) else {
            return;
        };
        self.queue.push(Queued {
            turn,
            input: record.id.clone(),
            title: title(&input.content),
            waited: input.delivery.is_some(),
            model: input.options.model.clone(),
            on_approval: input.options.on_approval.unwrap_or_default(),
            deadline: input.options.timeout_ms.map(|ms| record.timestamp.plus(Duration::from_millis(ms))),
        });
    }

    fn apply_lifecycle(&mut self, record: &Record, event: &SessionEvent) {
        match event {
            SessionEvent::Created { title, model } => {
                self.created_at = record.timestamp;
                self.title.clone_from(title);
                self.model.clone_from(model);
            }
            SessionEvent::TurnStarted { branch } => {
                if let Some(queued) = self.dequeue(record) {
                    self.model = queued.model.clone().or(self.model.take());
                    self.turn = Some(Turn::new(queued, branch.clone()));
                }
            }
            SessionEvent::TurnEnded { outcome, .. } => {
                self.dequeue(record);
                if let Some(turn) = self.turn.take_if(|turn| record.turn.as_ref() == Some(&turn.id)) {
                    let answer = turn.answer.as_deref().filter(|_| *outcome == Outcome::Succeeded);
                    self.last = ended_turn(record, answer).map(Arc::new);
                }
            }
            _ => {}
        }
    }

    fn dequeue(&mut self, record: &Record) -> Option<Queued> {
        let place = self.queue.iter().position(|queued| record.turn.as_ref() == Some(&queued.turn))?;
        Some(self.queue.remove(place))
    }
}
