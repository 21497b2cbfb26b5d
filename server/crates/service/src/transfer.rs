//! Carries sessions between the journal and a file.

use std::path::Path;

use sidekeep_engine::Session;
use sidekeep_host::Store;
use sidekeep_journal::Journal;
use sidekeep_protocol::methods::{ExportSession, Exported};
use sidekeep_protocol::{ErrorCode, Refusal, SessionId};
use sidekeep_undo::Versions;

/// A file's sessions, checked and ready to be copied into the workspace's journal.
pub struct Staged {
    pub journal: Journal,
    /// The root comes first.
    pub sessions: Vec<Session>,
}

pub fn export(_journal: &Journal, _versions: &Versions, _request: &ExportSession) -> Result<Exported, Refusal> {
    Err(Refusal::new(ErrorCode::ExportFailed, "this build cannot export"))
}

/// Reads and checks a file into a scratch journal. A session whose id `is_taken` gets a new one.
pub fn stage(
    _path: &Path,
    _store: &Store,
    _versions: &Versions,
    _is_taken: &dyn Fn(&SessionId) -> bool,
) -> Result<Staged, Refusal> {
    Err(Refusal::new(ErrorCode::ImportInvalid, "this build cannot import"))
}
