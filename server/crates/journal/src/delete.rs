//! Deleting sessions, and giving their space back to the file system.

use std::path::Path;

use rusqlite::{Connection, OpenFlags};
use sidekeep_protocol::{Sequence, SessionId};

use crate::commit::Durability;
use crate::hidden::{self, IS_HIDDEN, Waste};
use crate::place::Stream;
use crate::spans::SPAN_BITS;
use crate::{Error, Journal, Receipt, Result, SLICE_EVENTS, remnants};

/// So many rows can be removed in the time that it takes to copy one event.
const ROWS_FOR_AN_EVENT: u64 = 2;
const SMALL_SLICE_EVENTS: u64 = 16;
const SLICE_BYTES: i64 = 256 << 10;
const SLICE_BLOBS: usize = 32;

/// What a slice of sweeping has done.
#[derive(Debug, PartialEq)]
pub enum Swept {
    Part,
    /// The last of a hidden session has gone. What is kept elsewhere under this id can follow.
    Session(Option<SessionId>),
    Nothing,
}

impl Journal {
    /// All of them go, or none. They are only hidden: [`Journal::sweep`] then removes their rows, and an
    /// [`Eraser`](crate::Eraser) their remnants. No event is read, so a damaged session can be deleted too.
    pub fn delete(&mut self, ids: &[SessionId], receipt: Option<Receipt>) -> Result<()> {
        self.write(Durability::OnDisk, |journal @ Self { connection, .. }| {
            hide(connection, ids)?;
            if let Some(receipt) = receipt {
                receipt.store(connection, None)?;
            }
            // A disk that is too full for this must not prevent the very deletion that makes room.
            journal.note_remnants(ids).ok();
            Ok(())
        })
    }

    /// Removes a bounded part of the sessions that were deleted, and of the copies that came to nothing.
    pub fn sweep(&mut self) -> Result<Swept> {
        let Some(Waste { key, owner }) = self.unfinished.next_waste(&self.connection)? else {
            return Ok(Swept::Nothing);
        };
        // A failure for lack of room has folded the log, so the same slice may fit now. If not, a small one may.
        let mut swept = Err(Error::Full);
        for events in [self.slice_events, self.slice_events, self.slice_events.min(SMALL_SLICE_EVENTS)] {
            if matches!(swept, Err(Error::Full)) {
                swept = self.sweep_some(key, owner.clone(), events);
            }
        }
        swept
    }

    fn sweep_some(&mut self, key: i64, owner: Option<SessionId>, events: u64) -> Result<Swept> {
        self.write(Durability::Lazy, |journal @ Self { connection, .. }| {
            let is_gone = remove_some(connection, key, events)?;
            // The list is all that will name it from now on, and a full disk or a power cut may have kept it out.
            if is_gone && owner.as_ref().is_some_and(|id| !journal.unerased().contains(id)) {
                journal.note_remnants(owner.as_slice()).ok();
            }
            // Releasing a page searches the list of free ones, so that list is kept short.
            release_pages(connection)?;
            Ok(if is_gone { Swept::Session(owner) } else { Swept::Part })
        })
    }
}

/// An earlier release must be able to open the backup, so nothing stays hidden in it. One transaction both removes
/// and zeroes the rows, since a later try could not tell that a second step was still due.
pub(crate) fn delete_from_backup(path: &Path, ids: &[SessionId]) -> Result<()> {
    let mut connection = remnants::open(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    let transaction = connection.transaction()?;
    for id in ids {
        let key = match Stream::find(&transaction, id) {
            Err(Error::NoSession(_)) => continue,
            stream => stream?.key,
        };
        hide(&transaction, std::slice::from_ref(id))?;
        while !remove_some(&transaction, key, SLICE_EVENTS)? {
            release_pages(&transaction)?;
        }
        release_pages(&transaction)?;
    }
    Ok(transaction.commit()?)
}

fn hide(connection: &Connection, ids: &[SessionId]) -> Result<()> {
    for id in ids {
        hidden::hide(&Stream::find(connection, id)?)?;
    }
    for table in ["drafts", "receipts"] {
        let delete =
            format!("DELETE FROM {table} WHERE session IN (SELECT key FROM sessions WHERE {IS_HIDDEN})");
        connection.execute(&delete, [])?;
    }
    Ok(())
}

/// Says whether the session has gone.
fn remove_some(connection: &Connection, key: i64, slice_events: u64) -> Result<bool> {
    let [first, last] = Stream { connection, id: &"".into(), key, last: Sequence(0) }.range();
    let (mut rows_left, mut bytes_left) = (slice_events * ROWS_FOR_AN_EVENT, SLICE_BYTES);
    for table in ["pieces", "events", "packs", "inputs", "snapshots"] {
        // A backup of the first format has no inputs.
        if !connection.prepare_cached("SELECT 1 FROM sqlite_schema WHERE name = ?")?.exists([table])? {
            continue;
        }
        // The newest rows go first, since they lie nearest the end of the file.
        let content = if table == "events" { "payload" } else { "bytes" };
        let mut select = connection.prepare(&format!(
            "SELECT place, coalesce(octet_length({content}), 0) FROM {table}
             WHERE place BETWEEN ? AND ? ORDER BY place DESC"
        ))?;
        let (mut rows, mut oldest) = (select.query([first, last])?, last);
        while rows_left > 0
            && bytes_left > 0
            && let Some(row) = rows.next()?
        {
            oldest = row.get(0)?;
            rows_left -= 1;
            bytes_left -= row.get::<_, i64>(1)?;
        }
        drop(rows);
        connection.execute(&format!("DELETE FROM {table} WHERE place BETWEEN ? AND ?"), [oldest, last])?;
        if rows_left == 0 || bytes_left <= 0 {
            return Ok(false);
        }
    }
    connection
        .execute("DELETE FROM spans WHERE span BETWEEN ? AND ?", [first >> SPAN_BITS, last >> SPAN_BITS])?;
    connection.execute("DELETE FROM blob_uses WHERE session = ?", [key])?;
    let unused = "SELECT digest FROM blobs WHERE digest NOT IN (SELECT digest FROM blob_uses)";
    let delete = format!("DELETE FROM blobs WHERE digest IN ({unused} LIMIT {SLICE_BLOBS})");
    if connection.execute(&delete, [])? == SLICE_BLOBS {
        return Ok(false);
    }
    connection.execute("DELETE FROM sessions WHERE key = ?", [key])?;
    Ok(true)
}

/// Moves the free pages to the end of the file, and cuts them off.
pub(crate) fn release_pages(connection: &Connection) -> Result<()> {
    // Each step releases one page.
    Ok(connection.pragma_query(None, "incremental_vacuum", |_| Ok(()))?)
}
