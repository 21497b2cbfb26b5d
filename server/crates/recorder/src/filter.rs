//! The filter under which a runner starts its sandboxes. It lasts from one command to the next.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::{io, thread};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use sidekeep_host::os::calls::{Beneath, Listener, Operation};

pub struct Filter {
    pub(crate) thread: FilteredThread,
    pub(crate) listener: Listener,
    /// The first process of the sandbox that was started last, or zero.
    pub(crate) builder: u32,
}

/// A filter binds only the thread that installs it, so the rest of the process stays free to keep files.
pub(crate) struct FilteredThread {
    commands: mpsc::Sender<Command>,
    children: mpsc::Receiver<io::Result<Child>>,
}

impl Filter {
    pub fn install() -> io::Result<Self> {
        let (commands, to_spawn) = mpsc::channel::<Command>();
        let (spawned, children) = mpsc::channel();
        let (installed, listener) = mpsc::channel();
        thread::Builder::new().spawn(move || {
            installed.send(Listener::install()).ok();
            for mut command in to_spawn {
                let child = command.spawn();
                drop(command);
                spawned.send(child).ok();
            }
        })?;
        let listener = listener.recv().map_err(|_| lost_thread())??;
        Ok(Self { thread: FilteredThread { commands, children }, listener, builder: 0 })
    }
}

impl FilteredThread {
    pub fn spawn(&self, command: Command) -> io::Result<Child> {
        self.commands.send(command).map_err(|_| lost_thread())?;
        self.children.recv().map_err(|_| lost_thread())?
    }
}

/// Tries whether this machine lets a command be recorded. `sandbox` is the command line to which a program is
/// added. The error says why not.
pub fn probe(mut sandbox: Command) -> Result<(), String> {
    const GLANCE: Timespec = Timespec { tv_sec: 0, tv_nsec: 1_000_000 };
    let trial = || {
        let Filter { thread, listener, .. } = Filter::install()?;
        let everything = Beneath::open(Path::new("/"))?;
        everything.locate(Path::new("dev/null"))?;
        sandbox.args(["/bin/sh", "-c", ": > /dev/null"]);
        sandbox.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (mut child, mut saw_the_write) = (thread.spawn(sandbox)?, false);
        loop {
            if let Some(status) = child.try_wait()? {
                return Ok::<_, io::Error>(status.success() && saw_the_write);
            }
            let has_call = poll(&mut [PollFd::new(&listener, PollFlags::IN)], Some(&GLANCE)) == Ok(1);
            if has_call && let Some(call) = listener.receive()? {
                let operation = listener.operation(&call, &everything);
                saw_the_write |= operation == Ok(Some(Operation::Write("dev/null".into())));
                listener.answer(call, operation.map(drop));
            }
        }
    };
    match trial() {
        Ok(true) => Ok(()),
        Ok(false) => {
            Err("this system does not let Sidekeep look at the calls of a sandboxed command".to_owned())
        }
        Err(error) => Err(format!("a seccomp listener cannot be used here ({error})")),
    }
}

pub(crate) fn lost_thread() -> io::Error {
    io::Error::other("a thread of the recorder has ended")
}
