//! A service ends once its files are deleted or taken over: its commits would be lost, or would race another's.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use sidekeep_host::Store;
use sidekeep_protocol::{ErrorCode, Refusal};
use tracing::warn;

/// A device and an inode. No other file gets these while the service holds this one open.
type FileId = Option<(u64, u64)>;

/// Remembers which files this service opened.
pub struct StoreGuard {
    store: Store,
    journal: FileId,
    lock: FileId,
    has_failed: bool,
}

impl StoreGuard {
    pub fn new(store: Store) -> Self {
        Self { journal: file_id(&store.journal()), lock: file_id(&store.lock()), store, has_failed: false }
    }

    /// A lock that is merely missing does no harm, until another service makes a new one.
    pub fn check(&mut self) -> Result<(), Refusal> {
        let lock = file_id(&self.store.lock());
        let message = if file_id(&self.store.journal()) != self.journal {
            format!("the journal {} was deleted or replaced while in use", self.store.journal().display())
        } else if lock.is_some() && lock != self.lock {
            "the service's lock was deleted, and another service has taken over".to_owned()
        } else {
            return Ok(());
        };
        warn!("{message}");
        self.has_failed = true;
        Err(Refusal::new(ErrorCode::ServiceUnavailable, message))
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed
    }
}

fn file_id(path: &Path) -> FileId {
    path.metadata().ok().map(|file| (file.dev(), file.ino()))
}
