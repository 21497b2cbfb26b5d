//! Puts files back, and looks after what undo keeps.

use std::path::PathBuf;
use std::sync::Arc;

use sidekeep_engine::Input;
use sidekeep_protocol::facts::Reverted;
use sidekeep_protocol::{EventId, SessionId, TurnId};
use sidekeep_recorder::Recording;
use tracing::warn;

use super::watching::wait_for_cuts;
use super::{Assignment, Workers};
use crate::desk;
use crate::inbox::Message;

impl Workers {
    pub fn restore(&self, assignment: Assignment, revert: EventId, reverted: Arc<Reverted>) {
        self.on_a_thread(assignment, move |workers, assignment @ Assignment { ticket, root, .. }| {
            let restored = workers.reader.workspace(root).restore(&ticket.session, &revert, &reverted);
            workers.buffers.tell_of_restored(assignment.scene(), &reverted, &restored);
            Input::Restored(restored)
        });
    }

    pub fn close_turn(&self, root: SessionId, turn: TurnId) {
        let reader = self.reader.clone();
        self.runtime.spawn_blocking(move || {
            let closed = reader.versions.close_turn(&root, &turn);
            closed.unwrap_or_else(|error| warn!(%error, "cannot close a turn for undo"));
            reader.index_if_far_behind();
        });
    }

    /// `folder` holds the recordings of one session.
    pub fn await_cuts(&self, folder: PathBuf) {
        let inbox = self.inbox.clone();
        self.runtime.spawn_blocking(move || {
            wait_for_cuts(&folder);
            // These are the commands whose runners were killed.
            Recording::all_in(&folder).iter().for_each(|(_, recording)| _ = recording.recover());
            inbox.send(Message::Recorded(None));
        });
    }

    /// A deletion's answer waits for this, so that the space is free when the client hears.
    pub fn forget(&self, sessions: Vec<SessionId>, then: impl FnOnce() + Send + 'static) {
        let (reader, erasing) = (self.reader.clone(), self.erasing.clone());
        self.runtime.spawn_blocking(move || {
            for session in &sessions {
                let drafts = reader.store().map_or(Ok(()), |store| desk::forget(store, session));
                let freed = reader.versions.forget(session).and(drafts);
                freed.unwrap_or_else(|error| warn!(%session, %error, "cannot free its files"));
            }
            reader.erase_the_deleted_from_search();
            erasing.wait_a_while();
            then();
        });
    }
}
