//! Starts subsessions for clients, and watches for those that have fallen silent.

use std::time::{Duration, Instant};

use sidekeep_engine::{Chore, Input, SpawnRequest};
use sidekeep_protocol::methods::{Grant, Spawn, Succeed};
use sidekeep_protocol::{Refusal, SessionId};

use super::{LoadedSession, Sessions};
use crate::reader::as_node;
use crate::writer::context::Context;

impl Sessions {
    /// Returns the input for a spawn, with the root that is to decide it.
    pub fn spawn_input(
        &mut self,
        spawn: Spawn,
        context: &mut Context,
    ) -> Result<(SessionId, Input), Refusal> {
        let root = self.sweep_tree(&spawn.session_id, context)?;
        let request = SpawnRequest::Brief(spawn.brief);
        Ok((root, Input::Spawn { parent: Some(spawn.session_id), request, grant: Vec::new() }))
    }

    pub fn succeed_input(
        &mut self,
        succeed: Succeed,
        context: &mut Context,
    ) -> Result<(SessionId, Input), Refusal> {
        let Succeed { node_id, patch, grant } = succeed;
        let root = self.sweep_tree(&node_id, context).map_err(|refusal| as_node(&node_id, refusal))?;
        let request = SpawnRequest::Successor { of: node_id, patch: patch.unwrap_or_default() };
        let grant = grant.map(Grant::into_rules).unwrap_or_default();
        Ok((root, Input::Spawn { parent: None, request, grant }))
    }

    /// Fails the silent nodes in the tree of `id`, and returns its root.
    pub fn sweep_tree(&mut self, id: &SessionId, context: &mut Context) -> Result<SessionId, Refusal> {
        let root = self.load(id)?.session.root().clone();
        let tree = self.load(&root)?.session.tree().clone();
        let is_silent = |id: &SessionId| {
            self.loaded.get(id).and_then(|loaded| loaded.patience_left(context)) == Some(Duration::ZERO)
        };
        let silent: Vec<_> = tree.running().map(|node| node.id().clone()).filter(is_silent).collect();
        if !silent.is_empty() {
            self.decide(&root, &Input::Sweep(silent), None, context)?;
        }
        Ok(root)
    }

    /// Only a sweep after a crash needs the event, so a failure to write it holds nothing up.
    pub fn mark_silent(&mut self, id: &SessionId) {
        self.record(id, Chore::Silent, None).ok();
        self.loaded.get_mut(id).into_iter().for_each(|loaded| loaded.heard_at = None);
    }
}

impl LoadedSession {
    pub fn note_sign_of_life(&mut self, now: Instant) {
        self.heard_at = Some(now);
    }

    /// The time until a child is to be marked silent. It is `None` for one that has been.
    pub fn time_to_silence(&self, context: &Context) -> Option<Duration> {
        self.heard_at.and(self.patience_left(context))
    }

    fn patience_left(&self, context: &Context) -> Option<Duration> {
        let timeout = context.config().settings.subsessions.retire_timeout;
        let left =
            self.heard_at.map_or(Duration::ZERO, |heard| timeout.saturating_sub(context.clock.since(heard)));
        (self.session.can_fall_silent() && self.stall_notice().is_none()).then_some(left)
    }
}
