//! What the machine has left, and what this process's descendants use of it. Only Linux tells, in `/proc`.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use rustix::process::{Pid, Signal, getpid, kill_process_group};

use super::{descendants, table};

/// With this added to their scores, the kernel counts half of the memory against commands when it looks for one to kill.
const OUT_OF_MEMORY_SCORE: &str = "500";

/// Ext4, XFS, Btrfs and F2FS, as statfs(2) names them. They tell the kernel which process a write is for.
const COUNTING_FILE_SYSTEMS: [u32; 4] = [0xef53, 0x5846_5342, 0x9123_683e, 0xf2f5_2010];

/// Sizes are in bytes.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub threads: u64,
    /// Memory that no file backs.
    pub memory: u64,
    /// All that it has written, also to pipes and to `/dev/null`.
    written: u64,
    /// What of that is bound for a block device.
    stored: u64,
}

/// The threads of all programs.
pub struct Threads {
    pub running: u64,
    pub all: u64,
}

pub struct Memory {
    pub total: u64,
    /// It includes free swap space.
    pub available: u64,
}

/// The limits that the user has set with `ulimit`.
#[derive(Clone, Copy)]
pub struct Limits {
    pub threads: Option<u64>,
    /// Linux itself does not enforce it.
    pub memory: Option<u64>,
}

/// Process groups that stand still until [`Frozen::thaw`].
pub struct Frozen(BTreeSet<i32>);

impl Usage {
    pub fn of_descendants() -> Self {
        let mut usage = Self::default();
        for process in descendants(getpid()) {
            let [status, io] = ["status", "io"].map(|name| text(&format!("{}/{name}", process.pid)));
            usage.threads += field(&status, "Threads:").unwrap_or(1);
            usage.memory +=
                ["RssAnon:", "VmSwap:"].iter().filter_map(|it| field(&status, it)).sum::<u64>() << 10;
            usage.written += field(&io, "wchar:").unwrap_or(0);
            usage.stored += field(&io, "write_bytes:").unwrap_or(0);
        }
        usage
    }

    /// The closest upper bound that this folder's file system allows.
    pub fn written_to_the_disk_of(self, folder: &Path) -> u64 {
        let kind = rustix::fs::statfs(folder).map(|system| i128::from(system.f_type));
        let counts = kind.is_ok_and(|kind| COUNTING_FILE_SYSTEMS.map(i128::from).contains(&kind));
        if counts { self.stored } else { self.written }
    }
}

impl Threads {
    pub fn now() -> Option<Self> {
        let load = text("loadavg");
        let (running, all) = load.split(' ').nth(3)?.split_once('/')?;
        Some(Self { running: running.parse().ok()?, all: all.parse().ok()? })
    }
}

impl Memory {
    pub fn now() -> Option<Self> {
        let table = text("meminfo");
        let available = field(&table, "MemAvailable:")? + field(&table, "SwapFree:").unwrap_or(0);
        Some(Self { total: field(&table, "MemTotal:")? << 10, available: available << 10 })
    }
}

impl Limits {
    pub fn now() -> Self {
        let table = text("self/limits");
        Self { threads: field(&table, "Max processes"), memory: field(&table, "Max resident set") }
    }
}

impl Frozen {
    /// Stops the other groups in this process's session. It begins with the newest processes, so that a fork bomb is
    /// stopped at once, and leaves the caller some processor time.
    pub fn freeze() -> Self {
        let (own, mut groups) = (getpid().as_raw_pid(), BTreeSet::new());
        for process in table::ids().into_iter().rev().filter_map(table::read) {
            if process.session == own && process.group != own && groups.insert(process.group) {
                signal(process.group, Signal::STOP);
            }
        }
        Self(groups)
    }

    pub fn thaw(self) {
        self.0.into_iter().for_each(|group| signal(group, Signal::CONT));
    }
}

/// The ids of the processes that this one has started, and of theirs.
#[cfg(target_os = "linux")]
pub(crate) fn ids_of_descendants() -> Vec<u32> {
    descendants(getpid()).iter().map(|process| process.pid.cast_unsigned()).collect()
}

/// When memory runs out, the kernel is to kill this process or what it starts before the service or the user's programs.
pub fn be_killed_first() {
    let score = text("self/oom_score_adj");
    if score.trim().parse::<i32>().ok() < OUT_OF_MEMORY_SCORE.parse().ok() {
        fs::write("/proc/self/oom_score_adj", OUT_OF_MEMORY_SCORE).ok();
    }
}

fn signal(group: i32, signal: Signal) {
    Pid::from_raw(group).map(|group| kill_process_group(group, signal));
}

fn text(name: &str) -> String {
    String::from_utf8_lossy(&fs::read(format!("/proc/{name}")).unwrap_or_default()).into_owned()
}

/// The first number on the line that begins with `name`.
fn field(table: &str, name: &str) -> Option<u64> {
    table.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()
}
