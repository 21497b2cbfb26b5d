//! A service ends once its files are deleted or taken over: its commits would be lost, or would race another's.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use sidekeep_host::Store;
use sidekeep_protocol::{ErrorCode, Refusal};
use tracing::warn;

use super::Writer;

/// A device and an inode. No other file gets these while the service holds this one open.
type FileId = Option<(u64, u64)>;

/// The files that this service opened.
pub struct Tenure {
    journal: FileId,
    lock: FileId,
}

impl Tenure {
    pub fn of(store: &Store) -> Self {
        let id = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
        Self { journal: id(&store.journal()), lock: id(&store.lock()) }
    }
}

impl Writer {
    /// A lock that is merely missing does no harm, until another service makes a new one.
    pub(super) fn check_tenure(&mut self) -> Result<(), Refusal> {
        let now = Tenure::of(&self.store);
        let message = if now.journal != self.tenure.journal {
            format!("the journal {} was deleted or replaced while in use", self.store.journal().display())
        } else if now.lock.is_some() && now.lock != self.tenure.lock {
            "the service's lock was deleted, and another service has taken over".to_owned()
        } else {
            return Ok(());
        };
        warn!("{message}");
        self.exiting = true;
        Err(Refusal::new(ErrorCode::ServiceUnavailable, message))
    }
}
