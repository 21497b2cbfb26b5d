//! Loads sessions from checkpoints, takes new ones, and unloads sessions.

use std::time::Duration;

use sidekeep_engine::{Chore, SNAPSHOT_VERSION};
use sidekeep_journal::Error;
use sidekeep_protocol::facts::{SystemError, Trigger};
use sidekeep_protocol::{ErrorCode, SessionId};
use tracing::{debug, warn};

use super::draft::Drafting;
use super::{LoadedSession, Sessions};
use crate::past::{self, Loaded};
use crate::writer::context::Context;

/// This bounds the events that loading a session has to apply.
const EVENTS_BETWEEN_CHECKPOINTS: u64 = 500;
const CHECKPOINT_RETRY: Duration = Duration::from_secs(30);

impl Sessions {
    pub(super) fn load_from_checkpoint(&mut self, id: &SessionId) -> Result<(), Error> {
        self.keep_loaded(past::load(&self.journal, id, self.journal.last_sequence(id)?)?)
    }

    pub(super) fn keep_loaded(&mut self, Loaded { session, warning, renewed }: Loaded) -> Result<(), Error> {
        let id = &session.id().clone();
        let mut loaded = LoadedSession::new(session, self.clock.instant());
        if loaded.needs_recovery {
            loaded.drafting = Drafting::restored(self.journal.draft(id)?);
        }
        if loaded.session.is_marked_silent() && loaded.draft().is_none() {
            loaded.heard_at = None;
        }
        self.loaded.insert(id.clone(), loaded);
        let Some(message) = warning else { return Ok(()) };

        // The session is whole, so none of what follows may keep it from loading.
        warn!(session = %id, "{message}");
        for (base, snapshot) in renewed {
            self.journal.keep_snapshot(id, base, SNAPSHOT_VERSION, &snapshot).ok();
        }
        let report = SystemError { error_code: ErrorCode::CheckpointUnusable, message };
        self.record(id, Chore::Report(report), None).ok();
        self.checkpoint(id, Trigger::Repair);
        Ok(())
    }

    pub fn unload(&mut self, id: &SessionId) {
        if self.loaded.get(id).is_some_and(LoadedSession::has_unsaved_changes) {
            self.checkpoint(id, Trigger::Unload);
        }
        self.loaded.remove(id);
        debug!(session = %id, "unloaded");
    }

    /// Takes the checkpoints that make the next service's start quick.
    pub fn checkpoint_all(&mut self) {
        for id in self.ids_where(LoadedSession::has_unsaved_changes) {
            self.checkpoint(&id, Trigger::Unload);
        }
    }

    /// A checkpoint is only a cache, so a failure holds nothing up.
    pub fn checkpoint(&mut self, id: &SessionId, trigger: Trigger) {
        let taken = self.record(id, Chore::Checkpoint { trigger, label: None }, None);
        let failure =
            taken.err().inspect(|refusal| warn!(session = %id, %refusal, "cannot take a checkpoint"));
        if let Some(loaded) = self.loaded.get_mut(id) {
            loaded.checkpoint_failed_at = failure.map(|_| self.clock.instant());
        }
    }
}

impl LoadedSession {
    /// The time until the next automatic checkpoint, and the reason for it.
    pub fn next_checkpoint(&self, context: &Context) -> Option<(Duration, Trigger)> {
        let unsaved = self.session.unsaved();
        let (remaining, trigger) = if self.session.sequence().0 - unsaved.base.0 > EVENTS_BETWEEN_CHECKPOINTS
        {
            (Duration::ZERO, Trigger::Events)
        } else {
            let interval = context.config().settings.journal.snapshot_interval;
            let (now, changed) = (context.clock.now(), unsaved.since?);
            // A change that lies in the future, as after the clock was set back, is not waited for.
            let waited = if changed <= now { now.since(changed) } else { interval };
            (interval.saturating_sub(waited), Trigger::Interval)
        };
        let pause = self.checkpoint_failed_at.map(|failed| context.clock.until(failed + CHECKPOINT_RETRY));
        Some((remaining.max(pause.unwrap_or_default()), trigger))
    }

    fn has_unsaved_changes(&self) -> bool {
        self.session.unsaved().since.is_some()
    }
}
