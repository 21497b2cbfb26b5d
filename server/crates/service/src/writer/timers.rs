//! Everything that happens because time passed. Each timer is read off the state, so none needs to be
//! cancelled, and an idle service sleeps until the next one.

use std::time::Duration;

use sidekeep_protocol::facts::Trigger;
use sidekeep_protocol::{ErrorCode, SessionId};
use tracing::info;

use super::Writer;
use super::sessions::LoadedSession;

/// The front that starts a service has this long to connect, however short `idle_exit` is.
const FIRST_CLIENT: Duration = Duration::from_secs(10);

/// Our sleep stands still while the machine's does. A turn that waits for its model must still go on soon
/// after the machine wakes, so the time of day is read this often.
const LOOK_AT_THE_CLOCK: Duration = Duration::from_secs(10);

enum Timer<'a> {
    Session(&'a SessionId, SessionTimer),
    Slice,
    SweepAgain,
    Exit,
}

enum SessionTimer {
    SaveDraft,
    /// A turn's deadline has come, or the time for another attempt at a failed commit.
    CommitPending,
    Checkpoint(Trigger),
    Recover,
    Silence,
    Assist,
    Unload,
}

impl Writer {
    /// The simulation compares the loaded sessions with the journal.
    #[cfg(test)]
    pub fn sessions(&self) -> &super::sessions::Sessions {
        &self.sessions
    }

    pub fn time_to_next_timer(&self) -> Option<Duration> {
        self.next_timer().map(|(remaining, _)| remaining)
    }

    pub(super) fn fire_timers(&mut self) {
        let mut has_sliced = false;
        while !self.is_exiting()
            && let Some((Duration::ZERO, timer)) = self.next_timer()
        {
            match timer {
                Timer::Session(id, timer) => self.fire(&id.clone(), timer),
                // Messages get their turn between any two slices.
                Timer::Slice if has_sliced => return,
                Timer::Slice => {
                    self.take_a_slice();
                    has_sliced = true;
                }
                Timer::SweepAgain => self.deletions.sweep(),
                Timer::Exit => self.exit_when_compressed(),
            }
            self.follow_up();
        }
    }

    fn fire(&mut self, id: &SessionId, timer: SessionTimer) {
        match timer {
            SessionTimer::SaveDraft => self.sessions.save_draft_if_due(id),
            SessionTimer::CommitPending => self.commit_pending(id),
            SessionTimer::Checkpoint(trigger) => self.sessions.checkpoint(id, trigger),
            SessionTimer::Recover => self.recover_tree(id),
            SessionTimer::Silence => self.sessions.mark_silent(id),
            SessionTimer::Assist => self.assist.step(id, &self.sessions, &mut self.context),
            SessionTimer::Unload => {
                self.sessions.unload(id);
                self.forget(id);
            }
        }
    }

    /// A turn that waits for a person does not count: it waits just as well in the journal.
    pub(super) fn is_needed(&self) -> bool {
        self.is_working() || self.clients.can_any_change_things()
    }

    pub(super) fn is_working(&self) -> bool {
        let has_work = |loaded: &LoadedSession| match loaded.stall_notice() {
            // A full disk is mended under a waiting service. A damaged journal is not.
            Some(notice) => notice.code != ErrorCode::JournalUnreadable,
            None => {
                let session = loaded.session();
                let will_go_on = loaded.recover_at().is_some()
                    || session.question_deadline().or(session.retry_at()).is_some();
                self.jobs.has_any(loaded.id()) || will_go_on
            }
        };
        !self.background.is_empty() || self.sessions.all().any(has_work)
    }

    /// Exits, unless the last checkpoints have left something to compress.
    fn exit_when_compressed(&mut self) {
        self.sessions.checkpoint_all();
        self.pass_on_commits();
        if self.time_to_slice().is_none() {
            info!("idle");
            self.exiting = true;
        }
    }

    fn next_timer(&self) -> Option<(Duration, Timer<'_>)> {
        let (context, clock) = (&self.context, &self.context.clock);
        let of_sessions = self.sessions.all().flat_map(|loaded| {
            let timers = [
                loaded.save_draft_at().map(|due| (clock.until(due), SessionTimer::SaveDraft)),
                self.time_to_commit(loaded).map(|left| (left, SessionTimer::CommitPending)),
                loaded.next_checkpoint(context).map(|(left, why)| (left, SessionTimer::Checkpoint(why))),
                loaded.recovery_timer().map(|due| (clock.until(due), SessionTimer::Recover)),
                loaded.time_to_silence(context).map(|left| (left, SessionTimer::Silence)),
                self.assist.time_to_step(loaded.id(), context).map(|left| (left, SessionTimer::Assist)),
                self.time_to_unload(loaded).map(|left| (left, SessionTimer::Unload)),
            ];
            timers.into_iter().flatten().map(|(left, timer)| (left, Timer::Session(loaded.id(), timer)))
        });
        let sweep = self.deletions.retry_at().map(|due| (clock.until(due), Timer::SweepAgain));
        let slice = self.time_to_slice().map(|left| (left, Timer::Slice));
        let exit = || self.time_to_exit().map(|left| (left, Timer::Exit));
        of_sessions.chain(sweep).chain(slice.or_else(exit)).min_by_key(|(left, _)| *left)
    }

    fn time_to_commit(&self, loaded: &LoadedSession) -> Option<Duration> {
        let left = loaded.time_to_commit(&self.context)?;
        if loaded.session().retry_at().is_none() {
            return Some(left);
        }
        // A retry that fell due while no service ran must not cut short its root's wait for a key.
        let root = self.sessions.get(loaded.session().root());
        root.and_then(LoadedSession::recover_at).is_none().then_some(left.min(LOOK_AT_THE_CLOCK))
    }

    fn time_to_unload(&self, loaded: &LoadedSession) -> Option<Duration> {
        let is_in_use = self.assist.is_pending(loaded.id()) || self.clients.does_any_follow(loaded.id());
        loaded.time_to_unload(&self.context).filter(|_| !is_in_use)
    }

    fn time_to_exit(&self) -> Option<Duration> {
        let idle_exit = self.context.config().settings.service.idle_exit;
        let patience = if self.context.reader.is_awake() { idle_exit } else { idle_exit.max(FIRST_CLIENT) };
        (self.clients.count() == 0 && !self.is_working() && !self.assist.is_any_pending())
            .then(|| patience.saturating_sub(self.context.clock.since(self.needed_at)))
    }
}
