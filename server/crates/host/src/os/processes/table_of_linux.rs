//! Linux's table of processes, which is in `/proc`.

use std::fs;

use super::Process;

pub fn ids() -> Vec<i32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

/// The fields are those of proc_pid_stat(5). The name before them may hold any bytes.
pub(super) fn read(pid: i32) -> Option<Process> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
    Some(Process {
        pid,
        parent: fields.get(1)?.parse().ok()?,
        group: fields.get(2)?.parse().ok()?,
        session: fields.get(3)?.parse().ok()?,
        started: fields.get(19)?.parse().ok()?,
        is_a_zombie: fields[0] == "Z",
    })
}

pub fn name(pid: i32) -> Option<String> {
    fs::read_to_string(format!("/proc/{pid}/comm")).ok().map(|name| name.trim_end().to_owned())
}

/// The variables with which it started, each ended by a NUL. There are none if it does not let itself be looked at.
pub fn variables(pid: i32) -> Vec<u8> {
    fs::read(format!("/proc/{pid}/environ")).unwrap_or_default()
}

/// Whether its sandbox allows the service. Linux has no such services, so the stand-in for `sandbox-exec` shows each
/// that it allows as a folder in `/dev`.
pub fn may_look_up(pid: i32, service: &str) -> Option<bool> {
    fs::exists(format!("/proc/{pid}/root/dev/{service}")).ok()
}

/// Names the moment from which a process's start is counted.
pub fn boot() -> Option<String> {
    fs::read_to_string("/proc/sys/kernel/random/boot_id").ok().map(|boot| boot.trim().to_owned())
}
