//! Erases what deleted sessions have left in the journal's free space, on a thread other than the writer's.
//!
//! Pages that were split or merged keep copies of rows in their gaps, so the whole journal is written anew. That needs
//! SQLite's one write lock, so it gives way whenever the writer wants that. A file beside the journal lists the sessions
//! that are still to be erased, so that a crash or a full disk only puts the erasing off.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use rusqlite::{Connection, ErrorCode, InterruptHandle, OpenFlags};
use sidekeep_protocol::SessionId;

use crate::delete::delete_from_backup;
use crate::migrate::backup_of;
use crate::place::Stream;
use crate::{Error, FORMAT, Journal, Result};

const BETWEEN_INTERRUPTS: Duration = Duration::from_millis(2);
/// For short reads to end, before the log is emptied.
const READERS: Duration = Duration::from_millis(50);

/// Who may write: the writer, or the eraser until the writer asks.
#[derive(Default)]
pub(crate) struct Turn {
    lock: Mutex<()>,
    eraser: Mutex<Option<InterruptHandle>>,
}

impl Turn {
    pub(crate) fn take_for_the_writer(&self) -> MutexGuard<'_, ()> {
        let mut turn = self.lock.try_lock();
        loop {
            if let Some(turn) = turn {
                return turn;
            }
            self.eraser.lock().iter().for_each(InterruptHandle::interrupt);
            turn = self.lock.try_lock_for(BETWEEN_INTERRUPTS);
        }
    }
}

pub struct Eraser {
    path: PathBuf,
    turn: Arc<Turn>,
    /// The list as it was when the journal was last written anew.
    rewritten_for: String,
}

impl Journal {
    pub fn eraser(&self) -> Eraser {
        Eraser { path: self.path.clone(), turn: self.turn.clone(), rewritten_for: String::new() }
    }

    /// Whether the journal at `path` may still hold text of sessions that were deleted.
    pub fn has_remnants(path: &Path) -> bool {
        list_of(path).exists()
    }

    pub(crate) fn note_remnants(&self, ids: &[SessionId]) -> io::Result<()> {
        let lines: String = ids.iter().map(|id| format!("{id}\n")).collect();
        File::options().append(true).create(true).open(list_of(&self.path))?.write_all(lines.as_bytes())
    }
}

impl Eraser {
    /// Says whether all is erased. If it is not, the writer or a long read was in the way, and it is worth another try.
    pub fn erase(&mut self) -> Result<bool> {
        match self.try_erase() {
            Err(Error::Sqlite(error)) if was_in_the_way(&error) => Ok(false),
            erased => erased,
        }
    }

    fn try_erase(&mut self) -> Result<bool> {
        let connection = Connection::open_with_flags(&self.path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        connection.busy_timeout(READERS)?;
        *self.turn.eraser.lock() = Some(connection.get_interrupt_handle());
        let read_list = || fs::read_to_string(list_of(&self.path)).unwrap_or_default();
        let turn = self.turn.lock.lock();
        let list = read_list();
        if list.is_empty() || list != self.rewritten_for {
            connection.execute_batch("VACUUM")?;
            self.rewritten_for.clone_from(&list);
        }
        drop(turn);

        *self.turn.eraser.lock() = None;
        // A deletion that failed has listed its sessions too.
        let is_gone = |id: &SessionId| matches!(Stream::find(&connection, id), Err(Error::NoSession(_)));
        let ids: Vec<_> = list.lines().map(|id| SessionId(id.to_owned())).filter(is_gone).collect();
        let backups =
            (1..FORMAT).map(|format| backup_of(&self.path, format)).filter(|backup| backup.exists());
        let of_backups = backups.map(|backup| delete_from_backup(&backup, &ids)).fold(Ok(()), Result::and);

        // The first of these does the copying, and holds up nobody.
        connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)")?;
        let _turn = self.turn.lock.lock();
        let is_busy: bool = connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?;
        of_backups?;
        Ok(!is_busy
            && read_list() == list
            && (fs::remove_file(list_of(&self.path)).is_ok() || list.is_empty()))
    }
}

fn was_in_the_way(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::OperationInterrupted | ErrorCode::DatabaseBusy))
}

fn list_of(journal: &Path) -> PathBuf {
    journal.with_extension("unerased")
}
