//! Deleting sessions, and giving their space back to the file system.

use rusqlite::Connection;
use sidekeep_protocol::SessionId;

use crate::commit::Durability;
use crate::place::Stream;
use crate::spans::SPAN_BITS;
use crate::{Journal, Receipt, Result};

/// Rows that are deleted between two releases of pages.
const SLICE: i64 = 10_000;

impl Journal {
    /// All of them go, or none. It reads no event, so a damaged session can be deleted too.
    pub fn delete(&mut self, ids: &[SessionId], receipt: Option<Receipt>) -> Result<()> {
        self.write(Durability::OnDisk, |Self { connection, .. }| {
            for id in ids {
                delete(&Stream::find(connection, id)?)?;
            }
            connection.execute("DELETE FROM blobs WHERE digest NOT IN (SELECT digest FROM blob_uses)", [])?;
            if let Some(receipt) = receipt {
                receipt.store(connection, None)?;
            }
            release_pages(connection)
        })?;
        // The file shrinks when the log is folded into it. If that cannot be done now, SQLite does it later.
        let _ = self.connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
        Ok(())
    }
}

fn delete(stream: &Stream) -> Result<()> {
    let connection = stream.connection;
    let [first, last] = stream.range();
    // Releasing a page searches the list of free ones, so that list is kept short. The newest rows go first,
    // since they lie nearest the end of the file.
    for table in ["pieces", "events", "packs", "inputs"] {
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
