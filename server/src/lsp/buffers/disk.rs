//! The file behind a buffer, read again only when it has changed.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sidekeep_files::unsaved::OnDisk;
use sidekeep_host::resolved;

/// Inode, length and time of change.
pub type Stamp = Option<(u64, u64, i64, i64)>;

pub struct Disk {
    /// The path is free of symbolic links, as the tools know it.
    pub path: PathBuf,
    /// This is absent if the file is missing, or is not UTF-8 text.
    pub text: Option<Arc<str>>,
    pub stamp: Stamp,
}

impl Disk {
    pub fn at(path: &Path) -> Self {
        let mut disk = Self { path: resolved(path), text: None, stamp: None };
        disk.read();
        disk
    }

    pub fn refresh(&mut self) {
        if stamp(&self.path) != self.stamp {
            self.read();
        }
    }

    /// Reads the file whatever its stamp, since a known change may have come within one tick of the file system's
    /// clock.
    pub fn read(&mut self) {
        self.stamp = stamp(&self.path);
        self.text = match OnDisk::at(&self.path) {
            OnDisk::Text(text) => Some(text.into()),
            OnDisk::Nothing | OnDisk::Other => None,
        };
    }
}

fn stamp(path: &Path) -> Stamp {
    path.metadata().ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}
