//! Everything that happens because time passed. Each timer is read off the state, so none needs to be
//! cancelled, and an idle service sleeps until the next one.

use std::time::{Duration, Instant};

use sidekeep_protocol::SessionId;
use tracing::{debug, info};

use super::Writer;
use super::commit::now;
use super::live::Live;

/// The front that starts a service has this long to connect, however short `idle_exit` is.
const FIRST_CLIENT: Duration = Duration::from_secs(10);

enum Timer {
    SaveDraft(SessionId),
    /// A turn's deadline, or another attempt at a failed commit.
    CommitPending(SessionId),
    Unload(SessionId),
    Exit,
}

impl Writer {
    pub(super) fn time_to_next_timer(&self) -> Option<Duration> {
        self.next_timer().map(|(remaining, _)| remaining)
    }

    pub(super) fn fire_timers(&mut self) {
        while let Some((Duration::ZERO, timer)) = self.next_timer() {
            match timer {
                Timer::SaveDraft(id) => self.save_draft_if_due(&id),
                Timer::CommitPending(id) => self.commit_pending(&id),
                Timer::Unload(id) => {
                    debug!(session = %id, "unloaded");
                    self.sessions.remove(&id);
                }
                Timer::Exit => {
                    info!("idle");
                    self.exiting = true;
                    return;
                }
            }
            self.follow_up();
        }
    }

    /// A turn that waits for a person does not count: it waits just as well in the journal.
    pub(super) fn is_needed(&self) -> bool {
        self.is_working() || self.clients.values().any(|client| client.environment.is_some())
    }

    pub(super) fn is_working(&self) -> bool {
        self.sessions.values().any(|live| !live.jobs.is_empty() || live.stall.is_some())
    }

    fn next_timer(&self) -> Option<(Duration, Timer)> {
        let sessions = self.sessions.iter().flat_map(|(id, live)| {
            let timers: [(_, fn(_) -> _); _] = [
                (live.drafting.save_at.map(until), Timer::SaveDraft),
                (self.time_to_commit(live), Timer::CommitPending),
                (self.time_to_unload(id, live), Timer::Unload),
            ];
            timers.into_iter().filter_map(move |(remaining, timer)| Some((remaining?, timer, id)))
        });
        let session = sessions.min_by_key(|(remaining, ..)| *remaining);
        let session = session.map(|(remaining, timer, id)| (remaining, timer(id.clone())));
        let exit = self.time_to_exit().map(|remaining| (remaining, Timer::Exit));
        session.into_iter().chain(exit).min_by_key(|(remaining, _)| *remaining)
    }

    fn time_to_commit(&self, live: &Live) -> Option<Duration> {
        let deadline = live.session.deadline().filter(|_| self.reader.is_awake());
        live.stall
            .as_ref()
            .map(|stall| until(stall.retry_at))
            .or(deadline.map(|deadline| deadline.since(now())))
    }

    fn time_to_unload(&self, id: &SessionId, live: &Live) -> Option<Duration> {
        let in_use =
            live.session.open_turn().is_some() || self.clients.values().any(|client| client.follows(id));
        let timeout = self.settings.config.settings.service.session_timeout;
        (!in_use).then(|| timeout.saturating_sub(live.used_at.elapsed()))
    }

    fn time_to_exit(&self) -> Option<Duration> {
        let idle_exit = self.settings.config.settings.service.idle_exit;
        let patience = if self.reader.is_awake() { idle_exit } else { idle_exit.max(FIRST_CLIENT) };
        (self.clients.is_empty() && !self.is_working())
            .then(|| patience.saturating_sub(self.needed_at.elapsed()))
    }
}

fn until(moment: Instant) -> Duration {
    moment.saturating_duration_since(Instant::now())
}
