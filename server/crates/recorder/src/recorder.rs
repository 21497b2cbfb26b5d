//! The runner's handle on a recording: it starts the command under the filter, and ends the recording after it.

use std::io;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use sidekeep_host::os::calls::Listener;
use sidekeep_undo::{Holder, Versions};

use crate::filter::{Filter, FilteredThread, lost_thread};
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
    listening: JoinHandle<io::Result<(Listener, Option<NoRoom>)>>,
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

impl Recorder {
    /// This returns before the recorder is ready.
    pub fn start(order: Order, Filter { thread: filtered, listener, builder }: Filter) -> io::Result<Self> {
        let recording = order.recording.clone();
        let shared = Arc::new(Shared { builder: builder.into(), ..Shared::default() });
        let (beginning, failure_to_begin) = mpsc::channel();
        let its_shared = shared.clone();
        let listening = thread::Builder::new().spawn(move || {
            let began = Listening::begin(order, listener, its_shared).map_err(|error| beginning.send(error));
            drop(beginning);
            began.map_err(|_| lost_thread())?.run()
        })?;
        Ok(Self { filtered, listening, failure_to_begin, recording, shared })
    }

    /// No command may be started before this has succeeded.
    pub fn wait_until_ready(&self) -> io::Result<()> {
        self.failure_to_begin.recv().map_or(Ok(()), Err)
    }

    /// The command is dropped once it has started, with any descriptors that it holds. It must be a sandbox, whose
    /// first process only sets that up and starts commands.
    pub fn spawn(&self, command: Command) -> io::Result<Child> {
        self.shared.builder.store(0, Ordering::SeqCst);
        self.filtered.spawn(command)
    }

    /// How long the command has waited for a person's answer.
    pub fn time_paused(&self) -> Duration {
        *self.shared.time_paused.lock()
    }

    /// Call this once the command has ended. `made_folders` were made for it, and are relative to the root.
    /// It gives the filter back, with the first change that was refused for lack of room.
    pub fn finish(self, made_folders: Vec<PathBuf>) -> io::Result<(Filter, Option<NoRoom>)> {
        self.wait_until_ready()?;
        *self.shared.made_folders.lock() = made_folders;
        self.shared.is_ending.store(true, Ordering::SeqCst);
        self.recording.ring()?;
        let (listener, refused) = self.listening.join().map_err(|_| lost_thread())??;
        let builder = self.shared.builder.load(Ordering::SeqCst);
        Ok((Filter { thread: self.filtered, listener, builder }, refused))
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
