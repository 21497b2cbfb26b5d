//! Starts a process's children, and waits for all of them.

use std::process::{Child, Command};
use std::sync::{Arc, mpsc};
use std::{io, thread};

use rustix::io::Errno;
use rustix::process::{Pid, WaitOptions, wait};
use serde::{Deserialize, Serialize};
use sidekeep_host::Channel;
use sidekeep_host::os::processes;

use super::spool::Ending;

/// What the parent of a command's shell tells of it.
#[derive(Serialize, Deserialize)]
pub enum Report {
    /// A sandbox says this before it starts the shell, so without it nothing has run there.
    Begun,
    ShellEnded(Ending),
    Childless,
}

/// A thread that waits for this process's children, and reports on them.
pub struct Reaper {
    shell: mpsc::Sender<Option<Pid>>,
    reports: Channel,
}

impl Reaper {
    pub fn ready() -> io::Result<Self> {
        let ((shell, its_id), (reports, teller)) = (mpsc::channel(), Channel::pair()?);
        thread::Builder::new().spawn(move || {
            let Ok(shell) = its_id.recv() else { return };
            let tell = |report| _ = teller.send(&report, None);
            reap(|pid, ending| _ = (Some(pid) == shell).then(|| tell(Report::ShellEnded(ending))));
            tell(Report::Childless);
        })?;
        Ok(Self { shell, reports })
    }

    /// Call this once the children have been started.
    pub fn begin(self, shell: Option<Pid>) -> Arc<Channel> {
        self.shell.send(shell).ok();
        Arc::new(self.reports)
    }
}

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
