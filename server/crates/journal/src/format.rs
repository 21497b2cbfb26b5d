//! The file's format, and how it is opened.

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, OpenFlags};
use sidekeep_protocol::Sequence;

use crate::{Error, Result};

/// The format that this build writes. It is kept in SQLite's `user_version`.
pub const FORMAT: u32 = 1;

/// SQLite's 512, less the suffixes that it adds.
const PATH_BYTES: usize = 500;

const SEQUENCE_BITS: u32 = 40;
const LAST_SEQUENCE: u64 = (1 << SEQUENCE_BITS) - 1;

/// An event's row. A sequence beyond any real one gives the end of the session's range.
pub(crate) fn place(session: i64, sequence: Sequence) -> i64 {
    (session << SEQUENCE_BITS) | sequence.0.min(LAST_SEQUENCE).cast_signed()
}

pub(crate) fn sequence(place: i64) -> Sequence {
    Sequence(place.cast_unsigned() & LAST_SEQUENCE)
}

pub(crate) fn open_for_writing(path: &Path) -> Result<Connection> {
    if path.as_os_str().len() > PATH_BYTES {
        return Err(Error::LongPath(PATH_BYTES));
    }
    let mut connection = Connection::open(path)?;
    // Only an outside tool can hold the write lock, and every session waits while we do.
    connection.busy_timeout(Duration::from_millis(250))?;
    let is_new = format(&connection)? == 0;
    connection.execute_batch(
        "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
         PRAGMA journal_size_limit = 8388608;",
    )?;
    if is_new {
        create(&mut connection)?;
    }
    Ok(connection)
}

pub(crate) fn open_for_reading(path: &Path) -> Result<Connection> {
    let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    if format(&connection)? == 0 { empty() } else { Ok(connection) }
}

pub(crate) fn empty() -> Result<Connection> {
    let mut connection = Connection::open_in_memory()?;
    create(&mut connection)?;
    Ok(connection)
}

fn format(connection: &Connection) -> Result<u32> {
    match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
        newer if newer > FORMAT => Err(Error::Newer(newer)),
        format => Ok(format),
    }
}

fn create(connection: &mut Connection) -> Result<()> {
    let transaction = connection.transaction()?;
    transaction.execute_batch(include_str!("schema.sql"))?;
    transaction.pragma_update(None, "user_version", FORMAT)?;
    Ok(transaction.commit()?)
}
