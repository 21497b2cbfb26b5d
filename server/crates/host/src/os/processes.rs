//! Finds a command's processes, wherever they have moved.

use std::collections::BTreeMap;
use std::fs;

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

    /// Kills the shell of a runner that died, if it is still there, with its group and its descendants.
    pub fn kill(&self) {
        if let Some(pid) = Pid::from_raw(self.pid).filter(|pid| Self::of(*pid).as_ref() == Some(self)) {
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
}

impl Process {
    /// The fields are those of proc_pid_stat(5). The name before them may hold any bytes.
    fn read(pid: i32) -> Option<Self> {
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
        let (parent, group) = (fields.get(1)?.parse().ok()?, fields.get(2)?.parse().ok()?);
        Some(Self { pid, parent, group, started: fields.get(19)?.parse().ok()? })
    }
}
