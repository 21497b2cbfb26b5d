//! Whose environment, and so whose keys, each unfinished turn uses.

use std::collections::BTreeMap;
use std::sync::Arc;

use sidekeep_domain::Environment;
use sidekeep_engine::Session;
use sidekeep_protocol::{SessionId, TurnId};

use super::Sessions;
use super::redacted::Redacted;
use crate::writer::context::Context;

#[derive(Clone, Default)]
pub struct Environments {
    prompted: BTreeMap<TurnId, Arc<Environment>>,
    /// This one serves the turns that were prompted before this service started.
    inherited: Arc<Environment>,
    /// This holds only for the secrets of these environments.
    pub redacted: Redacted,
}

impl Environments {
    pub fn of(&self, turn: Option<&TurnId>) -> &Arc<Environment> {
        turn.and_then(|turn| self.prompted.get(turn)).unwrap_or(&self.inherited)
    }

    pub fn all(&self) -> impl Iterator<Item = &Arc<Environment>> {
        self.prompted.values().chain([&self.inherited])
    }

    /// Most often one client has lent them all, and nothing was inherited.
    pub fn distinct(&self) -> Vec<&Environment> {
        let mut distinct: Vec<_> = self.all().collect();
        distinct.dedup_by(|later, earlier| Arc::ptr_eq(later, earlier) || later.iter().next().is_none());
        distinct.into_iter().map(Arc::as_ref).collect()
    }

    pub fn assign(&mut self, turn: TurnId, environment: &Arc<Environment>) {
        self.redacted = Redacted::default();
        self.prompted.insert(turn, environment.clone());
    }

    pub fn inherit(&mut self, environment: &Arc<Environment>) {
        self.redacted = Redacted::default();
        self.inherited = environment.clone();
    }

    /// Keys stay in memory no longer than they are needed.
    pub fn keep_for(&mut self, session: &Session) {
        self.prompted.retain(|turn, _| session.unfinished_turns().any(|unfinished| unfinished == turn));
        if session.open_turn().is_none() {
            self.inherit(&Arc::default());
        }
    }
}

impl Sessions {
    /// A child works with the environment of whoever asked for its root's turn.
    pub fn environment(&self, id: &SessionId) -> &Arc<Environment> {
        let loaded = &self.loaded[id];
        self.loaded.get(loaded.session.root()).unwrap_or(loaded).open_turn_environment()
    }

    /// A new turn takes the environment of the client that asks for it. So does an open one that cannot
    /// go on with its own.
    pub fn lend_environment(&mut self, id: &SessionId, environment: &Arc<Environment>, context: &Context) {
        let lacks_key = self.lacks_key(id, context);
        let Some(loaded) = self.loaded.get_mut(id) else { return };
        loaded.environments.assign(loaded.session.next_turn(), environment);
        let Some(turn) = loaded.session.open_turn() else { return };

        if loaded.session.is_paused() || lacks_key {
            loaded.environments.assign(turn.clone(), environment);
            loaded.environments.inherit(environment);
        }
    }

    /// Whether the session has an open turn that cannot reach its model with the environment that it has.
    pub fn lacks_key(&self, id: &SessionId, context: &Context) -> bool {
        let Some(loaded) = self.loaded.get(id) else { return false };
        let Some((_, epoch)) = loaded.session.open_turn().and(loaded.session.epoch()) else { return false };
        context.config().model(Some(&epoch.model), loaded.open_turn_environment()).is_err()
    }
}
