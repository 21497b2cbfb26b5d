//! Tells whether a file has changed, at the cost of one `stat`.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// A file's time moves in steps, so one that changed this recently can change again and keep its stamp. A step is
/// up to two seconds on a file system that keeps no fractions, and a tick of the kernel's clock on the others.
const COARSE_STEP: Duration = Duration::from_secs(3);
const FINE_STEP: Duration = Duration::from_millis(30);

/// A device and an inode, by which a file is known under any of its names.
pub type FileId = (u64, u64);

/// It holds the time of the last change of any kind, which unlike the modification time cannot be set back.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stamp {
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

    /// Whether any change from now on gives the file another stamp.
    pub fn is_settled(&self) -> bool {
        self.is_settled_at(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default())
    }

    fn is_settled_at(&self, now: Duration) -> bool {
        let (seconds, nanoseconds) = self.changed;
        let changed = Duration::new(seconds.try_into().unwrap_or(0), nanoseconds.try_into().unwrap_or(0));
        now.abs_diff(changed) > if nanoseconds == 0 { COARSE_STEP } else { FINE_STEP }
    }
}

/// The paths that a result was worked out from. Most of them may be missing, and those in one folder cost one `stat`.
#[derive(Default)]
pub struct Stamps {
    stamps: BTreeMap<PathBuf, Option<Stamp>>,
    has_unsettled: bool,
}

impl Stamps {
    /// Call this before reading the file or listing the folder. A missing one is watched through the folder above it.
    pub fn watch(&mut self, path: &Path) {
        let is_there = |path: &&Path| self.stamps.contains_key(*path) || path.symlink_metadata().is_ok();
        let nearest = path.ancestors().find(is_there).unwrap_or(path);
        if !self.stamps.contains_key(nearest) {
            let stamp = Stamp::of(nearest);
            self.has_unsettled |= stamp.is_some_and(|stamp| !stamp.is_settled());
            self.stamps.insert(nearest.to_owned(), stamp);
        }
    }

    pub fn are_current(&self) -> bool {
        !self.has_unsettled && self.stamps.iter().all(|(path, stamp)| Stamp::of(path) == *stamp)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settled_watch(path: &Path) -> Stamps {
        loop {
            let mut stamps = Stamps::default();
            stamps.watch(path);
            if stamps.are_current() {
                return stamps;
            }
            std::thread::sleep(FINE_STEP);
        }
    }

    #[test]
    fn each_step_toward_a_missing_file_and_each_change_of_it_is_noticed() {
        let folder = tempfile::tempdir().unwrap();
        let (file, target) = (folder.path().join("a/b"), folder.path().join("target"));
        let steps: [&dyn Fn() -> std::io::Result<()>; 5] = [
            &|| fs::create_dir(folder.path().join("a")),
            &|| std::os::unix::fs::symlink(&target, &file),
            &|| fs::write(&target, "one"),
            &|| fs::write(&target, "two"),
            &|| fs::remove_file(&file),
        ];
        for (number, step) in steps.iter().enumerate() {
            let stamps = settled_watch(&file);
            step().unwrap();
            assert!(!stamps.are_current(), "step {number}");
        }
    }

    #[test]
    fn a_time_with_no_fraction_takes_longer_to_settle() {
        let at = |nanoseconds| Stamp { file: (1, 1), is_folder: false, size: 0, changed: (100, nanoseconds) };
        assert!(!at(5).is_settled_at(Duration::from_millis(100_010)));
        assert!(at(5).is_settled_at(Duration::from_secs(101)));
        assert!(!at(0).is_settled_at(Duration::from_secs(102)));
        assert!(at(0).is_settled_at(Duration::from_secs(104)));
    }
}
