//! The database's own file, as SQLite holds it open. Opening it again would not do, since to close it would drop all
//! of SQLite's locks, and a scratch journal's has no name.

#![allow(unsafe_code, reason = "SQLite gives its file only through the C interface")]

use rusqlite::{Connection, ffi};

/// Waits until what was written to the file is on disk, and says whether it is.
pub(crate) fn sync(connection: &Connection) -> bool {
    let Some((file, methods)) = open_file(connection) else { return true };
    // SAFETY: the file is open, and the method is its own.
    methods.xSync.is_none_or(|sync| unsafe { sync(file, ffi::SQLITE_SYNC_NORMAL) } == ffi::SQLITE_OK)
}

/// Cuts up to so many bytes off the file's end, and says whether any are left. This ruins the database.
pub(crate) fn cut(connection: &Connection, bytes: i64) -> Option<bool> {
    let (file, methods) = open_file(connection)?;
    let (mut size, measure, truncate) = (0, methods.xFileSize?, methods.xTruncate?);
    // SAFETY: the file is open, and the methods are its own. No part of it is mapped into memory.
    let is_cut = unsafe {
        measure(file, &raw mut size) == ffi::SQLITE_OK
            && truncate(file, (size - bytes).max(0)) == ffi::SQLITE_OK
    };
    is_cut.then_some(size > bytes)
}

/// SQLite makes a scratch journal's file only once that has outgrown its cache.
fn open_file(connection: &Connection) -> Option<(*mut ffi::sqlite3_file, &ffi::sqlite3_io_methods)> {
    let mut file = std::ptr::null_mut::<ffi::sqlite3_file>();
    // SAFETY: this request stores one pointer, to a file that lives as long as the connection.
    unsafe {
        let request = ffi::SQLITE_FCNTL_FILE_POINTER;
        ffi::sqlite3_file_control(connection.handle(), c"main".as_ptr(), request, (&raw mut file).cast());
        Some((file, file.as_ref()?.pMethods.as_ref()?))
    }
}
