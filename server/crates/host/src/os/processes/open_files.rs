//! Reads from Linux's `/proc` which files a process can write.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use rustix::process::Pid;

use super::{BackEnds, Process, descendants, table};

/// The files that a process and its descendants can write through a descriptor or a mapping that they hold.
/// It fails if one of them does not let itself be looked at, and with the portable back ends, where only
/// [`Writers`](crate::os::Writers) can tell.
pub fn files_open_for_writing(ancestor: Pid) -> io::Result<BTreeSet<PathBuf>> {
    if BackEnds::current() == BackEnds::Portable {
        return Err(ErrorKind::Unsupported.into());
    }
    let mut files = BTreeSet::new();
    for pid in descendants(ancestor).iter().filter_map(Process::id).chain([ancestor]) {
        match add_files_open_for_writing(pid.as_raw_pid(), &mut files) {
            Err(error)
                if error.kind() == ErrorKind::PermissionDenied
                    && !is_a_zombie(pid)
                    && !leads_a_sandbox(pid) =>
            {
                return Err(error);
            }
            // Any other error means that it has ended.
            _ => {}
        }
    }
    Ok(files)
}

fn is_a_zombie(pid: Pid) -> bool {
    table::read(pid.as_raw_pid()).is_none_or(|process| process.is_a_zombie)
}

/// The first process of a sandbox is Sidekeep's own. It lets nobody look at it, and writes no file. It has the id 1 in a
/// namespace right below ours, as the line of proc_pid_status(5) with its ids shows.
fn leads_a_sandbox(pid: Pid) -> bool {
    let status = fs::read_to_string(format!("/proc/{}/status", pid.as_raw_pid())).unwrap_or_default();
    let ids = status.lines().find_map(|line| line.strip_prefix("NSpid:"));
    ids.is_some_and(|ids| ids.split_whitespace().skip(1).eq(["1"]))
}

fn add_files_open_for_writing(pid: i32, files: &mut BTreeSet<PathBuf>) -> io::Result<()> {
    let targets = writable_descriptors(pid)?.into_iter().filter_map(|link| link.read_link().ok());
    files.extend(targets.filter(|path| path.is_absolute()));
    files.extend(writable_mappings(pid)?);
    Ok(())
}

/// Each is a link of proc_pid_fd(5), whose mode shows the access.
pub(in crate::os) fn writable_descriptors(pid: i32) -> io::Result<Vec<PathBuf>> {
    let descriptors = fs::read_dir(format!("/proc/{pid}/fd"))?.flatten();
    let writable = descriptors.filter(|link| link.metadata().is_ok_and(|link| link.mode() & 0o200 != 0));
    Ok(writable.map(|link| link.path()).collect())
}

/// The files that the process has mapped to write them. The format is that of proc_pid_maps(5).
pub(in crate::os) fn writable_mappings(pid: i32) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for mapping in fs::read(format!("/proc/{pid}/maps"))?.split(|byte| *byte == b'\n') {
        let mut fields = mapping.splitn(6, |byte| *byte == b' ');
        if let (Some([_, b'w', _, b's']), Some(path)) = (fields.nth(1), fields.nth(3)) {
            files.push(OsStr::from_bytes(path.trim_ascii_start()).into());
        }
    }
    Ok(files)
}
