//! The number of the last commit, kept beside the database.
//!
//! SQLite takes a damaged log for one that ends early, and an emptied or missing file for a new database. Only something
//! outside them can tell that commits are missing.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rusqlite::Connection;

use crate::{Error, Result};

pub(crate) struct Mark {
    path: PathBuf,
    commits: i64,
}

impl Mark {
    /// Call this before the database is opened: SQLite deletes the log of an empty one, and a writer may be
    /// committing meanwhile.
    pub fn read(database: &Path) -> Result<Self> {
        let path = path(database);
        let commits = commits(database);
        let mark = Self { path, commits };
        match database.metadata() {
            Ok(file) if file.len() > 0 => Ok(mark),
            Err(_) if commits > 0 => Err(mark.loss("is missing")),
            _ => mark.compare(0).map(|()| mark),
        }
    }

    pub fn check(&self, connection: &Connection, format: u32) -> Result<()> {
        let clock = || connection.query_row("SELECT commits FROM clock", [], |row| row.get(0));
        self.compare(if format == 0 { 0 } else { clock()? })
    }

    fn compare(&self, found: i64) -> Result<()> {
        if found >= self.commits {
            return Ok(());
        }
        Err(self.loss(&format!("holds {found} commits")))
    }

    fn loss(&self, state: &str) -> Error {
        Error::Damaged(format!(
            "it {state}, but had {} commits. Its files were left as they are. Restore a backup, or copy them \
             and delete {} to go on with what is left",
            self.commits,
            self.path.display()
        ))
    }
}

/// The number of the last commit, as far as the mark knows. It costs far less than opening the database.
pub fn commits(database: &Path) -> i64 {
    fs::read_to_string(path(database)).unwrap_or_default().trim().parse().unwrap_or(0)
}

/// Opens the mark for the journal's one writer. A scratch journal has none.
pub(crate) fn open(database: &Path) -> Option<File> {
    database.file_name()?;
    File::options().write(true).create(true).truncate(false).open(path(database)).ok()
}

/// Follows a commit that is on disk. It need not get there itself: a mark that lags does no harm.
pub(crate) fn advance(file: &File, commits: u64) {
    file.write_all_at(format!("{commits:20}\n").as_bytes(), 0).ok();
}

fn path(database: &Path) -> PathBuf {
    database.with_extension("mark")
}
