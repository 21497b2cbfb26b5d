//! The runner's handle on a recording: it starts the command under the filter, and ends the recording after it.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde::{Deserialize, Serialize};
use sidekeep_host::os::calls::{Beneath, Listener, Operation};
use sidekeep_undo::{Holder, Versions};

use crate::listen::Listening;
use crate::{NoRoom, Recording};

/// What a recorder needs to know.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Order {
    pub root: PathBuf,
    pub recording: Recording,
    /// The folder of the undo store.
    pub store: PathBuf,
    pub quota: u64,
    pub holder: Holder,
    pub is_background: bool,
}

impl Order {
    pub(crate) fn versions(&self) -> Versions {
        let versions = Versions::new(self.store.clone());
        versions.set_quota(self.quota);
        versions
    }
}

pub struct Recorder {
    filtered: FilteredThread,
    listening: JoinHandle<io::Result<Option<NoRoom>>>,
    /// It gives the error that kept the recorder from beginning, and is closed once that has begun.
    failure_to_begin: mpsc::Receiver<io::Error>,
    recording: Recording,
    shared: Arc<Shared>,
}

/// What the runner's thread and the recorder's tell each other.
#[derive(Default)]
pub(crate) struct Shared {
    is_ending: AtomicBool,
    /// The thread that builds the sandbox, or zero until that has made a call.
    builder: AtomicU32,
    time_paused: Mutex<Duration>,
    made_folders: Mutex<Vec<PathBuf>>,
}

/// A filter binds only the thread that installs it, so the rest of the process stays free to keep files.
struct FilteredThread {
    commands: mpsc::Sender<Command>,
    children: mpsc::Receiver<io::Result<Child>>,
}

impl Recorder {
    /// This returns before the recorder is ready.
    pub fn start(order: Order) -> io::Result<Self> {
        let (filtered, listener) = FilteredThread::start()?;
        let (recording, shared) = (order.recording.clone(), Arc::new(Shared::default()));
        let (beginning, failure_to_begin) = mpsc::channel();
        let its_shared = shared.clone();
        let listening = thread::Builder::new().spawn(move || {
            let listener = listener.recv().unwrap_or_else(|_| Err(lost_thread()));
            let began = listener.and_then(|listener| Listening::begin(order, listener, its_shared));
            let listening = began.map_err(|error| beginning.send(error)).ok();
            drop(beginning);
            listening.map_or(Ok(None), Listening::run)
        })?;
        Ok(Self { filtered, listening, failure_to_begin, recording, shared })
    }

    /// No command may be started before this has succeeded.
    pub fn wait_until_ready(&self) -> io::Result<()> {
        self.failure_to_begin.recv().map_or(Ok(()), Err)
    }

    /// The command is dropped once it has started, with any descriptors that it holds. It must be a sandbox, whose
    /// first process only sets that up.
    pub fn spawn(&self, command: Command) -> io::Result<Child> {
        self.shared.builder.store(0, Ordering::SeqCst);
        self.filtered.spawn(command)
    }

    /// How long the command has waited for a person's answer.
    pub fn time_paused(&self) -> Duration {
        *self.shared.time_paused.lock()
    }

    /// Call this once the command has ended. `made_folders` were made for it, and are relative to the root.
    /// It gives the first change that was refused for lack of room.
    pub fn finish(self, made_folders: Vec<PathBuf>) -> io::Result<Option<NoRoom>> {
        self.wait_until_ready()?;
        *self.shared.made_folders.lock() = made_folders;
        self.shared.is_ending.store(true, Ordering::SeqCst);
        self.recording.ring()?;
        join(self.listening)
    }
}

impl Shared {
    pub fn is_ending(&self) -> bool {
        self.is_ending.load(Ordering::SeqCst)
    }

    /// Bubblewrap makes some eighty calls for its mount points before it starts the command. They all come from
    /// the first caller, which then stays as the sandbox's first process, so its id passes to no other.
    pub fn is_the_builder(&self, thread: u32) -> bool {
        let earlier = self.builder.compare_exchange(0, thread, Ordering::SeqCst, Ordering::SeqCst);
        earlier.is_ok() || earlier == Err(thread)
    }

    pub fn add_time_paused(&self, time: Duration) {
        *self.time_paused.lock() += time;
    }

    pub fn take_made_folders(&self) -> Vec<PathBuf> {
        std::mem::take(&mut self.made_folders.lock())
    }
}

impl FilteredThread {
    /// The receiver gives the filter's listener, once that is installed.
    fn start() -> io::Result<(Self, mpsc::Receiver<io::Result<Listener>>)> {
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
        Ok((Self { commands, children }, listener))
    }

    fn spawn(&self, command: Command) -> io::Result<Child> {
        self.commands.send(command).map_err(|_| lost_thread())?;
        self.children.recv().map_err(|_| lost_thread())?
    }
}

/// Tries whether this machine lets a command be recorded. `sandbox` is the command line to which a program is
/// added. The error says why not.
pub fn probe(mut sandbox: Command) -> Result<(), String> {
    const GLANCE: Timespec = Timespec { tv_sec: 0, tv_nsec: 1_000_000 };
    let trial = || {
        let (filtered, listener) = FilteredThread::start()?;
        let listener = listener.recv().map_err(|_| lost_thread())??;
        let everything = Beneath::open(Path::new("/"))?;
        everything.locate(Path::new("dev/null"))?;
        sandbox.args(["/bin/sh", "-c", ": > /dev/null"]);
        sandbox.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (mut child, mut saw_the_write) = (filtered.spawn(sandbox)?, false);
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

fn join<T>(thread: JoinHandle<io::Result<T>>) -> io::Result<T> {
    thread.join().map_err(|_| lost_thread())?
}

fn lost_thread() -> io::Error {
    io::Error::other("a thread of the recorder has ended")
}
