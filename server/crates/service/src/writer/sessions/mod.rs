//! The journal and the sessions that are loaded from it. Nothing else writes an event.
//!
//! The rest of the writer learns of a change by asking: [`Sessions::take_commits`] gives what was committed,
//! and [`Sessions::take_changed`] the sessions whose clients and jobs may be out of date.

mod checkpoints;
mod commit;
mod copies;
mod decide;
mod draft;
mod environments;
mod instructions;
mod loaded;
mod model_requests;
mod preload;
mod recovery;
mod redacted;
mod store_guard;
mod tree;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Index;
use std::rc::Rc;

use sidekeep_engine::Session;
use sidekeep_host::Store;
use sidekeep_journal::{Error, Journal};
use sidekeep_protocol::rpc::Answer;
use sidekeep_protocol::{Refusal, Sequence, SessionId};

pub use self::commit::Committed;
pub use self::copies::{Original, PreparedFork};
pub use self::loaded::LoadedSession;
pub use self::preload::Preload;
use self::store_guard::StoreGuard;
use crate::clock::Clock;
use crate::past;

pub struct Sessions {
    journal: Journal,
    guard: StoreGuard,
    clock: Rc<dyn Clock>,
    loaded: BTreeMap<SessionId, LoadedSession>,
    commits: Vec<Committed>,
    changed: BTreeSet<SessionId>,
}

impl Sessions {
    pub fn new(store: Store, journal: Journal, clock: Rc<dyn Clock>) -> Self {
        let guard = StoreGuard::new(store);
        Self { journal, guard, clock, loaded: BTreeMap::new(), commits: Vec::new(), changed: BTreeSet::new() }
    }

    /// Returns a session, which is loaded if need be. This counts as a use of it.
    pub fn load(&mut self, id: &SessionId) -> Result<&mut LoadedSession, Refusal> {
        if !self.loaded.contains_key(id) {
            self.load_from_checkpoint(id).map_err(|error| self.unreadable(error))?;
        }
        let loaded = self.loaded.get_mut(id).expect("it was just loaded");
        loaded.used_at = self.clock.instant();
        Ok(loaded)
    }

    pub fn get(&self, id: &SessionId) -> Option<&LoadedSession> {
        self.loaded.get(id)
    }

    pub fn get_mut(&mut self, id: &SessionId) -> Option<&mut LoadedSession> {
        self.loaded.get_mut(id)
    }

    /// Returns the state of a session, if it is loaded.
    pub fn session(&self, id: &SessionId) -> Option<&Session> {
        self.get(id).map(LoadedSession::session)
    }

    pub fn all(&self) -> impl Iterator<Item = &LoadedSession> {
        self.loaded.values()
    }

    pub fn ids_where(&self, is_wanted: impl Fn(&LoadedSession) -> bool) -> Vec<SessionId> {
        self.all().filter(|loaded| is_wanted(loaded)).map(|loaded| loaded.id().clone()).collect()
    }

    pub fn take_commits(&mut self) -> Vec<Committed> {
        std::mem::take(&mut self.commits)
    }

    /// Asks for the session's clients and jobs to be brought up to date.
    pub fn mark_changed(&mut self, id: &SessionId) {
        self.changed.insert(id.clone());
    }

    pub fn take_changed(&mut self) -> Option<SessionId> {
        self.changed.pop_first()
    }

    pub fn journal(&self) -> &Journal {
        &self.journal
    }

    /// Returns the answer that a request had when it was first sent, if this is a repeat.
    pub fn first_answer(&self, receipt: Option<&str>) -> Option<Answer> {
        self.journal.receipt(receipt?).map_err(|error| self.unreadable(error)).transpose()
    }

    /// Compresses one batch of old events, and says whether more are left.
    pub fn compress(&mut self, id: &SessionId, through: Sequence) -> Result<bool, Error> {
        self.journal.compress(id, through)
    }

    /// Fails if the store's files are no longer this service's.
    pub fn check_store(&mut self) -> Result<(), Refusal> {
        self.guard.check()
    }

    pub fn has_lost_the_store(&self) -> bool {
        self.guard.has_failed()
    }

    pub fn unreadable(&self, error: Error) -> Refusal {
        past::unreadable(self.journal.path(), error)
    }
}

/// Indexing is for a session that is known to be loaded.
impl Index<&SessionId> for Sessions {
    type Output = LoadedSession;

    fn index(&self, id: &SessionId) -> &LoadedSession {
        &self.loaded[id]
    }
}
