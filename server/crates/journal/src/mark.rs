//! The number of the last commit, kept beside the database.
//!
//! SQLite takes a damaged log for one that ends early, and an emptied file for a new database. Only something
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
    /// Comes before the database is opened: SQLite deletes the log of an empty one, and a writer may be
    /// committing meanwhile.
    pub fn read(database: &Path) -> Result<Self> {
        let (path, size) = (path(database), database.metadata().ok().map(|metadata| metadata.len()));
        let text = size.and_then(|_| fs::read_to_string(&path).ok()).unwrap_or_default();
        let mark = Self { path, commits: text.trim().parse().unwrap_or(0) };
        if size == Some(0) { mark.compare(0).map(|()| mark) } else { Ok(mark) }
    }

    pub fn check(&self, connection: &Connection, format: u32) -> Result<()> {
        let clock = || connection.query_row("SELECT commits FROM clock", [], |row| row.get(0));
        self.compare(if format == 0 { 0 } else { clock()? })
    }

    fn compare(&self, found: i64) -> Result<()> {
        if found >= self.commits {
            return Ok(());
        }
        Err(Error::Damaged(format!(
            "it holds {found} commits, but had {}. Its files were left as they are. Restore a backup, or copy them \
             and delete {} to go on with what is left",
            self.commits,
            self.path.display()
        )))
    }
}

/// For the one writer. A scratch journal has none.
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
