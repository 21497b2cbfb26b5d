//! Sleeps until one of a few files or folders changes.
//!
//! The libraries for this follow whole folders. On macOS they either hear nothing of a file that its writer holds open,
//! or open every file in the folder, and closing one would drop the locks that SQLite has on it.

use std::io::{self, PipeReader};
use std::path::Path;

use crate::{Folders, Store};

/// It notes what happens from the moment that each thing is added, so a look after that misses nothing.
pub struct ChangeWatch(imp::Watch);

impl ChangeWatch {
    pub fn new() -> io::Result<Self> {
        imp::Watch::new().map(Self)
    }

    /// Watches a file's content, or the names in a folder. What does not exist yet is waited for.
    pub fn add(&mut self, path: &Path) -> io::Result<()> {
        let nearest = || path.ancestors().find(|place| place.exists());
        while let Some(place) = nearest() {
            match self.0.add(place) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                // Something may have been made or removed on the way before the watch began.
                added if added.is_ok() && nearest() == Some(place) => break,
                _ => {}
            }
        }
        Ok(())
    }

    /// Watches for any workspace to get a store.
    pub fn add_new_stores(&mut self, folders: &Folders) -> io::Result<()> {
        self.add(&folders.state.join("paths"))
    }

    /// Watches for the end of the store's service, which changes no file if it is killed.
    pub fn add_service(&mut self, store: &Store) -> io::Result<()> {
        self.0.add_service(store)
    }

    /// Also returns once the other end of `stop` is closed.
    pub fn wait(self, stop: &PipeReader) -> io::Result<()> {
        self.0.wait(stop)
    }
}

#[cfg(target_os = "linux")]
mod imp {
    use std::io::{self, PipeReader};
    use std::os::fd::OwnedFd;
    use std::path::Path;

    use rustix::event::{PollFd, PollFlags, poll};
    use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
    use rustix::io::{Errno, retry_on_intr};

    use crate::Store;

    pub struct Watch(OwnedFd);

    impl Watch {
        pub fn new() -> io::Result<Self> {
            Ok(Self(inotify::init(CreateFlags::CLOEXEC)?))
        }

        pub fn add(&mut self, path: &Path) -> io::Result<()> {
            let within = match path.is_dir() {
                true => WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE,
                false => WatchFlags::MODIFY | WatchFlags::ATTRIB,
            };
            inotify::add_watch(&self.0, path, within | WatchFlags::DELETE_SELF | WatchFlags::MOVE_SELF)?;
            Ok(())
        }

        /// The kernel closes the service's lock, however that ends.
        pub fn add_service(&mut self, store: &Store) -> io::Result<()> {
            match inotify::add_watch(&self.0, store.lock(), WatchFlags::CLOSE_WRITE) {
                Ok(_) | Err(Errno::NOENT) => Ok(()),
                Err(error) => Err(error.into()),
            }
        }

        pub fn wait(self, stop: &PipeReader) -> io::Result<()> {
            let mut both = [PollFd::new(&self.0, PollFlags::IN), PollFd::new(stop, PollFlags::IN)];
            retry_on_intr(|| poll(&mut both, None))?;
            Ok(())
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod imp {
    use std::fs::File;
    use std::io::{self, PipeReader};
    use std::os::fd::{AsRawFd, OwnedFd};
    use std::path::Path;
    use std::ptr;

    use rustix::event::kqueue::{Event, EventFilter, EventFlags, ProcessEvents, VnodeEvents, kevent, kqueue};
    use rustix::io::retry_on_intr;
    use rustix::process::Pid;

    use crate::{ServiceLock, Store};

    pub struct Watch {
        queue: OwnedFd,
        files: Vec<File>,
    }

    impl Watch {
        pub fn new() -> io::Result<Self> {
            Ok(Self { queue: kqueue()?, files: Vec::new() })
        }

        pub fn add(&mut self, path: &Path) -> io::Result<()> {
            let file = File::open(path)?;
            let flags = VnodeEvents::WRITE | VnodeEvents::EXTEND | VnodeEvents::DELETE | VnodeEvents::RENAME;
            let filter = EventFilter::Vnode { vnode: file.as_raw_fd(), flags };
            self.files.push(file);
            self.register(filter)
        }

        pub fn add_service(&mut self, store: &Store) -> io::Result<()> {
            match ServiceLock::holder(store)?.and_then(|pid| Pid::from_raw(pid.cast_signed())) {
                Some(pid) => self.register(EventFilter::Proc { pid, flags: ProcessEvents::EXIT }),
                None => Ok(()),
            }
        }

        pub fn wait(self, stop: &PipeReader) -> io::Result<()> {
            self.register(EventFilter::Read(stop.as_raw_fd()))?;
            self.exchange(&[], &mut [event(EventFilter::Read(stop.as_raw_fd()))])
        }

        fn register(&self, filter: EventFilter) -> io::Result<()> {
            self.exchange(&[event(filter)], &mut [])
        }

        /// It waits only if there is room for something that has `happened`.
        #[allow(unsafe_code, reason = "a queue holds descriptors by their numbers")]
        fn exchange(&self, wanted: &[Event], happened: &mut [Event]) -> io::Result<()> {
            // SAFETY: the files stay open as long as the queue does, and `wait` ends the queue before it returns.
            retry_on_intr(|| unsafe { kevent(&self.queue, wanted, &mut *happened, None) })?;
            Ok(())
        }
    }

    fn event(filter: EventFilter) -> Event {
        Event::new(filter, EventFlags::ADD, ptr::null_mut())
    }
}
