//! Finds the processes that have a file open for writing, whoever started them.

use std::collections::HashMap;
use std::fmt;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use super::processes::{writable_descriptors, writable_mappings};

/// The files that other processes could write at one moment. They are known by device and inode, since a process
/// in a container has other names for them.
pub struct Writers(HashMap<(u64, u64), Writer>);

#[derive(Clone, Copy)]
pub struct Writer {
    pid: i32,
}

impl Writers {
    /// It misses a process that does not let itself be looked at, such as another user's.
    pub fn now() -> Self {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse::<i32>().ok());
        let mut writers = HashMap::new();
        for pid in pids.filter(|pid| pid.cast_unsigned() != std::process::id()) {
            let as_it_sees = |path: PathBuf| {
                Some(PathBuf::from(format!("/proc/{pid}/root")).join(path.strip_prefix("/").ok()?))
            };
            let mapped = writable_mappings(pid).unwrap_or_default().into_iter().filter_map(as_it_sees);
            let paths = writable_descriptors(pid).unwrap_or_default().into_iter().chain(mapped);
            for file in paths.filter_map(|path| path.metadata().ok()).filter(Metadata::is_file) {
                writers.entry((file.dev(), file.ino())).or_insert(Writer { pid });
            }
        }
        Self(writers)
    }

    pub fn of(&self, file: &Metadata) -> Option<Writer> {
        self.0.get(&(file.dev(), file.ino())).copied()
    }
}

impl fmt::Display for Writer {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "process {}", self.pid)?;
        match fs::read_to_string(format!("/proc/{}/comm", self.pid)) {
            Ok(name) => write!(formatter, " ({})", name.trim_end().escape_debug()),
            Err(_) => Ok(()),
        }
    }
}
