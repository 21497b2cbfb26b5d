//! Paces the changes that are too long for one transaction: copying, sweeping and compressing.
//!
//! They take turns at slices of a few milliseconds, and a slice waits until no message does.

use std::time::{Duration, Instant};

use super::Writer;
use crate::clock::Clock;

/// A slice begins when the writer has had nothing to do for this long.
const PAUSE: Duration = Duration::from_millis(1);
/// A writer that is never idle takes a slice after this long all the same.
const LONGEST_PAUSE: Duration = Duration::from_millis(25);
/// Slices wait this long for a long log to be emptied. Then they go on, and fail with the cause.
const WAIT_FOR_THE_LOG: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Pace {
    sliced_at: Option<Instant>,
    busy_at: Option<Instant>,
    slices: usize,
    log_long_since: Option<Instant>,
}

#[derive(Clone, Copy)]
enum LongChange {
    Copying,
    Sweeping,
    Compressing,
}

impl Pace {
    pub fn note_a_message(&mut self, clock: &dyn Clock) {
        self.busy_at = Some(clock.instant());
    }

    fn time_to_slice(&self, clock: &dyn Clock) -> Duration {
        let Some((sliced_at, busy_at)) = self.sliced_at.zip(self.busy_at) else { return Duration::ZERO };
        clock.until((busy_at + PAUSE).min(sliced_at + LONGEST_PAUSE))
    }
}

impl Writer {
    /// This is `None` when no long change is under way.
    pub fn time_to_slice(&self) -> Option<Duration> {
        self.long_changes().next().map(|_| self.pace.time_to_slice(&*self.context.clock))
    }

    pub(super) fn take_a_slice(&mut self) {
        let changes: Vec<_> = self.long_changes().collect();
        let clock = &self.context.clock;
        let log_long_since =
            self.sessions.is_log_long().then(|| self.pace.log_long_since.unwrap_or_else(|| clock.instant()));
        let must_wait = log_long_since.is_some_and(|since| clock.since(since) < WAIT_FOR_THE_LOG);
        match changes.get(self.pace.slices % changes.len().max(1)).filter(|_| !must_wait) {
            Some(LongChange::Copying) => self.copy_a_slice(),
            Some(LongChange::Sweeping) => self.deletions.sweep_a_slice(&mut self.sessions, &self.context),
            Some(LongChange::Compressing) => self.compression.compress_a_batch(&mut self.sessions),
            None => {}
        }
        let now = Some(self.context.clock.instant());
        self.pace =
            Pace { sliced_at: now, busy_at: now, slices: self.pace.slices.wrapping_add(1), log_long_since };
    }

    fn long_changes(&self) -> impl Iterator<Item = LongChange> + use<> {
        let all = [
            (!self.copies.is_empty()).then_some(LongChange::Copying),
            self.deletions.is_sweeping().then_some(LongChange::Sweeping),
            self.compression.is_wanted().then_some(LongChange::Compressing),
        ];
        all.into_iter().flatten()
    }
}
