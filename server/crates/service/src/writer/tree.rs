//! Starts subsessions for clients, and watches for those that have fallen silent.

use std::sync::Arc;
use std::time::Duration;

use sidekeep_domain::Environment;
use sidekeep_engine::{Chore, Input, SpawnRequest};
use sidekeep_protocol::methods::{Grant, Spawn, Succeed};
use sidekeep_protocol::{Refusal, SessionId};

use super::Writer;
use super::live::Live;
use crate::reader::as_node;

impl Writer {
    /// With the root that is to decide it.
    pub(super) fn spawn_input(
        &mut self,
        Spawn { session_id, brief }: Spawn,
    ) -> Result<(SessionId, Input), Refusal> {
        let root = self.sweep(&session_id)?;
        Ok((
            root,
            Input::Spawn { parent: Some(session_id), request: SpawnRequest::Brief(brief), grant: Vec::new() },
        ))
    }

    pub(super) fn succeed_input(
        &mut self,
        Succeed { node_id, patch, grant }: Succeed,
    ) -> Result<(SessionId, Input), Refusal> {
        let root = self.sweep(&node_id).map_err(|refusal| as_node(&node_id, refusal))?;
        let request = SpawnRequest::Successor { of: node_id, patch: patch.unwrap_or_default() };
        Ok((
            root,
            Input::Spawn { parent: None, request, grant: grant.map(Grant::into_rules).unwrap_or_default() },
        ))
    }

    /// Fails the silent nodes in the tree of `id`, and returns its root.
    pub(super) fn sweep(&mut self, id: &SessionId) -> Result<SessionId, Refusal> {
        let root = self.live(id)?.session.root().clone();
        let tree = self.live(&root)?.session.tree().clone();
        let is_silent = |id: &SessionId| {
            self.sessions.get(id).and_then(|live| self.patience_left(live)) == Some(Duration::ZERO)
        };
        let silent: Vec<_> = tree.running().map(|node| node.id().clone()).filter(is_silent).collect();
        if !silent.is_empty() {
            self.decide(&root, &Input::Sweep(silent), None)?;
        }
        Ok(root)
    }

    pub(super) fn time_to_silence(&self, live: &Live) -> Option<Duration> {
        live.heard_at.and(self.patience_left(live))
    }

    /// Only a sweep after a crash needs the event, so a failure to write it holds nothing up.
    pub(super) fn mark_silent(&mut self, id: &SessionId) {
        self.keep_house(id, Chore::Silent, None).ok();
        self.sessions.get_mut(id).into_iter().for_each(|live| live.heard_at = None);
    }

    /// A child works with the environment of whoever asked for its root's turn.
    pub(super) fn environment<'a>(&'a self, live: &'a Live) -> &'a Arc<Environment> {
        self.sessions.get(live.session.root()).unwrap_or(live).open_turn_environment()
    }

    fn patience_left(&self, live: &Live) -> Option<Duration> {
        let timeout = self.settings.config.settings.subsessions.retire_timeout;
        let left = live.heard_at.map_or(Duration::ZERO, |heard| timeout.saturating_sub(heard.elapsed()));
        (live.session.can_fall_silent() && live.stall.is_none()).then_some(left)
    }
}
