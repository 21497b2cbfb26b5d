//! Finds by trial what a provider dislikes about a request, since a list of wordings always misses one.
//!
//! A repair changes only the epoch, and so how the conversation is written out. One that fails leaves no trace
//! in the conversation.

use sidekeep_domain::{FailureKind, ModelFailure};
use sidekeep_protocol::ErrorCode;
use sidekeep_protocol::facts::{SessionEvent, SystemError, WindowSource};

use super::Decider;
use crate::context::ModelProfile;
use crate::state::Refusals;

/// The repairs that are tried on one request.
const TRIALS: usize = 3;

/// The errors in a row that a server must leave unexplained before the request is suspected.
const UNEXPLAINED_ERRORS: u32 = 2;
/// The catalogue's providers say when a request is at fault, so their own trouble is far likelier.
const UNEXPLAINED_ERRORS_OF_A_KNOWN_MODEL: u32 = 5;

impl Decider<'_> {
    /// Readies another request in place of the one that failed. Returns false if there is none worth sending.
    pub(super) fn repair(&mut self, failure: &ModelFailure) -> bool {
        let Some((turn, model)) = self.turn().zip(self.turn_model().ok()) else { return false };
        if self.is_summarising() {
            return false;
        }
        let is_size_suspected = turn.refusals.is_size_suspected;
        // An outage has given way to a real refusal, of which the earlier trials said nothing.
        let starts_afresh = turn.refusals.is_inconclusive && failure.kind != FailureKind::Unexplained;
        let Refusals { message: first, trial, tried, .. } =
            if starts_afresh { Refusals::default() } else { turn.refusals.clone() };
        let unexplained = turn.outage.as_ref().map_or(0, |outage| outage.unexplained).saturating_add(1);
        if is_size_suspected && self.can_make_room() {
            // A server's own errors may only have come and gone, which says nothing lasting of its window.
            if model.window.source == WindowSource::Guess && failure.kind != FailureKind::Unexplained {
                self.learn_from_overflow();
            }
            self.emit(SystemError {
                error_code: ErrorCode::ContextOverflow,
                message: failure.message.clone(),
            });
            return true;
        }
        if failure.kind == FailureKind::Unexplained
            && tried.is_empty()
            && unexplained < errors_before_repair(&model)
        {
            return false;
        }
        let may_repeat =
            failure.kind == FailureKind::Refused && first.is_none() && model.max_retries != Some(0);
        let suspects = self.suspects(&self.with_kept_repairs(model), failure);
        let next =
            suspects.into_iter().find(|suspect| !tried.contains(suspect)).filter(|_| tried.len() < TRIALS);
        let next = match next {
            Some(_) if may_repeat => Vec::new(),
            Some(next) => next,
            // The request goes once more as it was, so that its own failure decides what the turn does.
            None if !trial.is_empty() => Vec::new(),
            None => return false,
        };
        self.emit(SessionEvent::Refused { message: failure.message.clone(), trial: next });
        true
    }

    /// A request was accepted, so the repairs that it had on trial are kept.
    pub(super) fn keep_trial(&mut self) {
        let Some((turn, (_, epoch))) = self.turn().zip(self.progress.epoch.as_ref()) else { return };
        let Refusals { message, trial, .. } = turn.refusals.clone();
        if !trial.is_empty() {
            let (model, message) = (epoch.model.clone(), message.unwrap_or_default());
            self.emit(SessionEvent::Repaired { model, message, repairs: trial });
        }
    }

    /// Repairs belong to the model of the current epoch.
    pub(super) fn with_kept_repairs(&self, model: ModelProfile) -> ModelProfile {
        let is_same = self.progress.epoch.as_ref().is_some_and(|(_, epoch)| epoch.model == model.full_name);
        model.repaired(self.progress.repairs.kept.iter().filter(|_| is_same))
    }
}

fn errors_before_repair(model: &ModelProfile) -> u32 {
    let is_known = model.window.source == WindowSource::Catalogue;
    let usual = if is_known { UNEXPLAINED_ERRORS_OF_A_KNOWN_MODEL } else { UNEXPLAINED_ERRORS };
    model.max_retries.map_or(usual, |retries| usual.min(retries.saturating_add(1)))
}
