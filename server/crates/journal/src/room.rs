//! How much room the journal's disk has left.

use std::path::Path;

/// A disk that does not tell is taken to have room.
pub(crate) fn has_room(database: &Path, bytes: u64) -> bool {
    let Ok(disk) = rustix::fs::statvfs(database) else { return true };
    // Some file systems give no sizes at all.
    disk.f_blocks == 0 || disk.f_bavail.saturating_mul(disk.f_frsize) >= bytes
}
