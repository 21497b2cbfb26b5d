//! Loads sessions from checkpoints, takes new ones, and then compresses what they cover.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use sidekeep_engine::{Chore, SNAPSHOT_VERSION};
use sidekeep_journal::Error;
use sidekeep_protocol::facts::{SystemError, Trigger};
use sidekeep_protocol::{ErrorCode, Sequence, SessionId};
use tracing::{debug, warn};

use super::Writer;
use super::commit::now;
use super::live::Live;
use crate::reader::past::{self, Loaded};

/// Bounds the events that loading a session has to apply.
const EVENTS_BETWEEN_CHECKPOINTS: u64 = 500;
const CHECKPOINT_RETRY: Duration = Duration::from_secs(30);
/// Lets requests and results in between two batches.
const COMPRESSION_PAUSE: Duration = Duration::from_millis(5);

#[derive(Default)]
pub struct Compression {
    /// The last event to compress, in each session that has some.
    wanted: BTreeMap<SessionId, Sequence>,
    pub next_batch_at: Option<Instant>,
}

impl Writer {
    pub(super) fn load(&mut self, id: &SessionId) -> Result<(), Error> {
        let Loaded { session, warning, renewed } =
            past::load(&self.journal, id, self.journal.last_sequence(id)?)?;
        let mut live = Live::new(session);
        if live.needs_recovery {
            live.drafting.draft = self.journal.draft(id)?;
        }
        live.heard_at.take_if(|_| live.session.is_marked_silent() && live.drafting.draft.is_none());
        self.sessions.insert(id.clone(), live);
        let Some(message) = warning else { return Ok(()) };

        // The session is whole, so none of what follows may keep it from loading.
        warn!(session = %id, "{message}");
        for (base, snapshot) in renewed {
            self.journal.keep_snapshot(id, base, SNAPSHOT_VERSION, &snapshot).ok();
        }
        let report = SystemError { error_code: ErrorCode::CheckpointUnusable, message };
        self.keep_house(id, Chore::Report(report), None).ok();
        self.checkpoint(id, Trigger::Repair);
        Ok(())
    }

    pub(super) fn unload(&mut self, id: &SessionId) {
        if self.sessions.get(id).is_some_and(|live| live.session.unsaved().since.is_some()) {
            self.checkpoint(id, Trigger::Unload);
        }
        self.sessions.remove(id);
        self.clear_scratch(id);
        debug!(session = %id, "unloaded");
    }

    pub(super) fn next_checkpoint(&self, live: &Live) -> Option<(Duration, Trigger)> {
        let unsaved = live.session.unsaved();
        let (remaining, trigger) = if live.session.sequence().0 - unsaved.base.0 > EVENTS_BETWEEN_CHECKPOINTS
        {
            (Duration::ZERO, Trigger::Events)
        } else {
            let interval = self.settings.config.settings.journal.snapshot_interval;
            let (now, changed) = (now(), unsaved.since?);
            // A change that lies in the future, as after the clock was set back, is not waited for.
            let waited = if changed <= now { now.since(changed) } else { interval };
            (interval.saturating_sub(waited), Trigger::Interval)
        };
        let pause = live.checkpoint_failed_at.map(|failed| CHECKPOINT_RETRY.saturating_sub(failed.elapsed()));
        Some((remaining.max(pause.unwrap_or_default()), trigger))
    }

    /// A checkpoint is only a cache, so a failure holds nothing up.
    pub(super) fn checkpoint(&mut self, id: &SessionId, trigger: Trigger) {
        let taken = self.keep_house(id, Chore::Checkpoint { trigger, label: None }, None);
        let failure =
            taken.err().inspect(|refusal| warn!(session = %id, %refusal, "cannot take a checkpoint"));
        if let Some(live) = self.sessions.get_mut(id) {
            live.checkpoint_failed_at = failure.map(|_| Instant::now());
        }
    }

    pub(super) fn plan_compression(&mut self, id: &SessionId, checkpoint: Sequence) {
        let retention = self.settings.config.settings.journal.event_retention;
        let through = Sequence(checkpoint.next().0.saturating_sub(retention)).min(checkpoint);
        if through.0 > 0 {
            self.compression.wanted.insert(id.clone(), through);
            self.compression.next_batch_at.get_or_insert_with(Instant::now);
        }
    }

    pub(super) fn compress_a_batch(&mut self) {
        let Compression { wanted, next_batch_at } = &mut self.compression;
        if let Some((id, through)) = wanted.pop_first() {
            match self.journal.compress(&id, through) {
                Ok(true) => drop(wanted.insert(id, through)),
                Ok(false) | Err(Error::NoSession(_)) => {}
                Err(error) => warn!(session = %id, %error, "cannot compress old events"),
            }
        }
        *next_batch_at = (!wanted.is_empty()).then(|| Instant::now() + COMPRESSION_PAUSE);
    }
}
