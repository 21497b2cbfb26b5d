//! Finds a command's processes on a system that gives orphans to its first process.
//!
//! A process is the command's if it is in the runner's session, has the runner's mark among its variables, was found
//! before, or descends from any of those. Only an orphan that has left the session and shows no mark is missed.

use std::collections::BTreeSet;
use std::process::Command;
use std::sync::{LazyLock, Mutex, PoisonError};
use std::thread;
use std::time::Instant;

use super::{Process, all, descendants_among, table};
use crate::os::waiting::pause_since;
use crate::random_id;

/// The variable's name differs for each runner, so a command that runs another Sidekeep hands on both.
static MARK: LazyLock<String> = LazyLock::new(|| format!("SIDEKEEP_MARK_{}", random_id(12)));
/// The id and the start of each process that the last search found. The first signal may end its parent.
static FOUND: Mutex<BTreeSet<(i32, u64)>> = Mutex::new(BTreeSet::new());

pub fn mark(shell: &mut Command) {
    shell.env(&*MARK, "1");
}

pub fn find() -> Vec<Process> {
    let runner = std::process::id().cast_signed();
    let began = table::read(runner).map_or(0, |runner| runner.started);
    let mut earlier = FOUND.lock().unwrap_or_else(PoisonError::into_inner);
    let is_marked = |process: &Process| {
        let variables = table::variables(process.pid);
        variables.split(|byte| *byte == 0).any(|variable| variable.starts_with(MARK.as_bytes()))
    };
    let is_ours = |process: &Process| {
        process.session == runner
            || earlier.contains(&(process.pid, process.started))
            || (process.started >= began && is_marked(process))
    };
    let living = all().into_iter().filter(|process| process.pid != runner && !process.is_a_zombie);
    let (mut found, others): (Vec<_>, Vec<_>) = living.partition(is_ours);
    let parents = found.iter().map(|process| process.pid).chain([runner]).collect();
    found.extend(descendants_among(others, parents));
    *earlier = found.iter().map(|process| (process.pid, process.started)).collect();
    found
}

/// The whole table is searched again only when all that it held have ended.
pub fn wait_until_all_have_ended() {
    let lives = |process: &Process| {
        table::read(process.pid).is_some_and(|now| now.started == process.started && !now.is_a_zombie)
    };
    loop {
        // A process that forks and ends during one search can slip through it, so it takes two that find nothing.
        let Some(found) = (0..2).map(|_| find()).find(|found| !found.is_empty()) else { return };
        let started = Instant::now();
        while found.iter().any(lives) {
            thread::sleep(pause_since(started));
        }
    }
}
