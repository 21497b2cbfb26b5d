//! Sweeps deleted sessions and failed copies out of the journal, and holds back a deletion's answer until that is done.

use std::mem::take;
use std::time::{Duration, Instant};

use sidekeep_journal::{Error, Journal, Swept};
use sidekeep_protocol::SessionId;
use sidekeep_protocol::rpc::to_raw;
use tracing::warn;

use super::clients::Caller;
use super::context::Context;
use super::sessions::Sessions;
use crate::executor::Errand;

/// The pause after a slice that failed, as on a full disk.
const RETRY: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Deletions {
    is_sweeping: bool,
    failed_at: Option<Instant>,
    /// The sessions that have left the journal, and whose other files are still to be removed.
    gone: Vec<SessionId>,
    callers: Vec<Caller>,
}

impl Deletions {
    /// Takes up what the last service left undone.
    pub fn left_in(journal: &Journal) -> Self {
        let is_sweeping = Journal::has_remnants(journal.path()) || journal.has_waste().unwrap_or(false);
        Self { is_sweeping, ..Self::default() }
    }

    pub fn sweep(&mut self) {
        self.is_sweeping = true;
    }

    /// A repeated request comes this way too, since a crash may have cut the first one's sweep short.
    pub fn answer_when_erased(&mut self, caller: Caller) {
        self.callers.push(caller);
        self.sweep();
    }

    pub fn is_sweeping(&self) -> bool {
        self.is_sweeping
    }

    /// A retry does not keep the service from exiting, since the next one sweeps too.
    pub fn retry_at(&self) -> Option<Instant> {
        self.failed_at.filter(|_| !self.is_sweeping).map(|failed_at| failed_at + RETRY)
    }

    pub fn sweep_a_slice(&mut self, sessions: &mut Sessions, context: &Context) {
        let swept = sessions.sweep();
        let had_failed = self.failed_at.take().is_some();
        match swept {
            Ok(Swept::Part) => {}
            Ok(Swept::Session(owner)) => self.gone.extend(owner),
            Ok(Swept::Nothing) => {
                self.is_sweeping = false;
                self.erase(sessions.journal(), context);
            }
            Err(error) => {
                self.is_sweeping = false;
                self.failed_at = Some(context.clock.instant());
                if !had_failed {
                    warn!(%error, "cannot erase deleted sessions from the journal");
                }
                // Removing their other files may make the room that the next try needs.
                if !self.callers.is_empty() {
                    self.erase(sessions.journal(), context);
                }
            }
        }
    }

    fn erase(&mut self, journal: &Journal, context: &Context) {
        let mut sessions = [take(&mut self.gone), journal.unerased()].concat();
        sessions.sort();
        sessions.dedup();
        sessions.retain(|id| matches!(journal.last_sequence(id), Err(Error::NoSession(_))));
        let callers = take(&mut self.callers);
        let then = Box::new(move || callers.into_iter().for_each(|caller| caller.answer(&Ok(to_raw(&())))));
        context.executor.run_errand(Errand::ForgetSessions { sessions, then });
    }
}
