//! The bounds of undo. Sizes are in bytes, and `docs/undo.md` lists them.

use std::time::Duration;

/// A file up to this size is kept as a row of the database, and a larger one as a file.
pub const ROW: u64 = 32 << 10;
/// A larger version is bulk, which is the first to make room.
pub const BULK: u64 = 256 << 10;
/// A larger file is not read whole for its digest.
pub const HASHED: u64 = 256 << 20;
pub const CHANGES_IN_AN_EVENT: usize = 50;
/// Even with the longest of paths, a list of this many fits in a version.
pub const CHANGES_IN_A_LIST: usize = 400;

/// Files and folders that a scan lists.
pub const NAMES: usize = 250_000;
pub const LISTING_TIME: Duration = Duration::from_secs(10);
/// Files that a scan has no time to read are left to later ones.
pub const READING_TIME: Duration = Duration::from_secs(10);
/// A later baseline reads those only for this long, so that one call alone waits for a large workspace.
pub const CATCHING_UP_TIME: Duration = Duration::from_secs(1);

/// The largest ignored file that a comparison keeps.
pub const COMPARED_IGNORED: u64 = 1 << 20;

/// A revert of more names than this syncs their file system once, and not each of them.
pub const SYNCED_ONE_BY_ONE: usize = 200;
/// The files that a revert keeps in one go, before it replaces them.
pub const RESTORED_AT_ONCE: usize = 2000;
/// What the model is shown of a hunk that was taken back.
pub const TOLD_HUNK: usize = 4 << 10;
/// The files of a rejection whose hunks the model is shown. The others are only named.
pub const TOLD_FILES: usize = 10;
/// The files of a review that are read to count their hunks. Each further one counts as one change.
pub const REVIEW_COUNTED: usize = 1000;
/// Warnings of one kind in an answer.
pub const WARNINGS: usize = 100;

pub const PAGE_FILES: usize = 200;
/// A page ends with the file that takes the versions read for it past this.
pub const PAGE_INPUT: usize = 64 << 20;
/// One diff. A file that has several gets no more once they are this long together.
pub const DIFF: usize = 512 << 10;
/// One version that is asked for whole.
pub const TEXT: usize = 2 << 20;

/// A phrase with the first few of `paths` after it, unless there are none.
pub fn naming(what: &str, paths: &[String]) -> Option<String> {
    (!paths.is_empty()).then(|| format!("{what} ({})", sidekeep_domain::first_few(paths)))
}
