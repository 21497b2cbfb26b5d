//! Finds the processes that have a file open for writing, whoever started them.

use std::collections::HashMap;
use std::fmt;
use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use super::processes::open_files::{writable_descriptors, writable_mappings};
use super::processes::table;
use super::{BackEnds, lsof};

/// The files that other processes could write at one moment. They are known by device and inode, since a process
/// in a container has other names for them.
pub struct Writers(HashMap<(u64, u64), Writer>);

#[derive(Clone, Copy)]
pub struct Writer {
    pid: i32,
}

impl Writers {
    /// It misses a process that does not let itself be looked at, such as another user's. It knows of none where
    /// [`Writers::can_be_found`] fails.
    pub fn now() -> Self {
        let written = match BackEnds::current() {
            BackEnds::Linux => table::ids().into_iter().filter(is_another).flat_map(written_by).collect(),
            BackEnds::Portable => lsof::written_files().unwrap_or_default(),
        };
        let others = written.into_iter().rev().filter(|written| is_another(&written.pid));
        Self(others.map(|lsof::Written { pid, file }| (file, Writer { pid })).collect())
    }

    /// Checks that writers can be listed on this system. The error says why they cannot.
    pub fn can_be_found() -> io::Result<()> {
        match BackEnds::current() {
            BackEnds::Linux => Ok(()),
            BackEnds::Portable => lsof::written_files().map(drop),
        }
    }

    pub fn of(&self, file: &Metadata) -> Option<Writer> {
        self.0.get(&(file.dev(), file.ino())).copied()
    }
}

fn is_another(pid: &i32) -> bool {
    pid.cast_unsigned() != std::process::id()
}

fn written_by(pid: i32) -> Vec<lsof::Written> {
    let as_it_sees =
        |path: PathBuf| Some(PathBuf::from(format!("/proc/{pid}/root")).join(path.strip_prefix("/").ok()?));
    let mapped = writable_mappings(pid).unwrap_or_default().into_iter().filter_map(as_it_sees);
    let paths = writable_descriptors(pid).unwrap_or_default().into_iter().chain(mapped);
    let files = paths.filter_map(|path| path.metadata().ok()).filter(Metadata::is_file);
    files.map(|file| lsof::Written { pid, file: (file.dev(), file.ino()) }).collect()
}

impl fmt::Display for Writer {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "process {}", self.pid)?;
        match table::name(self.pid) {
            Some(name) => write!(formatter, " ({})", name.escape_debug()),
            None => Ok(()),
        }
    }
}
