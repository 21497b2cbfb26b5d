//! Everything that happens because time passed. Each timer is read off the state, so none needs to be
//! cancelled, and an idle service sleeps until the next one.

use std::time::{Duration, Instant};

use sidekeep_protocol::facts::Trigger;
use sidekeep_protocol::{ErrorCode, SessionId};
use tracing::info;

use super::Writer;
use super::commit::now;
use super::live::{Live, Stall};

/// The front that starts a service has this long to connect, however short `idle_exit` is.
const FIRST_CLIENT: Duration = Duration::from_secs(10);

enum Timer<'a> {
    SaveDraft(&'a SessionId),
    /// A turn's deadline, or another attempt at a failed commit.
    CommitPending(&'a SessionId),
    Checkpoint(&'a SessionId, Trigger),
    Recover(&'a SessionId),
    Silence(&'a SessionId),
    Assist(&'a SessionId),
    Unload(&'a SessionId),
    Compress,
    Exit,
}

impl Writer {
    pub(super) fn time_to_next_timer(&self) -> Option<Duration> {
        self.next_timer().map(|(remaining, _)| remaining)
    }

    pub(super) fn fire_timers(&mut self) {
        while let Some((Duration::ZERO, timer)) = self.next_timer().filter(|_| !self.exiting) {
            match timer {
                Timer::SaveDraft(id) => self.save_draft_if_due(&id.clone()),
                Timer::CommitPending(id) => self.commit_pending(&id.clone()),
                Timer::Checkpoint(id, trigger) => self.checkpoint(&id.clone(), trigger),
                Timer::Recover(id) => self.recover_tree(&id.clone()),
                Timer::Silence(id) => self.mark_silent(&id.clone()),
                Timer::Assist(id) => self.step_assist(&id.clone()),
                Timer::Unload(id) => self.unload(&id.clone()),
                Timer::Compress => self.compress_a_batch(),
                Timer::Exit => self.wind_down(),
            }
            self.follow_up();
        }
    }

    /// A turn that waits for a person does not count: it waits just as well in the journal.
    pub(super) fn is_needed(&self) -> bool {
        self.is_working() || self.clients.values().any(|client| client.environment.is_some())
    }

    pub(super) fn is_working(&self) -> bool {
        // A full disk is mended under a waiting service. A damaged journal is not.
        let can_mend = |stall: &Stall| stall.notice.code != ErrorCode::JournalUnreadable;
        let has_work = |live: &Live| !live.jobs.is_empty() || live.recover_at.is_some();
        !self.watched.is_empty()
            || self.sessions.values().any(|live| live.stall.as_ref().map_or(has_work(live), can_mend))
    }

    /// Exits, unless the last checkpoints have left something to compress.
    fn wind_down(&mut self) {
        let unsaved = self.sessions.iter().filter(|(_, live)| live.session.unsaved().since.is_some());
        for id in unsaved.map(|(id, _)| id.clone()).collect::<Vec<_>>() {
            self.checkpoint(&id, Trigger::Unload);
        }
        if self.compression.next_batch_at.is_none() {
            info!("idle");
            self.exiting = true;
        }
    }

    fn next_timer(&self) -> Option<(Duration, Timer<'_>)> {
        let sessions = self.sessions.iter().flat_map(|(id, live)| {
            [
                live.drafting.save_at.map(|due| (until(due), Timer::SaveDraft(id))),
                self.time_to_commit(live).map(|remaining| (remaining, Timer::CommitPending(id))),
                self.next_checkpoint(live).map(|(remaining, why)| (remaining, Timer::Checkpoint(id, why))),
                live.recover_at.map(|due| (until(due), Timer::Recover(id))),
                self.time_to_silence(live).map(|remaining| (remaining, Timer::Silence(id))),
                self.time_to_assist(live).map(|remaining| (remaining, Timer::Assist(id))),
                self.time_to_unload(id, live).map(|remaining| (remaining, Timer::Unload(id))),
            ]
        });
        let compress = self.compression.next_batch_at.map(|due| (until(due), Timer::Compress));
        let exit = || self.time_to_exit().map(|remaining| (remaining, Timer::Exit));
        sessions.chain([compress.or_else(exit)]).flatten().min_by_key(|(remaining, _)| *remaining)
    }

    fn time_to_commit(&self, live: &Live) -> Option<Duration> {
        let deadline = live.session.deadline().filter(|_| self.reader.is_awake());
        live.stall
            .as_ref()
            .map(|stall| until(stall.retry_at))
            .or(deadline.map(|deadline| deadline.since(now())))
    }

    fn time_to_unload(&self, id: &SessionId, live: &Live) -> Option<Duration> {
        let in_use = live.session.is_busy()
            || !live.session.background().is_empty()
            || live.recover_at.is_some()
            || live.assisting.is_pending()
            || self.clients.values().any(|client| client.follows(id));
        let timeout = self.settings.config.settings.service.session_timeout;
        (!in_use).then(|| timeout.saturating_sub(live.used_at.elapsed()))
    }

    fn time_to_exit(&self) -> Option<Duration> {
        let idle_exit = self.settings.config.settings.service.idle_exit;
        let patience = if self.reader.is_awake() { idle_exit } else { idle_exit.max(FIRST_CLIENT) };
        let owes_a_recap = self.sessions.values().any(|live| live.assisting.is_pending());
        (self.clients.is_empty() && !self.is_working() && !owes_a_recap)
            .then(|| patience.saturating_sub(self.needed_at.elapsed()))
    }
}

fn until(moment: Instant) -> Duration {
    moment.saturating_duration_since(Instant::now())
}
