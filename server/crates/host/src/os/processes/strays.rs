//! Finds a command's processes on a system that gives orphans to its first process.
//!
//! A process is the command's if it is in the runner's session, has the runner's mark among its variables or in its
//! sandbox, was found before, or descends from any of those. So only one outside the sandbox can be missed.

use std::collections::BTreeSet;
use std::sync::{LazyLock, Mutex, PoisonError};
use std::thread;
use std::time::Instant;

use super::{Process, all, descendants_among, table};
use crate::os::waiting::pause_since;
use crate::random_id;

const MARK_PREFIX: &str = "SIDEKEEP_MARK_";
const MARK_LENGTH: usize = 12;

/// It differs for each runner, so a command that runs another Sidekeep hands on both variables.
static MARK: LazyLock<String> = LazyLock::new(|| format!("{MARK_PREFIX}{}", random_id(MARK_LENGTH)));
/// The id and the start of each process that the last search found. The first signal may end its parent.
static FOUND: Mutex<BTreeSet<(i32, u64)>> = Mutex::new(BTreeSet::new());

/// The name of a variable that this process gives its command, and of a service that the command's sandbox allows.
pub fn mark() -> &'static str {
    &MARK
}

/// Whether the process's sandbox allows the mark and refuses a name like it. No other can tell the two apart.
pub fn is_in_a_sandbox_with(mark: &str, pid: i32) -> bool {
    // The refusal is asked for first, since a process with no sandbox is allowed both and may be about to enter one.
    table::may_look_up(pid, &format!("{mark}0")) == Some(false) && table::may_look_up(pid, mark) == Some(true)
}

/// Finds what is left of the command of a runner that has died. The mark was read from a file, so it is checked.
pub fn left_behind(mark: &str) -> Vec<Process> {
    let is_a_mark = mark.strip_prefix(MARK_PREFIX).is_some_and(|random| random.len() == MARK_LENGTH);
    let is_left = |process: &Process| is_a_mark && has_the_mark(process, mark);
    all()
        .into_iter()
        .filter(|process| process.pid != std::process::id().cast_signed())
        .filter(is_left)
        .collect()
}

fn has_the_mark(process: &Process, mark: &str) -> bool {
    let has_the_variable = || {
        let variables = table::variables(process.pid);
        variables.split(|byte| *byte == 0).any(|variable| variable.starts_with(mark.as_bytes()))
    };
    // What was said of a process that has ended meanwhile means nothing.
    (is_in_a_sandbox_with(mark, process.pid) || has_the_variable()) && lives(process)
}

pub fn find() -> Vec<Process> {
    let runner = std::process::id().cast_signed();
    let began = table::read(runner).map_or(0, |runner| runner.started);
    let mut earlier = FOUND.lock().unwrap_or_else(PoisonError::into_inner);
    let is_ours = |process: &Process| {
        process.session == runner
            || earlier.contains(&(process.pid, process.started))
            || (process.started >= began && has_the_mark(process, mark()))
    };
    let living = all().into_iter().filter(|process| process.pid != runner && !process.is_a_zombie);
    let (mut found, others): (Vec<_>, Vec<_>) = living.partition(is_ours);
    let parents = found.iter().map(|process| process.pid).chain([runner]).collect();
    found.extend(descendants_among(others, parents));
    *earlier = found.iter().map(|process| (process.pid, process.started)).collect();
    found
}

fn lives(process: &Process) -> bool {
    table::read(process.pid).is_some_and(|now| now.started == process.started && !now.is_a_zombie)
}

/// The whole table is searched again only when all that it held have ended.
pub fn wait_until_all_have_ended() {
    loop {
        // A process that forks and ends during one search can slip through it, so it takes two that find nothing.
        let Some(found) = (0..2).map(|_| find()).find(|found| !found.is_empty()) else { return };
        let started = Instant::now();
        while found.iter().any(lives) {
            thread::sleep(pause_since(started));
        }
    }
}
