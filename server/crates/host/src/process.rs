//! Processes that outlive the one that starts them.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};

use crate::os::descriptors::Inherited;

/// Makes `command` start as nobody's child, in a session of its own and with only its three standard
/// streams. An editor that kills its process tree or group then cannot reach it, and a CI job does not
/// wait on a pipe that it inherited.
///
/// The child that `spawn` returns is a go-between that exits at once: wait for it.
#[allow(unsafe_code, reason = "there is no safe way to act between fork and exec")]
pub fn detach(command: &mut Command) -> &mut Command {
    let inherited = Inherited::now();
    // SAFETY: the closure only makes system calls that are safe in a forked child, and does not allocate.
    unsafe {
        command.pre_exec(move || {
            match libc::fork() {
                -1 => return Err(io::Error::last_os_error()),
                0 => {}
                _ => libc::_exit(0),
            }
            rustix::process::setsid()?;
            // What `nohup` or an editor ignores would otherwise be ignored by every command too.
            for signal in 1..32 {
                libc::signal(signal, libc::SIG_DFL);
            }
            inherited.close_on_exec();
            Ok(())
        })
    }
}

/// Makes `command` lead a session and a process group of its own. It then cannot take over our terminal, and a
/// program that insists on one fails at once instead of waiting for it.
#[allow(unsafe_code, reason = "there is no safe way to act between fork and exec")]
pub fn without_terminal(command: &mut Command) -> &mut Command {
    // SAFETY: the closure makes one system call, which is safe in a forked child, and does not allocate.
    unsafe { command.pre_exec(|| rustix::process::setsid().map(drop).map_err(io::Error::from)) }
}

/// Does for the calling process what [`detach`] does for a child. It must have one thread, and nothing open.
///
/// Its parent can then start it with no `fork`, whose cost grows with the parent's size. The process that was
/// started exits here, so the parent must wait for that one.
#[allow(unsafe_code, reason = "there is no safe way to fork")]
pub fn detach_self() -> io::Result<()> {
    // SAFETY: with one thread, the child of a fork may do anything. No handler is installed, and none is replaced.
    unsafe {
        match libc::fork() {
            -1 => return Err(io::Error::last_os_error()),
            0 => {}
            _ => libc::_exit(0),
        }
        // Rust itself ignores or handles these, and gives a child the defaults.
        for signal in (1..32).filter(|signal| ![libc::SIGBUS, libc::SIGPIPE, libc::SIGSEGV].contains(signal))
        {
            libc::signal(signal, libc::SIG_DFL);
        }
    }
    rustix::process::setsid()?;
    Inherited::now().close();
    Ok(())
}

/// Asks a service to stop on purpose.
pub fn ask_to_stop(pid: u32) -> io::Result<()> {
    signal(pid, Signal::TERM)
}

/// Asks a service whose socket was deleted to listen again.
pub fn ask_to_listen(pid: u32) -> io::Result<()> {
    signal(pid, Signal::USR1)
}

fn signal(pid: u32, signal: Signal) -> io::Result<()> {
    let pid = i32::try_from(pid).ok().and_then(Pid::from_raw).ok_or(io::ErrorKind::InvalidInput)?;
    Ok(kill_process(pid, signal)?)
}
