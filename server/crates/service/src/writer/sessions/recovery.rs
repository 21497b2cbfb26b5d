//! Records that a service stopped under a turn, and that the next one took it up.

use std::sync::Arc;
use std::time::{Duration, Instant};

use sidekeep_domain::Environment;
use sidekeep_engine::Input;
use sidekeep_protocol::methods::Interrupt;
use sidekeep_protocol::{Refusal, SessionId, Status};
use tracing::warn;

use super::{LoadedSession, Sessions};
use crate::writer::context::Context;

/// After a crash all fronts come back at once, and the first need not be the one that has the key.
const WAIT_FOR_A_KEY: Duration = Duration::from_secs(1);

impl Sessions {
    /// Records an orderly stop in each session that this service has taken up.
    pub fn suspend_all(&mut self, context: &mut Context) {
        for id in self.ids_where(|loaded| !loaded.needs_recovery) {
            // If this fails, the next start takes the stop for a crash, which loses nothing either.
            self.decide(&id, &Input::Suspend, None, context).ok();
        }
    }

    /// Loads each session that has an open turn, and lets its root wait for a key.
    pub fn load_open_turns(&mut self) {
        let sessions = self.journal.sessions().inspect_err(|error| warn!(%error, "cannot list sessions"));
        let open =
            sessions.into_iter().flatten().filter(|s| matches!(s.status, Status::Running | Status::Waiting));
        for id in open.map(|summary| summary.session_id) {
            let due = self.clock.instant() + WAIT_FOR_A_KEY;
            let root = self.load(&id).map(|loaded| loaded.session.root().clone());
            match root.and_then(|root| self.load(&root)) {
                Ok(root) => root.recover_at = Some(due),
                Err(refusal) => warn!(session = %id, %refusal, "cannot take up its turn"),
            }
        }
    }

    /// Gives an environment to the roots that wait for a key, and returns them.
    pub fn offer_to_waiting_roots(&mut self, environment: &Arc<Environment>) -> Vec<SessionId> {
        for root in self.loaded.values_mut().filter(|loaded| loaded.recover_at.is_some()) {
            root.environments.inherit(environment);
        }
        self.ids_where(|loaded| loaded.recover_at.is_some())
    }

    /// Spares the turn a request that would only be cut off. The interrupt itself follows, and reports any
    /// refusal.
    pub fn interrupt_before_recovery(&mut self, interrupt: Interrupt, context: &mut Context) {
        let Interrupt { session_id: id, turn_id } = interrupt;
        let Some(loaded) = self.loaded.get(&id).filter(|loaded| loaded.needs_recovery) else { return };
        let left_open = loaded.session.open_turn().cloned();
        self.decide(&id, &Input::Interrupt { turn: turn_id }, None, context).ok();
        if let Some(loaded) = self.loaded.get_mut(&id) {
            // A queued turn may have begun, and no service has died under that.
            loaded.needs_recovery = loaded.session.open_turn() == left_open.as_ref();
        }
    }

    /// Takes up a session, if an earlier service left it at work.
    pub fn recover(&mut self, id: &SessionId, context: &mut Context) -> Result<(), Refusal> {
        if self.load(id)?.needs_recovery {
            self.decide(id, &Input::Recover, None, context)?;
            self.load(id)?.needs_recovery = false;
        }
        Ok(())
    }
}

impl LoadedSession {
    pub fn needs_recovery(&self) -> bool {
        self.needs_recovery
    }

    /// When a root's recovery will stop waiting for a front that has its model's key.
    pub fn recover_at(&self) -> Option<Instant> {
        self.recover_at
    }

    /// The same, unless its recovery has begun.
    pub fn recovery_timer(&self) -> Option<Instant> {
        self.recover_at.filter(|_| !self.is_recovering)
    }

    /// Says whether it had not begun yet.
    pub fn begin_recovery(&mut self) -> bool {
        !std::mem::replace(&mut self.is_recovering, true)
    }

    pub fn stop_waiting_for_a_key(&mut self) {
        self.is_recovering = false;
        self.recover_at = None;
    }
}
