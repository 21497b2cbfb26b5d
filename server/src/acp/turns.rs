//! The editor's prompts, each of which is answered when its turn ends.

use serde_json::Value;
use sidekeep_protocol::facts::{Ending, Finish, Outcome, Reason, SessionEvent};
use sidekeep_protocol::methods::Accepted;
use sidekeep_protocol::{ErrorCode, Fact, Record, Refusal, Sequence};

use super::peer::Peer;
use super::schema::{PromptResponse, StopReason};

#[derive(Default)]
pub struct Turns {
    prompts: Vec<Unanswered>,
    /// How the last reply ended, and the last error: a failed turn's own event gives neither.
    finish: Option<Finish>,
    error: Option<ErrorCode>,
}

struct Unanswered {
    id: Value,
    accepted: Accepted,
    is_cancelled: bool,
}

impl Turns {
    pub fn add(&mut self, id: Value, accepted: Accepted) {
        self.prompts.push(Unanswered { id, accepted, is_cancelled: false });
    }

    /// Whether the editor typed this input, and so shows it already.
    pub fn sent(&self, input: Sequence) -> bool {
        self.prompts.iter().any(|prompt| prompt.accepted.sequence == input)
    }

    pub fn cancel(&mut self) {
        self.prompts.iter_mut().for_each(|prompt| prompt.is_cancelled = true);
    }

    /// Returns whether the event answered a prompt.
    pub fn take(&mut self, record: &Record, peer: &Peer) -> bool {
        let (outcome, ends_all) = match &record.fact {
            Fact::ModelReply(reply) => {
                self.finish = Some(reply.finish);
                return false;
            }
            Fact::SystemError(error) => {
                self.error = Some(error.error_code);
                return false;
            }
            Fact::SessionEvent(SessionEvent::TurnEnded(ending)) => (self.outcome(ending), false),
            // What is queued behind a paused turn waits for a person too.
            Fact::SessionEvent(SessionEvent::Paused { reason, message }) => {
                let code = if *reason == Reason::NoModel {
                    ErrorCode::NoModel
                } else {
                    ErrorCode::ServiceUnavailable
                };
                (Err(Refusal::new(code, message)), true)
            }
            _ => return false,
        };
        let is_ended = |Unanswered { accepted, .. }: &mut Unanswered| {
            accepted.sequence < record.sequence
                && (ends_all || record.turn.as_ref() == Some(&accepted.turn_id))
        };
        let ended: Vec<_> = self.prompts.extract_if(.., is_ended).collect();
        ended.iter().for_each(|prompt| prompt.answer(&outcome, peer));
        !ended.is_empty()
    }

    /// Returns whether there was a prompt to refuse.
    pub fn give_up(&mut self, refusal: &Refusal, peer: &Peer) -> bool {
        self.prompts.iter().for_each(|prompt| prompt.answer(&Err(refusal.clone()), peer));
        !std::mem::take(&mut self.prompts).is_empty()
    }

    /// A filtered reply is no `refusal`, which would say that the prompt has left the conversation.
    fn outcome(&self, ending: &Ending) -> Result<StopReason, Refusal> {
        match (ending.outcome, self.error.unwrap_or(ErrorCode::ServiceUnavailable)) {
            (Outcome::Succeeded, _) => Ok(StopReason::EndTurn),
            (Outcome::Interrupted, _) => Ok(StopReason::Cancelled),
            (_, ErrorCode::StepLimit) => Ok(StopReason::MaxTurnRequests),
            (_, ErrorCode::ReplyIncomplete) if self.finish == Some(Finish::Length) => {
                Ok(StopReason::MaxTokens)
            }
            (_, code) => Err(Refusal::new(code, ending.message.as_deref().unwrap_or("the turn failed"))),
        }
    }
}

impl Unanswered {
    /// The protocol wants `cancelled` after a cancel, whatever the turn came to.
    fn answer(&self, outcome: &Result<StopReason, Refusal>, peer: &Peer) {
        match outcome {
            _ if self.is_cancelled => peer.answer(&self.id, &PromptResponse::new(StopReason::Cancelled)),
            Ok(reason) => peer.answer(&self.id, &PromptResponse::new(*reason)),
            Err(refusal) => peer.refuse(&self.id, refusal.clone()),
        }
    }
}
