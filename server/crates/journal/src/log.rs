//! Folds SQLite's write-ahead log into the database, on a thread other than the writer's.
//!
//! SQLite would do that inside a commit, and after a long read there can be any amount to fold.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use rusqlite::{Connection, OpenFlags, ffi};

use crate::{Error, Result, remnants};

/// Folding begins when so many pages wait for it.
const MANY_PAGES: i64 = 1000;
/// The log starts afresh only if all of it was folded between two commits, so the writer waits for these last ones.
const FEW_PAGES: i64 = 256;
/// How long the writer may wait for short reads to end, when the log is to be emptied.
const READERS: Duration = Duration::from_millis(5);

pub(crate) struct Log {
    path: PathBuf,
    writing: Mutex<()>,
    /// It is held throughout a fold, and says whether a sync of the database has ever failed.
    folding: Mutex<bool>,
}

/// The thread that folds, while there is one.
#[derive(Default)]
pub(crate) struct FoldingThread(Option<JoinHandle<()>>);

/// What becomes of the log's file.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Afterwards {
    Reuse,
    Empty,
}

struct Progress {
    is_held_up: bool,
    folded: i64,
    left: i64,
}

impl Log {
    pub fn of(database: &Path) -> Self {
        Self { path: database.to_owned(), writing: Mutex::default(), folding: Mutex::default() }
    }

    /// No transaction of the writer's is open while anybody else holds this.
    pub fn take_turn(&self) -> MutexGuard<'_, ()> {
        self.writing.lock()
    }

    pub fn connect(&self) -> Result<Connection> {
        let connection = remnants::open(&self.path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        connection.busy_timeout(READERS)?;
        Ok(connection)
    }

    /// Says whether it has succeeded. If it has not, a long read was in the way.
    pub fn fold(&self, connection: &Connection, afterwards: Afterwards) -> Result<bool> {
        self.fold_with(connection, afterwards, sync_database)
    }

    /// `sync` says whether the database's file has reached the disk.
    pub fn fold_with(
        &self,
        connection: &Connection,
        afterwards: Afterwards,
        sync: fn(&Connection) -> bool,
    ) -> Result<bool> {
        let mut has_failed_to_sync = self.folding.lock();
        let mut folded = None;
        if *has_failed_to_sync {
            return Err(Error::NotSynced);
        }
        loop {
            let progress = checkpoint(connection, "PASSIVE")?;
            if progress.is_held_up || folded.replace(progress.folded) == Some(progress.folded) {
                return Ok(false);
            }
            // SQLite would leave this to the last step.
            if !sync(connection) {
                // The system reports lost writes only once, and SQLite counts these pages as folded. A later fold
                // would succeed, and give up the only good copy. The next service folds the whole log again.
                *has_failed_to_sync = true;
                self.keep_past_the_end()?;
                return Err(Error::NotSynced);
            }
            let _turn = self.take_turn();
            let left = checkpoint(connection, "NOOP")?.left;
            if left <= FEW_PAGES {
                let mode = if afterwards == Afterwards::Empty { "TRUNCATE" } else { "PASSIVE" };
                return Ok(!checkpoint(connection, mode)?.is_held_up);
            }
        }
    }

    /// The last connection to close folds the log and removes it, so this one is never closed.
    fn keep_past_the_end(&self) -> Result<()> {
        let connection = self.connect()?;
        connection.pragma_query(None, "user_version", |_| Ok(()))?;
        std::mem::forget(connection);
        Ok(())
    }
}

impl FoldingThread {
    /// A failure loses nothing, and the next commit tries again.
    pub fn start_if_due(&mut self, log: &Arc<Log>, writers: &Connection) {
        if self.0.as_ref().is_none_or(JoinHandle::is_finished)
            && checkpoint(writers, "NOOP").is_ok_and(|progress| progress.left >= MANY_PAGES)
        {
            let log = log.clone();
            let fold = move || drop(log.connect().and_then(|own| log.fold(&own, Afterwards::Reuse)));
            self.0 = thread::Builder::new().name("log".into()).spawn(fold).ok();
        }
    }
}

impl Drop for FoldingThread {
    fn drop(&mut self) {
        self.0.take().map(JoinHandle::join);
    }
}

fn checkpoint(connection: &Connection, mode: &str) -> Result<Progress> {
    let mut pragma = connection.prepare_cached(&format!("PRAGMA wal_checkpoint({mode})"))?;
    let (is_held_up, pages, folded): (bool, i64, i64) = pragma.query_row([], |row| row.try_into())?;
    Ok(Progress { is_held_up, folded, left: pages - folded })
}

/// Waits until what was written to the database's file is on disk. Opening that file again would not do, since to
/// close it would drop all of SQLite's locks.
#[allow(unsafe_code, reason = "SQLite gives its file only through the C interface")]
fn sync_database(connection: &Connection) -> bool {
    let mut file = std::ptr::null_mut::<ffi::sqlite3_file>();
    // SAFETY: this request stores one pointer, to a file that lives as long as the connection.
    unsafe {
        let request = ffi::SQLITE_FCNTL_FILE_POINTER;
        ffi::sqlite3_file_control(connection.handle(), c"main".as_ptr(), request, (&raw mut file).cast());
        let sync = file.as_ref().and_then(|file| file.pMethods.as_ref()?.xSync);
        sync.is_none_or(|sync| sync(file, ffi::SQLITE_SYNC_NORMAL) == ffi::SQLITE_OK)
    }
}
