//! Erases what swept sessions have left in the log and in backups, on a thread other than the writer's.
//!
//! The database's own file [keeps no remnants](crate::remnants). A file beside the journal lists the sessions that are still
//! to be erased, so that a crash or a full disk only puts the erasing off.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sidekeep_protocol::SessionId;

use crate::delete::delete_from_backup;
use crate::hidden::Unfinished;
use crate::log::{Afterwards, Log};
use crate::migrate::backup_of;
use crate::place::Stream;
use crate::{Error, FORMAT, Journal, Result, remnants};

pub struct Eraser {
    path: PathBuf,
    log: Arc<Log>,
    unfinished: Arc<Unfinished>,
}

impl Journal {
    pub fn eraser(&self) -> Eraser {
        Eraser { path: self.path.clone(), log: self.log.clone(), unfinished: self.unfinished.clone() }
    }

    /// Whether the journal at `path` may still hold text of sessions that were deleted.
    pub fn has_remnants(path: &Path) -> bool {
        list_of(path).exists()
    }

    /// The sessions whose deletion was begun and whose text may be left. A deletion that failed has listed its too.
    pub fn unerased(&self) -> Vec<SessionId> {
        read_list(&self.path)
    }

    pub(crate) fn note_remnants(&self, ids: &[SessionId]) -> io::Result<()> {
        let lines: String = ids.iter().map(|id| format!("{id}\n")).collect();
        File::options().append(true).create(true).open(list_of(&self.path))?.write_all(lines.as_bytes())
    }
}

impl Eraser {
    /// Says whether all is erased. If it is not, a sweep or a long read was in the way, and it is worth another try.
    pub fn erase(&mut self) -> Result<bool> {
        let connection = self.log.connect()?;
        let turn = self.log.take_turn();
        let listed = read_list(&self.path);
        drop(turn);
        if self.unfinished.next_waste(&connection)?.is_some() {
            return Ok(false);
        }
        let is_gone = |id: &&SessionId| matches!(Stream::find(&connection, id), Err(Error::NoSession(_)));
        let ids: Vec<_> = listed.iter().filter(is_gone).cloned().collect();
        let backups =
            (1..FORMAT).map(|format| backup_of(&self.path, format)).filter(|backup| backup.exists());
        let of_backups = backups.map(|backup| delete_from_backup(&backup, &ids)).fold(Ok(()), Result::and);
        let is_log_empty = self.log.fold(&connection, Afterwards::Empty)?;
        of_backups?;
        if !remnants::is_clean(&connection)? {
            return Err(Error::NotRewritten);
        }
        let _turn = self.log.take_turn();
        Ok(is_log_empty
            && read_list(&self.path) == listed
            && (fs::remove_file(list_of(&self.path)).is_ok() || listed.is_empty()))
    }
}

fn read_list(journal: &Path) -> Vec<SessionId> {
    fs::read_to_string(list_of(journal)).unwrap_or_default().lines().map(SessionId::from).collect()
}

fn list_of(journal: &Path) -> PathBuf {
    journal.with_extension("unerased")
}
