//! Finds a command's processes, wherever they have moved.

pub(super) mod open_files;
mod strays;
#[cfg_attr(target_os = "linux", path = "table_of_linux.rs")]
#[cfg_attr(target_os = "macos", path = "table_of_macos.rs")]
pub(super) mod table;
pub mod usage;

use std::collections::BTreeMap;
use std::process::Command;

use rustix::process::{Pid, Signal, getpid, kill_process, kill_process_group};
use serde::{Deserialize, Serialize};

pub use self::open_files::files_open_for_writing;
pub use self::strays::{is_in_a_sandbox_with, mark};
use super::BackEnds;

/// A process, told apart from a later one with the same id.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pid: i32,
    /// The time of its start, counted from `boot` in the system's own unit.
    started: u64,
    boot: String,
    /// With the portable back ends, the mark of the runner that noted it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    mark: Option<String>,
}

/// A row of the system's table of processes.
#[derive(Clone, Copy)]
pub(super) struct Process {
    pid: i32,
    parent: i32,
    group: i32,
    session: i32,
    started: u64,
    is_a_zombie: bool,
}

impl Identity {
    pub fn of(pid: Pid) -> Option<Self> {
        let Process { pid, started, .. } = table::read(pid.as_raw_pid())?;
        let mark = (BackEnds::current() == BackEnds::Portable).then(|| mark().to_owned());
        Some(Self { pid, started, boot: table::boot()?, mark })
    }

    /// `None` once it has ended.
    pub fn pid(&self) -> Option<Pid> {
        let is_the_same = |now: Self| now.started == self.started && now.boot == self.boot;
        Pid::from_raw(self.pid).filter(|pid| Self::of(*pid).is_some_and(is_the_same))
    }

    /// Kills the shell of a runner that died, if it is still there, with its group, its descendants and all that
    /// has its mark.
    pub fn kill(&self) {
        if let Some(pid) = self.pid() {
            let descendants = descendants(pid);
            kill_process_group(pid, Signal::KILL).ok();
            descendants.iter().filter_map(Process::id).for_each(|pid| _ = kill_process(pid, Signal::KILL));
        }
        let marked = self.mark.as_deref().map(strays::left_behind).unwrap_or_default();
        marked.iter().filter_map(Process::id).for_each(|pid| _ = kill_process(pid, Signal::KILL));
    }
}

impl Process {
    fn id(&self) -> Option<Pid> {
        Pid::from_raw(self.pid)
    }
}

/// Sees to it that whatever `shell` starts can be found after its parent has died. The caller must lead a session.
pub fn track_descendants(shell: &mut Command) {
    match BackEnds::current() {
        #[cfg(target_os = "linux")]
        BackEnds::Linux => _ = rustix::process::set_child_subreaper(Some(getpid())),
        _ => _ = shell.env(mark(), "1"),
    }
}

/// The caller must have no children left. On Linux it has adopted every orphan, so only other systems have to wait.
pub fn wait_for_orphans() {
    if BackEnds::current() == BackEnds::Portable {
        strays::wait_until_all_have_ended();
    }
}

/// Sends each of our descendants the signals once. The group gets them at a stroke, which no fork outruns.
pub fn signal_descendants(group: Pid, signals: &[Signal]) {
    let descendants = match BackEnds::current() {
        BackEnds::Linux => descendants(getpid()),
        BackEnds::Portable => strays::find(),
    };
    for signal in signals {
        kill_process_group(group, *signal).ok();
        let others = descendants.iter().filter(|process| process.group != group.as_raw_pid());
        others.filter_map(Process::id).for_each(|pid| _ = kill_process(pid, *signal));
    }
}

fn all() -> Vec<Process> {
    table::ids().into_iter().filter_map(table::read).collect()
}

fn descendants(ancestor: Pid) -> Vec<Process> {
    descendants_among(all(), vec![ancestor.as_raw_pid()])
}

fn descendants_among(processes: Vec<Process>, mut parents: Vec<i32>) -> Vec<Process> {
    let mut children = BTreeMap::<i32, Vec<Process>>::new();
    for process in processes {
        children.entry(process.parent).or_default().push(process);
    }
    let mut found = Vec::new();
    while let Some(parent) = parents.pop() {
        for child in children.remove(&parent).unwrap_or_default() {
            parents.push(child.pid);
            found.push(child);
        }
    }
    found
}
