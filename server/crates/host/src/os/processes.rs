//! Finds a command's processes, wherever they have moved.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use rustix::process::{Pid, Signal, getpid, kill_process, kill_process_group};
use serde::{Deserialize, Serialize};

/// A process, told apart from a later one with the same id.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pid: i32,
    /// In clock ticks since `boot`.
    started: u64,
    boot: String,
}

impl Identity {
    pub fn of(pid: Pid) -> Option<Self> {
        let Process { pid, started, .. } = Process::read(pid.as_raw_pid())?;
        let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
        Some(Self { pid, started, boot: boot.trim().to_owned() })
    }

    /// `None` once it has ended.
    pub fn pid(&self) -> Option<Pid> {
        Pid::from_raw(self.pid).filter(|pid| Self::of(*pid).as_ref() == Some(self))
    }

    /// Kills the shell of a runner that died, if it is still there, with its group and its descendants.
    pub fn kill(&self) {
        if let Some(pid) = self.pid() {
            let descendants = descendants(pid);
            kill_process_group(pid, Signal::KILL).ok();
            descendants.into_iter().for_each(|(pid, _)| _ = kill_process(pid, Signal::KILL));
        }
    }
}

/// From now on, a descendant whose parent dies becomes our child, so none gets out of sight.
pub fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(getpid())).ok();
}

/// Sends each of our descendants the signals once. The group gets them at a stroke, which no fork outruns.
pub fn signal_descendants(group: Pid, signals: &[Signal]) {
    let descendants = descendants(getpid());
    for signal in signals {
        kill_process_group(group, *signal).ok();
        for (pid, _) in descendants.iter().filter(|(_, its_group)| *its_group != group.as_raw_pid()) {
            kill_process(*pid, *signal).ok();
        }
    }
}

/// The files that a process and its descendants can write through a descriptor or a mapping that they hold.
/// It fails if one of them does not let itself be looked at.
pub fn files_open_for_writing(ancestor: Pid) -> io::Result<BTreeSet<PathBuf>> {
    let mut files = BTreeSet::new();
    for pid in descendants(ancestor).into_iter().map(|(pid, _)| pid).chain([ancestor]) {
        match add_files_open_for_writing(pid.as_raw_pid(), &mut files) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied && !is_a_zombie(pid) => {
                return Err(error);
            }
            // Any other error means that it has ended.
            _ => {}
        }
    }
    Ok(files)
}

fn is_a_zombie(pid: Pid) -> bool {
    Process::read(pid.as_raw_pid()).is_none_or(|process| process.is_a_zombie)
}

fn add_files_open_for_writing(pid: i32, files: &mut BTreeSet<PathBuf>) -> io::Result<()> {
    let targets = writable_descriptors(pid)?.into_iter().filter_map(|link| link.read_link().ok());
    files.extend(targets.filter(|path| path.is_absolute()));
    files.extend(writable_mappings(pid)?);
    Ok(())
}

/// Each is a link of proc_pid_fd(5), whose mode shows the access.
pub(super) fn writable_descriptors(pid: i32) -> io::Result<Vec<PathBuf>> {
    let descriptors = fs::read_dir(format!("/proc/{pid}/fd"))?.flatten();
    let writable = descriptors.filter(|link| link.metadata().is_ok_and(|link| link.mode() & 0o200 != 0));
    Ok(writable.map(|link| link.path()).collect())
}

/// The files that the process has mapped to write them. The format is that of proc_pid_maps(5).
pub(super) fn writable_mappings(pid: i32) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for mapping in fs::read(format!("/proc/{pid}/maps"))?.split(|byte| *byte == b'\n') {
        let mut fields = mapping.splitn(6, |byte| *byte == b' ');
        if let (Some([_, b'w', _, b's']), Some(path)) = (fields.nth(1), fields.nth(3)) {
            files.push(OsStr::from_bytes(path.trim_ascii_start()).into());
        }
    }
    Ok(files)
}

/// With the group of each.
fn descendants(ancestor: Pid) -> Vec<(Pid, i32)> {
    let mut children = BTreeMap::<i32, Vec<Process>>::new();
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    for process in entries.filter_map(|entry| Process::read(entry.file_name().to_str()?.parse().ok()?)) {
        children.entry(process.parent).or_default().push(process);
    }
    let (mut found, mut parents) = (Vec::new(), vec![ancestor.as_raw_pid()]);
    while let Some(parent) = parents.pop() {
        for child in children.remove(&parent).unwrap_or_default() {
            parents.push(child.pid);
            found.extend(Pid::from_raw(child.pid).map(|pid| (pid, child.group)));
        }
    }
    found
}

struct Process {
    pid: i32,
    parent: i32,
    group: i32,
    started: u64,
    is_a_zombie: bool,
}

impl Process {
    /// The fields are those of proc_pid_stat(5). The name before them may hold any bytes.
    fn read(pid: i32) -> Option<Self> {
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
        let (parent, group) = (fields.get(1)?.parse().ok()?, fields.get(2)?.parse().ok()?);
        Some(Self {
            pid,
            parent,
            group,
            is_a_zombie: fields[0] == "Z",
            started: fields.get(19)?.parse().ok()?,
        })
    }
}
