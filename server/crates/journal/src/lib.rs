//! The SQLite journal: events, and the few things that are committed with them. Internal.
//!
//! It stores payloads as they are given, and decides nothing. One process writes; any may read.

mod commit;
mod error;
mod format;
mod read;

use std::path::{Path, PathBuf};

pub use commit::{Commit, Receipt};
pub use error::{Error, Result};
pub use format::FORMAT;
use rusqlite::Connection;

pub struct Journal {
    connection: Connection,
    path: PathBuf,
    /// Whether a write waits for the disk.
    syncs: bool,
}

impl Journal {
    /// Opens the journal for its one writer, and creates it if there is none.
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self { connection: format::open_for_writing(path)?, path: path.to_owned(), syncs: true })
    }

    /// Opens it for reading, beside a writer or without one. A journal that does not exist is empty.
    pub fn open_for_reading(path: Option<&Path>) -> Result<Self> {
        let connection = match path.filter(|path| path.exists()) {
            Some(path) => format::open_for_reading(path)?,
            None => format::empty()?,
        };
        Ok(Self { connection, path: path.map(Path::to_owned).unwrap_or_default(), syncs: true })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

#[cfg(test)]
mod tests;
