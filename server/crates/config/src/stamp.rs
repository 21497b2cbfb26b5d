//! Tells whether a file has changed, at the cost of one `stat`.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

/// File times are coarse: a file that changed this recently can change again and keep its stamp.
const SETTLING_SECONDS: u64 = 2;

/// A device and an inode, by which a file is known under any of its names.
pub(crate) type FileId = (u64, u64);

/// It holds the time of the last change of any kind, which unlike the modification time cannot be set back.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Stamp {
    pub file: FileId,
    pub is_folder: bool,
    pub size: u64,
    changed: (i64, i64),
}

impl Stamp {
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = fs::metadata(path).ok()?;
        Some(Self {
            file: (metadata.dev(), metadata.ino()),
            is_folder: metadata.is_dir(),
            size: metadata.size(),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        })
    }

    pub fn is_settled(&self) -> bool {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        now.cast_signed().abs_diff(self.changed.0) > SETTLING_SECONDS
    }
}
