//! Deleting sessions, and giving their space back to the file system.

use std::path::Path;

use rusqlite::{Connection, OpenFlags};
use sidekeep_protocol::SessionId;

use crate::commit::Durability;
use crate::place::Stream;
use crate::spans::SPAN_BITS;
use crate::{Error, Journal, Receipt, Result};

/// Rows that are deleted between two releases of pages.
const SLICE: i64 = 10_000;
const UNUSED_BLOBS: &str = "DELETE FROM blobs WHERE digest NOT IN (SELECT digest FROM blob_uses)";

impl Journal {
    /// All of them go, or none. It reads no event, so a damaged session can be deleted too. An
    /// [`Eraser`](crate::Eraser) then removes their remnants.
    pub fn delete(&mut self, ids: &[SessionId], receipt: Option<Receipt>) -> Result<()> {
        self.connection.execute_batch("PRAGMA secure_delete = FAST")?;
        self.write(Durability::OnDisk, |journal @ Self { connection, .. }| {
            for id in ids {
                delete(&Stream::find(connection, id)?)?;
            }
            connection.execute(UNUSED_BLOBS, [])?;
            if let Some(receipt) = receipt {
                receipt.store(connection, None)?;
            }
            release_pages(connection)?;
            // A disk that is too full for this must not prevent the very deletion that makes room.
            journal.note_remnants(ids).ok();
            Ok(())
        })
    }
}

pub(crate) fn delete_from_backup(path: &Path, ids: &[SessionId]) -> Result<()> {
    let mut connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    let (transaction, mut has_changed) = (connection.transaction()?, false);
    for id in ids {
        match Stream::find(&transaction, id) {
            Err(Error::NoSession(_)) => continue,
            stream => delete(&stream?)?,
        }
        has_changed = true;
    }
    if has_changed {
        transaction.execute(UNUSED_BLOBS, [])?;
    }
    transaction.commit()?;
    if has_changed {
        connection.execute_batch("VACUUM")?;
    }
    Ok(())
}

fn delete(stream: &Stream) -> Result<()> {
    let connection = stream.connection;
    let [first, last] = stream.range();
    // Releasing a page searches the list of free ones, so that list is kept short. The newest rows go first,
    // since they lie nearest the end of the file.
    for table in ["pieces", "events", "packs", "inputs"] {
        // A backup of the first format has no inputs.
        if !connection.prepare("SELECT 1 FROM sqlite_schema WHERE name = ?")?.exists([table])? {
            continue;
        }
        let mut delete = connection.prepare(&format!(
            "DELETE FROM {table}
             WHERE place IN (SELECT place FROM {table} WHERE place BETWEEN ? AND ? ORDER BY place DESC LIMIT ?)"
        ))?;
        while delete.execute([first, last, SLICE])? > 0 {
            release_pages(connection)?;
        }
    }
    connection.execute("DELETE FROM snapshots WHERE place BETWEEN ? AND ?", [first, last])?;
    connection
        .execute("DELETE FROM spans WHERE span BETWEEN ? AND ?", [first >> SPAN_BITS, last >> SPAN_BITS])?;
    for table in ["blob_uses", "drafts", "receipts"] {
        connection.execute(&format!("DELETE FROM {table} WHERE session = ?"), [stream.key])?;
    }
    connection.execute("DELETE FROM sessions WHERE key = ?", [stream.key])?;
    Ok(())
}

/// Moves the free pages to the end of the file, and cuts them off.
pub(crate) fn release_pages(connection: &Connection) -> Result<()> {
    // Each step releases one page.
    Ok(connection.pragma_query(None, "incremental_vacuum", |_| Ok(()))?)
}
