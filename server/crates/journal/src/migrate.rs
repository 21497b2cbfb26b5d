//! Bringing an older journal up to this build's format, with a backup first.

use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, Transaction};

use crate::{Error, Result, inputs};

pub(crate) type Migration = fn(&Transaction) -> Result<()>;

/// The first takes format 1 to 2, and so on. A released one is never changed.
pub(crate) const MIGRATIONS: &[Migration] = &[inputs::add_table];

/// All steps are one transaction, so a failure or a crash leaves the journal as it was.
pub(crate) fn migrate(connection: &mut Connection, path: &Path, from: u32, all: &[Migration]) -> Result<()> {
    let due = &all[from as usize - 1..];
    if due.is_empty() {
        return Ok(());
    }
    let backup = backup_of(path, from);
    let partial = backup.with_extension("partial");
    if let Err(cause) = back_up(connection, &partial, &backup) {
        // The disk may be full, and half a backup would keep it so.
        fs::remove_file(partial).ok();
        return Err(Error::NoBackup { path: backup, cause: cause.to_string() });
    }
    let transaction = connection.transaction()?;
    due.iter().try_for_each(|migration| migration(&transaction))?;
    transaction.pragma_update(None, "user_version", from + due.len() as u32)?;
    Ok(transaction.commit()?)
}

pub(crate) fn backup_of(journal: &Path, format: u32) -> PathBuf {
    journal.with_file_name(format!("journal-format-{format}.backup.db"))
}

/// The backup gets its name only when it is whole and on disk.
fn back_up(connection: &Connection, partial: &Path, backup: &Path) -> io::Result<()> {
    let file = File::create(partial)?;
    connection
        .execute("VACUUM INTO CAST(? AS TEXT)", [partial.as_os_str().as_bytes()])
        .map_err(io::Error::other)?;
    file.sync_all()?;
    fs::rename(partial, backup)?;
    backup.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all())
}
