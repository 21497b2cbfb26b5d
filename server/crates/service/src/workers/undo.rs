//! Notes what commands did to files, and puts files back.

use std::sync::Arc;

use sidekeep_engine::{Input, Watch};
use sidekeep_protocol::facts::{FileDelta, FilesChanged};
use sidekeep_protocol::{SessionId, TurnId};
use tracing::warn;

use super::{Assignment, Workers};

impl Workers {
    pub fn survey(&self, assignment: Assignment, turn: TurnId, watch: Watch) {
        self.on_a_thread(assignment, move |workers, Assignment { ticket, root, .. }| {
            let survey = workers.reader.versions.survey(&ticket.session, &turn, root, &watch.edited());
            let mut files = watch.attribute(&survey.files);
            files.retain(|change| !workers.buffers.is_a_save(&change.delta));
            Input::Surveyed(FilesChanged { files, incomplete: survey.incomplete })
        });
    }

    pub fn restore(&self, assignment: Assignment, files: Arc<[FileDelta]>) {
        self.on_a_thread(assignment, move |workers, assignment @ Assignment { ticket, root, .. }| {
            let restored = workers.reader.versions.restore(&ticket.session, root, &files);
            workers.buffers.tell_of_restored(assignment.scene(), &files, &restored);
            Input::Restored(restored)
        });
    }

    pub fn drop_baseline(&self, session: SessionId, turn: TurnId) {
        let versions = self.reader.versions.clone();
        self.runtime.spawn_blocking(move || versions.drop_baseline(&session, &turn));
    }

    /// Its answer waits for this, so that the space is free when the client hears.
    pub fn forget(&self, sessions: Vec<SessionId>, then: impl FnOnce() + Send + 'static) {
        let versions = self.reader.versions.clone();
        self.runtime.spawn_blocking(move || {
            for session in &sessions {
                versions
                    .forget(session)
                    .unwrap_or_else(|error| warn!(%session, %error, "cannot free its files"));
            }
            then();
        });
    }
}
