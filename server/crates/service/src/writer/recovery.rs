//! Takes up the turns that the last service left open.

use std::sync::Arc;
use std::time::{Duration, Instant};

use sidekeep_domain::Environment;
use sidekeep_engine::Input;
use sidekeep_protocol::methods::Interrupt;
use sidekeep_protocol::{SessionId, Status};
use tracing::warn;

use super::Writer;
use super::live::Live;

/// After a crash all fronts come back at once, and the first need not be the one that has the key.
const WAIT_FOR_A_KEY: Duration = Duration::from_secs(1);

impl Writer {
    /// For each environment that a front brings.
    pub(super) fn wake(&mut self, environment: &Arc<Environment>, interrupts: Vec<Interrupt>) {
        if !self.reader.is_awake() {
            self.reader.wake();
            self.load_open_sessions();
            self.sweep_spool();
            self.adopt_commands();
        }
        let waiting = self.sessions.iter_mut().filter(|(_, live)| live.recover_at.is_some());
        let offer = |(id, live): (&SessionId, &mut Live)| {
            live.environments.inherit(environment);
            id.clone()
        };
        let roots: Vec<_> = waiting.map(offer).collect();
        interrupts.into_iter().for_each(|interrupt| self.end_before_recovery(interrupt));
        for root in roots {
            if !self.lacks_key(&root) {
                self.recover_tree(&root);
            }
        }
    }

    /// Spares the turn a request that would only be cut off. The interrupt itself follows, and reports any
    /// refusal.
    fn end_before_recovery(&mut self, Interrupt { session_id: id, turn_id }: Interrupt) {
        let Some(live) = self.sessions.get(&id).filter(|live| live.needs_recovery) else { return };
        let left_open = live.session.open_turn().cloned();
        self.decide(&id, &Input::Interrupt { turn: turn_id }, None).ok();
        if let Some(live) = self.sessions.get_mut(&id) {
            // A queued turn may have begun, and no service has died under that.
            live.needs_recovery = live.session.open_turn() == left_open.as_ref();
        }
    }

    /// The root comes first, since its children are held if it pauses.
    pub(super) fn recover_tree(&mut self, root: &SessionId) {
        self.sessions.get_mut(root).into_iter().for_each(|live| live.recover_at = None);
        self.commit_pending(root);
        if let Err(refusal) = self.sweep(root) {
            warn!(session = %root, %refusal, "cannot sweep its tree");
        }
        let children = self.sessions.iter().filter(|(id, live)| *id != root && live.session.root() == root);
        for child in children.map(|(id, _)| id.clone()).collect::<Vec<_>>() {
            self.commit_pending(&child);
        }
    }

    pub(super) fn lacks_key(&self, id: &SessionId) -> bool {
        self.sessions.get(id).is_some_and(|live| {
            let model =
                live.session.open_turn().and(live.session.epoch()).map(|(_, epoch)| epoch.model.as_str());
            model.is_some() && self.settings.config.model(model, live.open_turn_environment()).is_err()
        })
    }

    fn load_open_sessions(&mut self) {
        let sessions = self.journal.sessions().inspect_err(|error| warn!(%error, "cannot list sessions"));
        let open =
            sessions.into_iter().flatten().filter(|s| matches!(s.status, Status::Running | Status::Waiting));
        for id in open.map(|summary| summary.session_id) {
            let root = self.live(&id).map(|live| live.session.root().clone());
            match root.and_then(|root| self.live(&root)) {
                Ok(root) => root.recover_at = Some(Instant::now() + WAIT_FOR_A_KEY),
                Err(refusal) => warn!(session = %id, %refusal, "cannot take up its turn"),
            }
        }
    }
}
