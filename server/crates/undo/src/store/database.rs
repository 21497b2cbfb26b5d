//! Opens the SQLite file that holds the versions.

use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, OpenFlags, TransactionBehavior};
use sidekeep_files::durable;

const FORMAT: u32 = 2;
/// Each takes a store to the next format, and the first makes one.
const MIGRATIONS: [&str; FORMAT as usize] = [include_str!("format-1.sql"), include_str!("format-2.sql")];

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

pub fn create(path: &Path) -> Result<()> {
    durable::create_folder(path.parent().unwrap_or(path), 0o700)?;
    // SQLite gives its other files the mode of this one.
    File::options().append(true).create(true).mode(0o600).open(path)?;
    Ok(())
}

pub fn open(path: &Path) -> Result<Connection> {
    // Runners open the store too, and SQLite does not wait for another process that is setting it up.
    let folder = File::open(path.parent().unwrap_or(path))?;
    folder.lock()?;
    let mut connection = Connection::open(path)?;
    connection.busy_timeout(Duration::from_secs(60))?;
    connection.set_prepared_statement_cache_capacity(32);
    match format(&connection)? {
        ..FORMAT => migrate(&mut connection)?,
        FORMAT => {}
        _ => return Err("a newer Sidekeep wrote it, so it is left as it is".into()),
    }
    connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 1048576")?;
    // On macOS a plain sync does not reach the disk.
    connection.execute_batch("PRAGMA fullfsync = ON")?;
    // What is deleted is overwritten in the pages that stay. `shrink` cuts off the others.
    connection.execute_batch("PRAGMA secure_delete = FAST")?;
    Ok(connection)
}

/// For reading a store of an earlier format as it is, since that release's service may still be writing to it.
pub fn open_unmigrated(path: &Path) -> Option<Connection> {
    let connection = Connection::open(path).ok()?;
    (1..FORMAT).contains(&format(&connection).ok()?).then_some(connection)
}

/// For reading where the disk is full or read-only, and so has no room for an index of the log. `None` unless
/// the file alone holds everything.
pub fn open_frozen(path: &Path) -> Option<Connection> {
    let has_log = path.with_extension("db-wal").metadata().is_ok_and(|log| log.len() > 0);
    let escaped: String = path.as_os_str().as_bytes().iter().map(|byte| format!("%{byte:02x}")).collect();
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    let connection = Connection::open_with_flags(format!("file:{escaped}?immutable=1"), flags).ok()?;
    (!has_log && (1..=FORMAT).contains(&format(&connection).ok()?)).then_some(connection)
}

/// Gives the space of deleted rows back to the file system.
pub fn shrink(connection: &Connection) -> Result<()> {
    release_pages(connection)?;
    Ok(connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)
}

pub fn release_pages(connection: &Connection) -> Result<()> {
    // Each step frees one page.
    Ok(connection.pragma_query(None, "incremental_vacuum", |_| Ok(()))?)
}

fn format(connection: &Connection) -> Result<u32> {
    Ok(connection.pragma_query_value(None, "user_version", |row| row.get(0))?)
}

fn migrate(connection: &mut Connection) -> Result<()> {
    connection.execute_batch("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another process may have been quicker.
    let found = format(&transaction)?;
    for (migration, format) in MIGRATIONS.iter().zip(1..).filter(|(_, format)| *format > found) {
        transaction.execute_batch(migration)?;
        transaction.pragma_update(None, "user_version", format)?;
    }
    Ok(transaction.commit()?)
}
