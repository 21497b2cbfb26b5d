//! The first process of a sandbox. It starts one command after another for its runner, while the sandbox stays exactly
//! as it was built. When it exits, the kernel ends all else in there.
//!
//! No command can end it, trace it or reach its channel.

use std::os::fd::OwnedFd;
use std::{env, io, thread};

use rustix::process::{Pid, getpid};
use sidekeep_host::Channel;
use sidekeep_host::os::inside::{MountTable, Residue, seclude};
use sidekeep_host::os::name_this_process;

use super::children::Report;
use super::spool::Ending;
use super::task::Script;
use super::{FIRST_PROCESS_ARGUMENT, children, not_for_people};

/// This is its main function. Its further arguments are the places on which bubblewrap was to mount something.
pub fn run() -> io::Result<()> {
    if !getpid().is_init() {
        return Err(not_for_people(FIRST_PROCESS_ARGUMENT));
    }
    sidekeep_host::os::processes::usage::be_killed_first();
    name_this_process("sidekeep");
    seclude()?;
    let runner = Channel::inherited()?;
    let (mounts, residue) = (MountTable::read()?, Residue::read()?);
    let (mut is_new, mut has_checked) = (true, true);
    // A message with no script says that one is about to come.
    while let Some((script, output)) = runner.receive::<Option<Script>>()? {
        // A file that was replaced outside has lost the mount that protected or hid it.
        if (script.is_none() || !has_checked) && MountTable::read()? != mounts {
            break;
        }
        has_checked = script.is_none();
        let Some((script, output)) = script.zip(output) else { continue };
        runner.send(&Report::Begun, None)?;
        run_to_end(&script, output, &runner);
        runner.send(&Report::Childless, None)?;
        // The runner comes first, if it shares this processor.
        thread::yield_now();
        // A mount may also have been lost just before the table was first read.
        let lacks_a_mount = || env::args_os().skip(2).any(|place| !mounts.has_a_mount_on(place.as_ref()));
        if (is_new && lacks_a_mount()) || Residue::read()? != residue {
            break;
        }
        is_new = false;
    }
    Ok(())
}

/// The command goes on if the runner has died, until the service has learnt of that.
fn run_to_end(script: &Script, output: OwnedFd, runner: &Channel) {
    let tell = |ending| _ = runner.send(&Report::ShellEnded(ending), None);
    let started = script.shell(None, output).and_then(|shell| children::start(shell, |mut it| it.spawn()));
    let shell = match started {
        Ok(shell) => Pid::from_child(&shell),
        Err(error) => return tell(Ending::Failed(error.to_string())),
    };
    children::reap(|pid, ending| match ending {
        _ if pid != shell => {}
        Ending::Signalled(signal) => tell(Ending::Exited(128 + signal)),
        ending => tell(ending),
    });
}
