//! Starts a process's children, and waits for all of them.

use std::io;
use std::process::{Child, Command};

use rustix::io::Errno;
use rustix::process::{Pid, WaitOptions, wait};
use sidekeep_host::os::processes;

use super::spool::Ending;

/// `spawn` must drop the command, because that holds the writing ends of pipes.
pub fn start(command: Command, spawn: impl FnOnce(Command) -> io::Result<Child>) -> io::Result<Child> {
    let program = command.get_program().display().to_string();
    spawn(command).map_err(|error| io::Error::other(format!("cannot run {program}: {error}")))
}

/// Returns once none is left, and tells `on_end` how each ended. Adopted orphans are reaped as they end, or a script
/// that waits for one to go would wait for ever.
pub fn reap(mut on_end: impl FnMut(Pid, Ending)) {
    loop {
        match wait(WaitOptions::empty()) {
            Ok(Some((pid, status))) => {
                let signalled = || Ending::Signalled(status.terminating_signal().unwrap_or(0));
                on_end(pid, status.exit_status().map_or_else(signalled, Ending::Exited));
            }
            Ok(None) | Err(Errno::INTR) => {}
            Err(_) => return processes::wait_for_orphans(),
        }
    }
}
