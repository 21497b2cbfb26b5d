//! What can go wrong with a journal. The caller adds its path.

use sidekeep_protocol::SessionId;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Sqlite(#[from] rusqlite::Error),
    #[error("it has format {0}, from a newer Sidekeep, and was left untouched; upgrade Sidekeep to open it")]
    Newer(u32),
    #[error("its path is longer than the {0} bytes that SQLite can open; set SIDEKEEP_HOME to a shorter one")]
    LongPath(usize),
    #[error("it is damaged: {0}")]
    Damaged(String),
    #[error("it has no session {0}")]
    NoSession(SessionId),
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}
