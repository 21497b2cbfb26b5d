//! Keeps other sessions from a file between the last look at it and its replacement.

use std::fs::{File, Metadata, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// Sidekeep holds a folder's lock only for a moment, so one that is held this long is another program's.
const PATIENCE: Duration = Duration::from_secs(1);

/// Each file is given one of these by its inode, so it gets the same one under all its names.
static LOCKS: [Mutex<()>; 64] = [const { Mutex::new(()) }; 64];

pub struct Claim {
    /// This lock keeps out the services of other workspaces, where the file system has such locks.
    _folder: Option<File>,
    _in_this_process: MutexGuard<'static, ()>,
}

impl Claim {
    pub fn of(folder: &Path, file: &Metadata) -> Self {
        let lock = &LOCKS[(file.ino() % LOCKS.len() as u64) as usize];
        let guard = lock.lock().unwrap_or_else(PoisonError::into_inner);
        Self { _folder: lock_folder(folder), _in_this_process: guard }
    }
}

fn lock_folder(folder: &Path) -> Option<File> {
    let folder = File::open(folder).ok()?;
    let deadline = Instant::now() + PATIENCE;
    while matches!(folder.try_lock(), Err(TryLockError::WouldBlock)) && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(1));
    }
    Some(folder)
}
