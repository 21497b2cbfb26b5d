//! Takes up what the last service left open.

use std::fs;
use std::sync::Arc;

use sidekeep_domain::Environment;
use sidekeep_protocol::methods::Interrupt;
use sidekeep_protocol::{Sequence, SessionId};
use tracing::warn;

use super::Writer;
use super::context::Context;
use super::inherited::record_inherited_changes;
use super::sessions::{LoadedSession, Sessions};
use crate::executor::Errand;

impl Writer {
    /// This is called with each environment that a front brings.
    pub(super) fn wake(&mut self, environment: &Arc<Environment>, interrupts: Vec<Interrupt>) {
        let Self { context, sessions, background, hosts, ports, .. } = self;
        if !context.reader.is_awake() {
            context.reader.wake();
            sessions.load_open_turns();
            record_inherited_changes(sessions, context);
            discard_stale_spools(sessions, context);
            background.adopt(environment, sessions, context);
            ports.adopt(sessions, context);
            hosts.collect(sessions, context);
        }
        let roots = sessions.offer_to_waiting_roots(environment);
        for interrupt in interrupts {
            sessions.interrupt_before_recovery(interrupt, context);
        }
        for root in roots {
            if !self.sessions.lacks_key(&root, &self.context) {
                self.recover_tree(&root);
            }
        }
    }

    /// While its conversations are read, a tree stays as it was while it waited for a key.
    pub(super) fn recover_tree(&mut self, root: &SessionId) {
        if !self.sessions.get_mut(root).is_some_and(LoadedSession::begin_recovery) {
            return;
        }
        let tree = self.sessions.ids_where(|loaded| loaded.session().root() == root);
        let root = root.clone();
        self.with_conversations(&tree, move |writer| writer.take_up_tree(&root));
    }

    /// The root comes first, since its children are held if it pauses.
    fn take_up_tree(&mut self, root: &SessionId) {
        let Some(loaded) = self.sessions.get_mut(root) else { return };
        loaded.stop_waiting_for_a_key();
        self.commit_pending(root);
        if let Err(refusal) = self.sessions.sweep_tree(root, &mut self.context) {
            warn!(session = %root, %refusal, "cannot sweep its tree");
        }
        for child in self.sessions.ids_where(|child| child.id() != root && child.session().root() == root) {
            self.commit_pending(&child);
        }
    }
}

/// A crash can fall between a result's commit and the removal of its spool.
fn discard_stale_spools(sessions: &mut Sessions, context: &Context) {
    for entry in fs::read_dir(context.store.spool()).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let Some((id, call)) = name.to_str().and_then(|name| name.rsplit_once('-')) else { continue };
        let (Ok(call), Ok(loaded)) = (call.parse(), sessions.load(&id.into())) else { continue };
        if loaded.session().started_call() != Some(Sequence(call)) {
            context.executor.run_errand(Errand::Discard(entry.path()));
        }
    }
}
