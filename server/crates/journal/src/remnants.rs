//! Keeps old copies of rows out of the database's file, so that deleting a session need not write the file anew.
//!
//! With `secure_delete`, SQLite zeroes each row that it deletes, each page that it frees, and what rows leave behind when
//! they move to another page. So every connection that writes has it on, and a file that was written without it is
//! written anew once. Older versions of SQLite missed the rows that moved, which a test would show.

use std::path::Path;

use rusqlite::{Connection, OpenFlags};

use crate::room::has_room;
use crate::{Error, Result};

/// The `application_id` of a file that has only been written with `secure_delete`.
const IS_CLEAN: i32 = i32::from_be_bytes(*b"SdKp");

/// Opens a connection that may write.
pub(crate) fn open(path: &Path, flags: OpenFlags) -> Result<Connection> {
    let connection = Connection::open_with_flags(path, flags)?;
    // On macOS a plain sync does not reach the disk.
    connection.execute_batch("PRAGMA secure_delete = ON; PRAGMA fullfsync = ON")?;
    Ok(connection)
}

/// Writes a file anew if an earlier release has written any of it.
pub(crate) fn adopt(connection: &Connection, path: &Path) -> Result<()> {
    if is_clean(connection)? {
        return Ok(());
    }
    // One copy goes to a temporary file, which may be on this disk, and another to the log.
    if !has_room(path, 2 * path.metadata().map_or(0, |file| file.len())) {
        return Err(Error::Full);
    }
    let rewritten = connection.execute_batch("VACUUM");
    // A rewrite that has failed would keep its room in the log too.
    connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))?;
    rewritten?;
    note_as_clean(connection)
}

pub(crate) fn note_as_clean(connection: &Connection) -> Result<()> {
    Ok(connection.pragma_update(None, "application_id", IS_CLEAN)?)
}

pub(crate) fn is_clean(connection: &Connection) -> Result<bool> {
    Ok(connection.pragma_query_value(None, "application_id", |row| row.get::<_, i32>(0))? == IS_CLEAN)
}
