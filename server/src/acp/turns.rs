//! The editor's prompts, each of which is answered when its turn ends.

use std::collections::BTreeSet;

use serde_json::Value;
use sidekeep_protocol::facts::Finish;
use sidekeep_protocol::methods::Accepted;
use sidekeep_protocol::transcript::{Item, ItemStatus, Topic};
use sidekeep_protocol::{ErrorCode, Refusal, Sequence, SessionState};

use super::peer::Peer;
use super::schema::{PromptResponse, StopReason};

#[derive(Default)]
pub struct Turns {
    prompts: Vec<Unanswered>,
    /// The prompts that were commands and began no turn, each with the event that shows what it changed.
    commands: Vec<(Value, Sequence)>,
    /// The editor has heard of the events up to this one.
    heard: Sequence,
    /// The prompts that the editor typed, until they reach the model.
    typed: BTreeSet<Sequence>,
}

struct Unanswered {
    id: Value,
    accepted: Accepted,
    is_cancelled: bool,
}

impl Turns {
    pub fn add(&mut self, id: Value, accepted: Accepted) {
        self.typed.insert(accepted.sequence);
        self.prompts.push(Unanswered { id, accepted, is_cancelled: false });
    }

    /// A command is answered once the editor has heard of what it changed.
    pub fn add_command(&mut self, id: Value, changed: Option<Sequence>, peer: &Peer) {
        self.commands.push((id, changed.unwrap_or_default()));
        self.end_commands(self.heard, peer);
    }

    pub fn hear_through(&mut self, sequence: Sequence, peer: &Peer) {
        self.heard = self.heard.max(sequence);
        self.end_commands(self.heard, peer);
    }

    fn end_commands(&mut self, heard: Sequence, peer: &Peer) {
        for (id, _) in self.commands.extract_if(.., |(_, changed)| *changed <= heard) {
            peer.answer(&id, &PromptResponse::new(StopReason::EndTurn));
        }
    }

    /// Whether the editor typed this prompt, and so shows it already. It is true only once for each prompt.
    pub fn was_typed(&mut self, prompt: &Item) -> bool {
        prompt.id.sequence().is_some_and(|sequence| self.typed.remove(&sequence))
    }

    pub fn is_cancelling(&self) -> bool {
        self.prompts.iter().any(|prompt| prompt.is_cancelled)
    }

    pub fn cancel(&mut self) {
        self.prompts.iter_mut().for_each(|prompt| prompt.is_cancelled = true);
    }

    /// Takes the end of a turn, or a pause. Returns whether it answered a prompt.
    pub fn take(&mut self, item: &Item, peer: &Peer) -> bool {
        // What is queued behind a paused turn waits for a person too.
        let is_ended = |accepted: &Accepted| {
            accepted.sequence < item.position
                && (item.topic == Topic::Pause || item.turn_id.as_ref() == Some(&accepted.turn_id))
        };
        self.answer(is_ended, &outcome(item), peer)
    }

    /// A turn that was dropped from the queue has no item for its end. It is just gone from the state.
    pub fn take_state(&mut self, sequence: Sequence, state: &SessionState, peer: &Peer) {
        self.hear_through(sequence, peer);
        let is_gone = |accepted: &Accepted| {
            let mut unfinished =
                state.turn_id.iter().chain(state.queued.iter().map(|queued| &queued.turn_id));
            accepted.sequence < sequence && !unfinished.any(|turn| *turn == accepted.turn_id)
        };
        self.answer(is_gone, &Ok(StopReason::Cancelled), peer);
    }

    /// Returns whether there was a prompt to refuse.
    pub fn give_up(&mut self, refusal: &Refusal, peer: &Peer) -> bool {
        // Their changes are made, even if the editor cannot hear of them now.
        self.end_commands(Sequence(u64::MAX), peer);
        self.answer(|_| true, &Err(refusal.clone()), peer)
    }

    fn answer(
        &mut self,
        is_ended: impl Fn(&Accepted) -> bool,
        outcome: &Result<StopReason, Refusal>,
        peer: &Peer,
    ) -> bool {
        let ended: Vec<_> = self.prompts.extract_if(.., |prompt| is_ended(&prompt.accepted)).collect();
        ended.iter().for_each(|prompt| prompt.answer(outcome, peer));
        !ended.is_empty()
    }
}

/// A filtered reply is no `refusal`, which would say that the prompt has left the conversation.
fn outcome(item: &Item) -> Result<StopReason, Refusal> {
    let finish = item.turn.as_ref().and_then(|turn| turn.finish);
    match (item.status, item.error_code.unwrap_or(ErrorCode::ServiceUnavailable)) {
        (ItemStatus::Done, _) if item.turn.is_some() => Ok(StopReason::EndTurn),
        (ItemStatus::Interrupted, _) => Ok(StopReason::Cancelled),
        (_, ErrorCode::StepLimit) => Ok(StopReason::MaxTurnRequests),
        (_, ErrorCode::ReplyIncomplete) if finish == Some(Finish::Length) => Ok(StopReason::MaxTokens),
        (_, code) => Err(Refusal::new(code, item.body.first().map_or(&item.verb, |block| &block.text))),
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
