//! What can go wrong with a journal. The caller adds its path.

use std::fmt::Display;
use std::path::PathBuf;

use rusqlite::{ErrorCode, ffi};
use sidekeep_protocol::{Sequence, SessionId};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Sqlite(rusqlite::Error),
    #[error("its disk is full; make room there")]
    Full,
    #[error("{0}; check that its folder is there and can be written")]
    Inaccessible(rusqlite::Error),
    /// The damage is in SQLite's own structures, and not just in one session's rows.
    #[error("it is damaged ({0}); `sidekeep doctor` says what to do")]
    Corrupt(String),
    #[error("it has format {0}, from a newer Sidekeep, and was left untouched; upgrade Sidekeep to open it")]
    Newer(u32),
    #[error("it has the older format {0}; `sidekeep server start` backs it up and upgrades it")]
    Older(u32),
    #[error("it needs an upgrade, but was left as it is, since the backup {} failed: {cause}", path.display())]
    NoBackup { path: PathBuf, cause: String },
    #[error("its path is longer than the {0} bytes that SQLite can open; set SIDEKEEP_HOME to a shorter one")]
    LongPath(usize),
    #[error("it is damaged: {0}")]
    Damaged(String),
    #[error("an earlier release wrote it, and it could not be written anew; the next service tries again")]
    NotRewritten,
    #[error("its disk has failed to store it, so its log is kept whole for the next service")]
    NotSynced,
    #[error("the disk of the temporary folder has failed to store a copy of it")]
    ScratchNotSynced,
    #[error(
        "a read has lasted so long that its log holds {0} MiB; end any other program that reads it, and try again"
    )]
    LongRead(i64),
    #[error("it has no session {0}")]
    NoSession(SessionId),
    #[error("event {given} of session {session} cannot follow event {last}")]
    OutOfOrder { session: SessionId, last: Sequence, given: Sequence },
    #[error("its events cannot be compressed: {0}")]
    Compression(std::io::Error),
}

impl Error {
    pub fn unreadable(session: &SessionId, sequence: Sequence, cause: impl Display) -> Self {
        Self::Damaged(format!("event {sequence} of session {session} cannot be read ({cause})"))
    }

    pub(crate) fn missing(session: &SessionId, sequence: Sequence) -> Self {
        Self::Damaged(format!("event {sequence} of session {session} is missing"))
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error().map(|failure| (failure.code, failure.extended_code.get())) {
            // Where the log's index cannot grow, SQLite only says "disk I/O error".
            Some((ErrorCode::DiskFull, _) | (_, ffi::SQLITE_IOERR_SHMSIZE)) => Self::Full,
            Some((ErrorCode::CannotOpen | ErrorCode::ReadOnly, _)) => Self::Inaccessible(error),
            Some((ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase, _)) => {
                Self::Corrupt(error.to_string())
            }
            _ => Self::Sqlite(error),
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}
