//! The processes that the benchmark has started, directly or not, as `/proc` shows them.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use std::{fs, thread};

use rustix::process::{Pid, Signal, kill_process};

use crate::Result;

/// For a process to end by itself, and again after each signal.
pub const GRACE: Duration = Duration::from_secs(10);

/// In [its namespace](crate::isolation), that is all but the benchmark and its parent.
pub fn started() -> Result<Vec<u32>> {
    let mut all = numbered("/proc")?;
    // One that has ended, but has not been collected, has no memory.
    all.retain(|&pid| pid != 1 && pid != std::process::id() && memory(pid, "VmRSS").is_some());
    Ok(all)
}

/// In MiB.
pub fn resident() -> Result<f64> {
    Ok(started()?.into_iter().filter_map(|pid| memory(pid, "VmRSS")).sum())
}

/// In MiB.
pub fn peak(pid: u32) -> Result<f64> {
    Ok(memory(pid, "VmHWM").ok_or("the kernel reports no peak memory")?)
}

/// How often each of their threads has left a processor.
pub fn context_switches() -> Result<BTreeMap<u32, u64>> {
    let mut switches = BTreeMap::new();
    for pid in started()? {
        for thread in numbered(&format!("/proc/{pid}/task"))? {
            let kinds = ["voluntary_ctxt_switches", "nonvoluntary_ctxt_switches"];
            let count: Option<u64> = kinds.into_iter().map(|kind| status(thread, kind)).sum();
            switches.extend(count.map(|count| (thread, count)));
        }
    }
    Ok(switches)
}

pub fn end() -> Result<()> {
    for signal in [Signal::TERM, Signal::KILL] {
        for pid in started()?.into_iter().filter_map(|pid| Pid::from_raw(pid.cast_signed())) {
            // It may have ended since it was listed.
            kill_process(pid, signal).ok();
        }
        if holds_within(GRACE, || Ok(started()?.is_empty()))? {
            return Ok(());
        }
    }
    Err("a process does not end".into())
}

pub fn holds_within(time: Duration, mut condition: impl FnMut() -> Result<bool>) -> Result<bool> {
    let start = Instant::now();
    while !condition()? {
        if start.elapsed() > time {
            return Ok(false);
        }
        thread::sleep(Duration::from_millis(10));
    }
    Ok(true)
}

fn numbered(folder: &str) -> Result<Vec<u32>> {
    Ok(fs::read_dir(folder)?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect())
}

fn memory(pid: u32, field: &str) -> Option<f64> {
    status(pid, field).map(|kib| kib as f64 / 1024.0)
}

fn status(thread: u32, field: &str) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{thread}/status")).ok()?;
    let value = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'))?;
    value.split_whitespace().next()?.parse().ok()
}
