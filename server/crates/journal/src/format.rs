//! The file's format, and how it is opened.

use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};

use crate::mark::Mark;
use crate::migrate::{MIGRATIONS, Migration, migrate};
use crate::{Error, Result, remnants};

/// The format that this build writes. It is kept in SQLite's `user_version`.
pub const FORMAT: u32 = after(MIGRATIONS);

/// These formats can be read with no migration, so that looking at a session needs no service. A migration that
/// changes what readers use must raise the start.
pub(crate) const READABLE: RangeInclusive<u32> = 1..=FORMAT;

/// SQLite takes paths of 512 bytes, which must include the suffixes that it adds.
const PATH_BYTES: usize = 500;

/// `schema.sql` is format 1 for ever, and each migration makes the next.
const fn after(migrations: &[Migration]) -> u32 {
    1 + migrations.len() as u32
}

pub(crate) fn open_for_writing(path: &Path, migrations: &[Migration]) -> Result<Connection> {
    if path.as_os_str().len() > PATH_BYTES {
        return Err(Error::LongPath(PATH_BYTES));
    }
    let mark = Mark::read(path)?;
    let mut connection = remnants::open(path, OpenFlags::default())?;
    // Only an outside tool can hold the write lock, and every session waits while we do.
    connection.busy_timeout(Duration::from_millis(250))?;
    // Closing would otherwise fold the log into a file that we refuse to touch.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    let found = format(&connection, after(migrations))?;
    mark.check(&connection, found)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
    // Setting these is a commit, which at every start would keep a service from starting on a full disk.
    if found == 0 {
        connection.execute_batch("PRAGMA page_size = 4096; PRAGMA auto_vacuum = INCREMENTAL")?;
    }
    connection.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 8388608;
         PRAGMA wal_autocheckpoint = 0;",
    )?;
    match found {
        0 => create(&mut connection, migrations)?,
        _ => migrate(&mut connection, path, found, migrations)?,
    }
    // Only erasing depends on this, and says so. A full disk or a damaged page must not keep the service from starting.
    remnants::adopt(&connection, path).ok();
    Ok(connection)
}

pub(crate) fn open_for_reading(path: &Path, readable: RangeInclusive<u32>) -> Result<Connection> {
    let mark = Mark::read(path)?;
    if !path.exists() {
        return empty();
    }
    checked(Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?, &mark, readable)
}

/// Even a reader makes an index of the log, for which a full or read-only disk has no room. If there is no
/// log, the database alone holds everything.
pub(crate) fn open_frozen(path: &Path, readable: RangeInclusive<u32>) -> Option<Result<Connection>> {
    let open = || {
        let escaped: String = path.as_os_str().as_bytes().iter().map(|byte| format!("%{byte:02x}")).collect();
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        let mark = Mark::read(path)?;
        checked(Connection::open_with_flags(format!("file:{escaped}?immutable=1"), flags)?, &mark, readable)
    };
    let has_log = path.with_extension("db-wal").metadata().is_ok_and(|log| log.len() > 0);
    (!has_log).then(open)
}

fn checked(connection: Connection, mark: &Mark, readable: RangeInclusive<u32>) -> Result<Connection> {
    let found = format(&connection, *readable.end())?;
    mark.check(&connection, found)?;
    match found {
        0 => empty(),
        older if older < *readable.start() => Err(Error::Older(older)),
        _ => Ok(connection),
    }
}

pub(crate) fn empty() -> Result<Connection> {
    let mut connection = Connection::open_in_memory()?;
    create(&mut connection, MIGRATIONS)?;
    Ok(connection)
}

fn format(connection: &Connection, current: u32) -> Result<u32> {
    match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
        newer if newer > current => Err(Error::Newer(newer)),
        format => Ok(format),
    }
}

fn create(connection: &mut Connection, migrations: &[Migration]) -> Result<()> {
    let transaction = connection.transaction()?;
    transaction.execute_batch(include_str!("schema.sql"))?;
    remnants::note_as_clean(&transaction)?;
    migrations.iter().try_for_each(|migration| migration(&transaction))?;
    transaction.pragma_update(None, "user_version", after(migrations))?;
    Ok(transaction.commit()?)
}
