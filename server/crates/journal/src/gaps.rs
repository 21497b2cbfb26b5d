//! Keeps old copies of rows out of the database's file, so that deleting a session need not write the file anew.
//!
//! With `secure_delete`, SQLite zeroes each row that it deletes and each page that it frees. But a page that it splits
//! or merges keeps copies of the rows that moved away, in the gap between its list of rows and the rows themselves.
//! So every connection that writes has a file layer (a VFS) that zeroes this gap on the page's way to the file.
//! <https://sqlite.org/fileformat2.html> describes the pages.

#![allow(unsafe_code, reason = "SQLite's file layer has only a C interface")]

use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;
use std::path::Path;
use std::sync::Once;
use std::{ptr, slice};

use rusqlite::{Connection, OpenFlags, ffi};

use crate::Result;

const LAYER: &CStr = c"sidekeep";
const PAGE_BYTES: usize = 4096;
/// From the second page on, one in so many is a map of the others.
const PAGES_BETWEEN_MAPS: i64 = PAGE_BYTES as i64 / 5 + 1;
/// Overflow pages and lists of free pages begin with a page's number. Up to here, which is 128 GiB, the first byte of
/// that number cannot be taken for the kind of a page with rows.
const MOST_PAGES: u32 = (2 << 24) - 1;
/// The `application_id` of a file whose pages have all come through this layer.
const IS_CLEAN: i32 = i32::from_be_bytes(*b"SdKp");

type Write = unsafe extern "C" fn(*mut ffi::sqlite3_file, *const c_void, c_int, i64) -> c_int;

/// This lies behind the system's own structure for an open file.
#[repr(C)]
struct Methods {
    ours: ffi::sqlite3_io_methods,
    systems_write: Write,
}

/// Opens a connection that may write.
pub(crate) fn open(path: &Path, flags: OpenFlags) -> Result<Connection> {
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(register);
    let connection = Connection::open_with_flags_and_vfs(path, flags, LAYER)?;
    // On macOS a plain sync does not reach the disk.
    connection.execute_batch("PRAGMA secure_delete = ON; PRAGMA fullfsync = ON")?;
    Ok(connection)
}

/// Writes a file anew if an earlier release has written any of it, and bounds its size.
pub(crate) fn adopt(connection: &Connection) -> Result<()> {
    connection.pragma_update(None, "max_page_count", MOST_PAGES)?;
    if is_clean(connection)? {
        return Ok(());
    }
    connection.execute_batch("VACUUM")?;
    connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))?;
    note_as_clean(connection)
}

pub(crate) fn note_as_clean(connection: &Connection) -> Result<()> {
    Ok(connection.pragma_update(None, "application_id", IS_CLEAN)?)
}

pub(crate) fn is_clean(connection: &Connection) -> Result<bool> {
    Ok(connection.pragma_query_value(None, "application_id", |row| row.get::<_, i32>(0))? == IS_CLEAN)
}

/// Waits until what was written to the database's file is on disk. Opening that file again would not do, since to
/// close it would drop all of SQLite's locks.
pub(crate) fn sync(connection: &Connection) {
    let mut file = ptr::null_mut::<ffi::sqlite3_file>();
    // SAFETY: this request stores one pointer, to a file that lives as long as the connection.
    unsafe {
        let request = ffi::SQLITE_FCNTL_FILE_POINTER;
        ffi::sqlite3_file_control(connection.handle(), c"main".as_ptr(), request, (&raw mut file).cast());
        if let Some(sync) = file.as_ref().and_then(|file| file.pMethods.as_ref()?.xSync) {
            sync(file, ffi::SQLITE_SYNC_NORMAL);
        }
    }
}

/// The unused middle of a page that holds rows. Any other page has none.
fn gap(number: i64, page: &[u8; PAGE_BYTES]) -> Option<Range<usize>> {
    if number < 2 || (number - 2) % PAGES_BETWEEN_MAPS == 0 {
        return None;
    }
    let header = match page[0] {
        2 | 5 => 12,
        10 | 13 => 8,
        _ => return None,
    };
    let number_at = |offset: usize| usize::from(u16::from_be_bytes([page[offset], page[offset + 1]]));
    let gap = header + 2 * number_at(3)..number_at(5);
    let is_behind_the_gap = |pointer| (gap.end..PAGE_BYTES).contains(&number_at(pointer));
    let is_sound =
        gap.start < gap.end && gap.end <= PAGE_BYTES && (header..gap.start).step_by(2).all(is_behind_the_gap);
    is_sound.then_some(gap)
}

/// If this fails, SQLite refuses each connection that names the layer.
fn register() {
    // SAFETY: SQLite's own layer is static, and ours is leaked, so both outlive every connection.
    unsafe {
        let Some(systems) = ffi::sqlite3_vfs_find(ptr::null()).as_ref() else { return };
        let ours = ffi::sqlite3_vfs {
            szOsFile: (offset_of_methods(systems) + size_of::<Methods>()) as c_int,
            zName: LAYER.as_ptr(),
            xOpen: Some(open_file),
            ..*systems
        };
        ffi::sqlite3_vfs_register(Box::into_raw(Box::new(ours)), 0);
    }
}

fn offset_of_methods(systems: &ffi::sqlite3_vfs) -> usize {
    (systems.szOsFile as usize).next_multiple_of(align_of::<Methods>())
}

unsafe extern "C" fn open_file(
    _: *mut ffi::sqlite3_vfs,
    name: ffi::sqlite3_filename,
    file: *mut ffi::sqlite3_file,
    flags: c_int,
    granted: *mut c_int,
) -> c_int {
    // SAFETY: `register` has found the system's layer, and has asked for room for `Methods` behind its structure.
    // SQLite aligns a file to eight bytes, and does not move it while it is open.
    unsafe {
        let systems = ffi::sqlite3_vfs_find(ptr::null());
        let Some(open) = (*systems).xOpen else { return ffi::SQLITE_CANTOPEN };
        let code = open(systems, name, file, flags, granted);
        // The log's pages have checksums, so they stay as they are. An eraser empties the log.
        if code == ffi::SQLITE_OK
            && flags & ffi::SQLITE_OPEN_MAIN_DB != 0
            && let Some(methods) = (*file).pMethods.as_ref()
            && let Some(systems_write) = methods.xWrite
        {
            let place = file.byte_add(offset_of_methods(&*systems)).cast::<Methods>();
            let ours = ffi::sqlite3_io_methods { xWrite: Some(write_page), ..*methods };
            place.write(Methods { ours, systems_write });
            (*file).pMethods = place.cast();
        }
        code
    }
}

unsafe extern "C" fn write_page(
    file: *mut ffi::sqlite3_file,
    bytes: *const c_void,
    length: c_int,
    offset: i64,
) -> c_int {
    // SAFETY: only `open_file` installs this function, in a `Methods`. SQLite gives `length` bytes.
    unsafe {
        let write = (*(*file).pMethods.cast::<Methods>()).systems_write;
        let given = slice::from_raw_parts(bytes.cast::<u8>(), length as usize);
        if let Ok(mut page) = <[u8; PAGE_BYTES]>::try_from(given)
            && offset % PAGE_BYTES as i64 == 0
            && let Some(gap) = gap(offset / PAGE_BYTES as i64 + 1, &page)
        {
            page[gap].fill(0);
            return write(file, page.as_ptr().cast(), length, offset);
        }
        write(file, bytes, length, offset)
    }
}
