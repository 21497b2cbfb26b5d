//! Frees the file versions of a fork or an import that never became a session.
//!
//! Those are stored before the journal has the session. So its id is noted in a folder first, where the next service
//! finds it after a crash.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

use sidekeep_files::durable;
use sidekeep_journal::Error;
use sidekeep_protocol::SessionId;
use tracing::warn;

use crate::reader::Reader;

impl Reader {
    /// Call this before any version is kept for a session that the journal lacks, and [`Reader::settle_copy`] in the end.
    pub fn note_copy(&self, id: &SessionId) -> io::Result<()> {
        // A repeated import has the same ids, so what its first try left must be gone before it keeps anything.
        self.settle_earlier_copies();
        let note = self.notes_of_copies().join(&id.0);
        if !note.exists() {
            durable::create_folder(&self.notes_of_copies(), 0o700)?;
            File::create(&note)?;
            durable::sync_name(&note)?;
        }
        Ok(())
    }

    /// Frees its versions unless the journal has it by now. After a failure, the next service tries again.
    pub fn settle_copy(&self, id: &SessionId) {
        let note = self.notes_of_copies().join(&id.0);
        let settle = || -> Result<(), Box<dyn std::error::Error>> {
            let exists = self.read(|journal| match journal.last_sequence(id) {
                Err(Error::NoSession(_)) => Ok(false),
                found => found.map(|_| true),
            });
            if !exists.map_err(|refusal| refusal.message)? {
                self.versions.forget(id)?;
            }
            Ok(fs::remove_file(&note)?)
        };
        if note.exists() {
            settle().unwrap_or_else(|error| warn!(session = %id, %error, "cannot free its files"));
        }
    }

    pub fn has_unsettled_copies(&self) -> bool {
        !self.noted_copies().is_empty()
    }

    /// Settles those of earlier services. Only the first call does anything, and the others wait for it.
    pub fn settle_earlier_copies(&self) {
        self.earlier_copies.call_once(|| self.noted_copies().iter().for_each(|id| self.settle_copy(id)));
    }

    fn noted_copies(&self) -> Vec<SessionId> {
        let notes = fs::read_dir(self.notes_of_copies()).into_iter().flatten().flatten();
        notes.filter_map(|note| note.file_name().into_string().ok()).map(SessionId).collect()
    }

    fn notes_of_copies(&self) -> PathBuf {
        self.versions.folder().with_file_name("copying")
    }
}
