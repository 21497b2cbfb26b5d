//! Waits for a provider that is busy or away. The wait is an event, so it outlives the service.

use std::time::Duration;

use sidekeep_domain::{FailureKind, ModelFailure};
use sidekeep_protocol::Timestamp;
use sidekeep_protocol::facts::SessionEvent;

use super::Decider;
use super::mail::Letter;
use crate::compaction::Pressure;
use crate::context::split_model;
use crate::state::{Outage, Turn};

const MAX_WAIT: Duration = Duration::from_hours(12);
/// The longest wait of a turn that holds up a script.
const MAX_BLOCKING_WAIT: Duration = Duration::from_mins(15);

const FIRST_PAUSE: Duration = Duration::from_millis(500);
/// Pauses double up to this, and from there on grow with the length of the outage.
const SHORT_PAUSE: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_mins(5);

/// The request for a summary may itself be what the server fails at, and a turn can go on without one.
const WAIT_FOR_A_SUMMARY: Duration = Duration::from_mins(10);

impl Decider<'_> {
    pub(super) fn wait_or_fail(&mut self, failure: &ModelFailure) {
        let Some((turn, (_, epoch))) = self.turn().zip(self.progress.epoch.as_ref()) else { return };
        let (model, now) = (epoch.model.clone(), self.world.now);
        let outage = turn.outage.as_ref();
        let attempt = outage.map_or(0, |outage| outage.waits).saturating_add(1);
        let waited = outage.map_or(Duration::ZERO, |outage| outage.length(now));
        let is_unexplained = failure.kind == FailureKind::Unexplained;
        if is_unexplained && waited >= WAIT_FOR_A_SUMMARY && self.is_summarising() {
            return self.compacted("", None);
        }
        let limit = self.max_wait(turn);
        let (left, asked) = (limit.saturating_sub(waited), failure.retry_after.unwrap_or_default());
        let why_not = if self.max_retries().is_some_and(|retries| attempt > retries) {
            let attempts = if attempt == 1 { "attempt" } else { "attempts" };
            Some(format!(
                "Gave up after {attempt} {attempts} (providers.{}.max_retries)",
                split_model(&model).0
            ))
        } else if left.is_zero() {
            Some(format!("Gave up after waiting for {} (turn.max_wait)", in_words(limit)))
        } else if asked > left {
            Some(format!(
                "It asks for a wait of {}, and only {} of turn.max_wait are left",
                in_words(asked),
                in_words(left)
            ))
        } else {
            None
        };
        if let Some(why_not) = why_not {
            return self.fail_with(failure.to_error(&why_not));
        }
        let retry_at = now.plus(pause(attempt, waited, now).max(asked).min(left));
        let message = failure.message.clone();
        if attempt == 1 && self.progress.member.is_some() {
            let (node_id, model, message) = (self.id.clone(), model.clone(), message.clone());
            self.tell_root(Letter::Delayed(
                node_id.clone(),
                SessionEvent::NodeDelayed { node_id, model, message, retry_at },
            ));
        }
        let error_code = failure.error_code;
        self.emit(SessionEvent::Delayed { model, error_code, message, attempt, retry_at, is_unexplained });
    }

    /// Ends the wait, if there is one.
    pub(super) fn retry_now(&mut self) {
        if self.turn().and_then(Turn::retry_at).is_some() {
            self.emit(SessionEvent::Retrying);
            self.advance();
        }
    }

    /// `change` is the root's old model and its new one.
    pub(super) fn hurry_children(&mut self, change: Option<(String, String)>) {
        for node in self.progress.tree.clone().running() {
            self.send(node.id(), Letter::Hurry(change.clone()));
        }
    }

    /// A child keeps its own model, unless that is the one that a person has just left and it does not answer.
    pub(super) fn hurry(&mut self, change: Option<&(String, String)>) {
        let Some(Outage { model, retry_at, .. }) = self.turn().and_then(|turn| turn.outage.clone()) else {
            return;
        };
        match change {
            None => self.retry_now(),
            Some((old, new)) if *old == model => {
                self.emit(SessionEvent::ModelChosen { model: new.clone() });
                if retry_at.is_some() {
                    self.advance();
                }
            }
            Some(_) => {}
        }
    }

    pub(super) fn max_retries(&self) -> Option<u32> {
        self.turn_model().ok()?.max_retries
    }

    /// Whether the request that is out asks for a summary, and not for a reply.
    pub(super) fn is_summarising(&self) -> bool {
        Pressure::plan(&self.progress, self.conversation).is_some()
    }

    fn max_wait(&self, turn: &Turn) -> Duration {
        let usual = if turn.is_blocking { MAX_BLOCKING_WAIT } else { MAX_WAIT };
        self.world.consult("max_wait", |world| world.settings.max_wait).unwrap_or(usual)
    }
}

/// The time of the failure adds up to a quarter, so that sessions that failed together do not return together.
fn pause(attempt: u32, waited: Duration, now: Timestamp) -> Duration {
    let doubled = FIRST_PAUSE.saturating_mul(2u32.saturating_pow(attempt - 1));
    let pause = doubled.min((waited / 10).clamp(SHORT_PAUSE, LONGEST_PAUSE));
    let thousandths = (now.0.rem_euclid(250) * 97 % 250) as u32;
    pause + pause * thousandths / 1000
}

fn in_words(time: Duration) -> humantime::FormattedDuration {
    humantime::format_duration(if time.as_secs() > 0 { Duration::from_secs(time.as_secs()) } else { time })
}
