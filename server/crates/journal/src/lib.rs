//! The SQLite journal: events, and the few things that are committed with them. Internal.
//!
//! It stores payloads as they are given, and decides nothing. One process writes; any may read.

mod batch;
mod commit;
mod copy;
mod delete;
mod erase;
mod error;
mod format;
mod inputs;
mod mark;
mod migrate;
mod pack;
mod pieces;
mod place;
mod query;
mod read;
mod retention;
mod row;
mod scan;
mod search;
mod snapshots;
mod spans;
mod sparse;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use batch::Batch;
pub use commit::{Commit, Receipt};
pub use copy::Source;
pub use erase::Eraser;
pub use error::{Error, Result};
pub use format::FORMAT;
pub use inputs::Inputs;
pub use mark::commits;
use rusqlite::Connection;
pub use scan::Order;
pub use search::{Found, SearchIndex, Searchable};
pub use snapshots::{Snapshot, StoredSnapshot};

pub struct Journal {
    connection: Connection,
    path: PathBuf,
    /// Whether a write waits for the disk.
    syncs: bool,
    mark: Option<File>,
    is_frozen: bool,
    turn: Arc<erase::Turn>,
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
        // Room for every statement in this crate.
        connection.set_prepared_statement_cache_capacity(64);
        Self {
            connection,
            path: path.to_owned(),
            syncs: true,
            mark: None,
            is_frozen: false,
            turn: Arc::default(),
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
