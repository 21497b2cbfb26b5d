//! Careful reading, comparing and replacing of files, for the tools, undo and the editors' buffers. Internal.

pub mod areas;
mod claim;
pub mod diff;
pub mod durable;
pub mod encoding;
pub mod ignoring;
pub mod limits;
pub mod location;
pub mod merge;
pub mod open;
pub mod overwrite;
pub mod picture;
pub mod replace;
mod spelling;
pub mod text;
pub mod unsaved;

use std::path::Path;

/// Removes what a call kept for the case of a crash. Its result must be in the journal first.
pub fn discard_spool(spool: &Path) {
    if let Err(error) = sidekeep_host::remove_all(spool) {
        tracing::warn!("cannot remove {}: {error}", spool.display());
    }
}
