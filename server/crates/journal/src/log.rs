//! Folds SQLite's write-ahead log into the database, on a thread other than the writer's.
//!
//! SQLite would do that inside a commit, and after a long read there can be any amount to fold.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use rusqlite::{Connection, OpenFlags};

use crate::commit::Durability;
use crate::{Error, Journal, Result, file, remnants};

/// Folding begins when so many pages wait for it.
const MANY_PAGES: i64 = 1000;
/// The log starts afresh only if all of it was folded between two commits, so the writer waits for these last ones.
const FEW_PAGES: i64 = 256;
/// A read keeps all that is written during it in the log. Past 1 GiB, nothing more is written until it has ended.
pub(crate) const MOST_PAGES: i64 = 1 << 18;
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
        self.fold_with(connection, afterwards, file::sync)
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

impl Journal {
    /// Whether a slice of a long change would be refused now. The log is then being emptied, if no read is in the way.
    pub fn is_log_long(&mut self) -> bool {
        self.check_log(&Durability::Lazy).is_err()
    }

    /// What can be done later gets only half of the log, which leaves the rest to the sessions' events.
    pub(crate) fn check_log(&mut self, durability: &Durability) -> Result<()> {
        let most = self.most_log_pages / if *durability == Durability::Lazy { 2 } else { 1 };
        if self.log_pages >= most {
            self.fold_if_due();
        }
        if self.log_pages < most {
            return Ok(());
        }
        let has_failed_to_sync = self.log.folding.try_lock().is_some_and(|has_failed| *has_failed);
        Err(if has_failed_to_sync { Error::NotSynced } else { Error::LongRead(self.log_pages >> 8) })
    }

    pub(crate) fn fold_if_due(&mut self) {
        let Ok(Progress { folded, left, .. }) = checkpoint(&self.connection, "NOOP") else { return };
        self.log_pages = folded + left;
        if self.log_pages >= self.most_log_pages / 2 {
            // A log that is only folded stays as long as it was until the next write, which would be refused.
            self.folder.start(&self.log, Afterwards::Empty);
        } else if left >= MANY_PAGES {
            self.folder.start(&self.log, Afterwards::Reuse);
        }
    }
}

impl FoldingThread {
    /// A failure loses nothing, and the next commit tries again.
    fn start(&mut self, log: &Arc<Log>, afterwards: Afterwards) {
        if self.0.as_ref().is_none_or(JoinHandle::is_finished) {
            let log = log.clone();
            let fold = move || drop(log.connect().and_then(|own| log.fold(&own, afterwards)));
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
