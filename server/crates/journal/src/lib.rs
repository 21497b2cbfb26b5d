//! The SQLite journal: events, and the few things that are committed with them. Internal.
//!
//! It stores payloads as they are given, and decides nothing. One process writes; any may read.

mod commit;
mod copy;
mod delete;
mod erase;
mod error;
mod file;
mod format;
mod hidden;
mod inputs;
mod log;
mod mark;
mod migrate;
mod pack;
mod pieces;
mod place;
mod query;
mod read;
mod remnants;
mod retention;
mod room;
mod row;
mod scan;
mod scratch;
mod search;
mod snapshots;
mod spans;
mod sparse;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use commit::{Commit, Receipt};
pub use copy::{SessionCopy, Source};
pub use delete::Swept;
pub use erase::Eraser;
pub use error::{Error, Result};
pub use format::FORMAT;
pub use inputs::Inputs;
pub use mark::commits;
use rusqlite::Connection;
pub use scan::Order;
pub use scratch::Batch;
pub use search::{Found, SearchIndex, Searchable};
pub use snapshots::{Snapshot, StoredSnapshot};

/// These are public only for the fuzzer.
pub mod parsers {
    pub use crate::search::words;
}

/// A slice of a long change goes through so many events at most, which takes a few milliseconds.
const SLICE_EVENTS: u64 = pack::BATCH_EVENTS as u64;

pub struct Journal {
    /// This comes first, so that the writer's connection is the last to close and folds what is left.
    folder: log::FoldingThread,
    connection: Connection,
    path: PathBuf,
    /// Whether a write waits for the disk.
    syncs: bool,
    mark: Option<File>,
    is_frozen: bool,
    log: Arc<log::Log>,
    /// The log's length when the writer last looked, and its limit.
    log_pages: i64,
    most_log_pages: i64,
    unfinished: Arc<hidden::Unfinished>,
    slice_events: u64,
}

impl Journal {
    /// Opens the journal for its one writer. It is created if there is none, and migrated if it is older.
    pub fn open(path: &Path) -> Result<Self> {
        let connection = format::open_for_writing(path, migrate::MIGRATIONS)?;
        let journal = Self { mark: mark::open(path), ..Self::new(connection, path) };
        journal.advance_mark(journal.clock()?);
        Ok(journal)
    }

    /// Opens it for reading, beside a writer or without one. A journal that does not exist is empty.
    pub fn open_for_reading(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path else { return Ok(Self::new(format::empty()?, Path::new(""))) };
        match format::open_for_reading(path, format::READABLE) {
            Err(error @ (Error::Full | Error::Inaccessible(_))) => {
                let connection = format::open_frozen(path, format::READABLE).unwrap_or(Err(error))?;
                Ok(Self { is_frozen: true, ..Self::new(connection, path) })
            }
            connection => Ok(Self::new(connection?, path)),
        }
    }

    /// Makes copies and sweeps take shorter slices, so that a short session has many.
    pub fn with_slices_of(self, events: u64) -> Self {
        Self { slice_events: events.clamp(1, SLICE_EVENTS), ..self }
    }

    /// Whether it was opened on a disk that cannot be written, and so will see no later commit.
    pub fn is_frozen(&self) -> bool {
        self.is_frozen
    }

    /// Reads every page of the database, and checks SQLite's structures.
    pub fn check(&self) -> Result<()> {
        let verdict: String = self.connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
        match verdict.lines().last().unwrap_or_default() {
            "ok" => Ok(()),
            fault => Err(Error::Corrupt(fault.to_owned())),
        }
    }

    fn new(connection: Connection, path: &Path) -> Self {
        // The cache has room for every statement in this crate.
        connection.set_prepared_statement_cache_capacity(64);
        Self {
            folder: log::FoldingThread::default(),
            connection,
            path: path.to_owned(),
            syncs: true,
            mark: None,
            is_frozen: false,
            log: Arc::new(log::Log::of(path)),
            log_pages: 0,
            most_log_pages: log::MOST_PAGES,
            unfinished: Arc::default(),
            slice_events: SLICE_EVENTS,
        }
    }

    fn advance_mark(&self, commits: u64) {
        self.mark.iter().for_each(|file| mark::advance(file, commits));
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

#[cfg(test)]
mod tests;
