//! What has been tried on requests that were refused, and what has worked.

use serde::{Deserialize, Serialize};
use sidekeep_protocol::facts::{ContextEpoch, Quirk, Repair, Rules, SessionEvent};
use sidekeep_protocol::{Digest, ErrorCode, Fact};

/// The failed trials that a session remembers.
const REMEMBERED: usize = 16;

/// A real outage can hide a repair that would work, so in a long one they are tried again after this many waits.
const WAITS_BETWEEN_ROUNDS: u32 = 16;

/// What a session knows of its current model's refusals.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Repairs {
    /// The repairs that have worked, which every request now has.
    pub kept: Vec<Repair>,
    /// The trials since a request was last accepted, the latest last. The next turn begins with others.
    pub tried: Vec<Vec<Repair>>,
    /// The tools of the last request that was accepted.
    pub accepted: Option<AcceptedTools>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct AcceptedTools {
    pub descriptions: Digest,
    pub names: Vec<String>,
}

/// What has come of the refusals of the open turn's next request.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Refusals {
    /// What the provider said first.
    pub message: Option<String>,
    /// The repairs that the request now has, on trial.
    pub trial: Vec<Repair>,
    pub tried: Vec<Vec<Repair>>,
    /// An abridged request was accepted.
    pub is_size_suspected: bool,
    /// The trials ended in a wait, so an outage may be why they failed.
    pub is_inconclusive: bool,
}

impl Repairs {
    /// `epoch` and `rules` are those from before the event.
    pub fn apply(&mut self, fact: &Fact, epoch: Option<&ContextEpoch>, rules: Option<&Rules>) {
        match fact {
            Fact::ContextEpoch(new) if epoch.is_some_and(|old| old.model != new.model) => {
                *self = Self::default()
            }
            Fact::SessionEvent(SessionEvent::ModelChosen { .. }) => *self = Self::default(),
            Fact::SessionEvent(SessionEvent::Repaired { repairs, .. }) => {
                self.kept.extend_from_slice(repairs)
            }
            Fact::SessionEvent(SessionEvent::Refused { trial, .. }) if !trial.is_empty() => {
                self.tried.retain(|earlier| earlier != trial);
                self.tried.push(trial.clone());
                self.tried.drain(..self.tried.len().saturating_sub(REMEMBERED));
            }
            Fact::ModelReply(_) => {
                self.tried.clear();
                self.accepted = epoch.zip(rules).map(|(epoch, rules)| AcceptedTools {
                    descriptions: epoch.tools.clone(),
                    names: rules.tools.clone(),
                });
            }
            _ => {}
        }
    }
}

impl Refusals {
    pub fn apply(&mut self, fact: &Fact) {
        match fact {
            Fact::SessionEvent(SessionEvent::Refused { message, trial }) => {
                if self.is_inconclusive {
                    *self = Self::default();
                }
                self.message.get_or_insert_with(|| message.clone());
                self.trial.clone_from(trial);
                self.tried.extend((!trial.is_empty()).then(|| trial.clone()));
            }
            Fact::SessionEvent(SessionEvent::SizeSuspected) => {
                self.trial.clear();
                self.is_size_suspected = true;
            }
            Fact::SessionEvent(SessionEvent::Delayed { attempt, .. }) if self.trial.is_empty() => {
                self.is_inconclusive = !self.tried.is_empty();
                if attempt.is_multiple_of(WAITS_BETWEEN_ROUNDS) {
                    *self = Self::default();
                }
            }
            // Any other repair may be what let the request get as far as being found too long.
            Fact::SystemError(error) if error.error_code == ErrorCode::ContextOverflow => {
                self.trial.retain(|repair| *repair != Repair::Quirk { quirk: Quirk::Abridged });
            }
            Fact::ModelReply(_)
            | Fact::SystemError(_)
            | Fact::SessionEvent(SessionEvent::ModelChosen { .. }) => {
                *self = Self::default();
            }
            _ => {}
        }
    }
}
