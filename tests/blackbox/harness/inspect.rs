//! Looks at processes from outside: through `/proc` on Linux, and with `ps` and `lsof` on macOS.

use std::fs;
use std::path::Path;
use std::process::Command;

const HAS_PROC: bool = cfg!(target_os = "linux");
const BINARY: &str = env!("CARGO_BIN_EXE_sidekeep");

/// A zombie is not alive: a container may have nobody to reap it.
pub fn is_alive(pid: u32) -> bool {
    let state = if HAS_PROC { status_field(pid, "State") } else { column(pid, "state") };
    state.is_some_and(|state| !state.starts_with(['Z', 'X']))
}

pub fn parent_of(pid: u32) -> Option<u32> {
    if HAS_PROC { status_field(pid, "PPid") } else { column(pid, "ppid") }?.parse().ok()
}

/// They are joined by spaces.
pub(super) fn arguments(pid: u32) -> String {
    if !HAS_PROC {
        return column(pid, "args").unwrap_or_default();
    }
    String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default()).replace('\0', " ")
}

/// Whether this process ignores the signal, as a shell that it starts then does.
pub(super) fn is_ignored(signal: i32) -> bool {
    let script = format!("ulimit -c 0; kill -{signal} $$; exit 0");
    Command::new("/bin/sh").args(["-c", &script]).status().unwrap().success()
}

/// The processes that work in `folder`, or that are Sidekeep and were given it.
pub(super) fn at_work_in(folder: &Path) -> Vec<u32> {
    if !HAS_PROC {
        return listed_at_work_in(folder);
    }
    let is_there = |pid: &u32| {
        let link = |name| fs::read_link(format!("/proc/{pid}/{name}")).unwrap_or_default();
        ["cwd", "exe"].into_iter().any(|name| link(name).starts_with(folder))
            || (link("exe").to_string_lossy().starts_with(BINARY)
                && arguments(*pid).contains(&*folder.to_string_lossy()))
    };
    all().filter(is_there).collect()
}

/// The shells whose command holds `text`, and that know themselves as `own_id`.
pub(super) fn shells(text: &str, own_id: &str) -> Vec<u32> {
    let runs_it = |pid: &u32| arguments(*pid).contains(text);
    if !HAS_PROC {
        return own_id.parse().into_iter().filter(runs_it).collect();
    }
    let has_id =
        |pid: &u32| status_field(*pid, "NSpid").is_some_and(|ids| ids.rsplit('\t').next() == Some(own_id));
    all().filter(runs_it).filter(has_id).collect()
}

fn all() -> impl Iterator<Item = u32> {
    fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

fn status_field(pid: u32, name: &str) -> Option<String> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    status.lines().find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim().to_owned()))
}

fn column(pid: u32, name: &str) -> Option<String> {
    let value = printed("ps", &["-ww", "-o", &format!("{name}="), "-p", &pid.to_string()]);
    Some(value.trim().to_owned()).filter(|value| !value.is_empty())
}

fn listed_at_work_in(folder: &Path) -> Vec<u32> {
    let (mut found, mut pid) = (Vec::new(), None);
    for line in printed("lsof", &["-n", "-P", "-w", "-d", "cwd", "-F", "pn"]).lines() {
        pid = line.strip_prefix('p').map_or(pid, |id| id.parse::<u32>().ok());
        found.extend(
            pid.filter(|_| line.strip_prefix('n').is_some_and(|at| Path::new(at).starts_with(folder))),
        );
    }
    for line in printed("ps", &["-A", "-ww", "-o", "pid=", "-o", "args="]).lines() {
        let (pid, words) = line.trim_start().split_once(' ').unwrap_or_default();
        let is_sidekeep = ["sidekeep __", BINARY].iter().any(|start| words.trim_start().starts_with(start));
        found.extend(
            pid.parse::<u32>().ok().filter(|_| is_sidekeep && words.contains(&*folder.to_string_lossy())),
        );
    }
    found.sort_unstable();
    found.dedup();
    found
}

fn printed(program: &str, arguments: &[&str]) -> String {
    let mut command = Command::new(program);
    let output = command.args(arguments).env("PATH", "/usr/bin:/bin:/usr/sbin").current_dir("/").output();
    String::from_utf8_lossy(&output.unwrap_or_else(|error| panic!("cannot run {program}: {error}")).stdout)
        .into_owned()
}

#[test]
fn the_programs_that_a_mac_has_find_a_projects_service_and_commands() {
    let project = super::Project::new();
    let mut rpc = project.rpc();
    rpc.create_session();
    let sleeper = super::Running::start(project.program("sleep").arg("600"));
    let found = listed_at_work_in(project.scratch());
    assert!(found.contains(&project.wait_for_service()) && found.contains(&sleeper.pid()), "{found:?}");
    assert!(!found.contains(&std::process::id()));
    assert_eq!(column(sleeper.pid(), "args").as_deref(), Some("sleep 600"));
    assert_eq!(column(sleeper.pid(), "ppid"), Some(std::process::id().to_string()));
}
