//! The lock that makes one service the only one.
//!
//! It is a POSIX record lock. The kernel drops it when its process dies, so it is never stale, children
//! do not inherit it, and it names its holder, so a signal never goes to a reused process id.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::OpenOptionsExt;

use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::io::Errno;
use rustix::process::{Flock, FlockType, fcntl_getlk};

use crate::{Store, failed_to};

pub struct ServiceLock {
    _file: File,
}

impl ServiceLock {
    /// `None` if another process holds it.
    pub fn take(store: &Store) -> io::Result<Option<Self>> {
        let path = store.lock();
        let file = File::options().write(true).create(true).truncate(false).mode(0o600).open(&path);
        let file = file.map_err(failed_to("open", &path))?;
        match fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive) {
            Ok(()) => Ok(Some(Self { _file: file })),
            Err(Errno::AGAIN | Errno::ACCESS) => Ok(None),
            Err(error) => Err(failed_to("lock", &path)(error.into())),
        }
    }

    /// The running service's process id. The service itself must not ask: closing any handle on the
    /// file would drop its lock.
    pub fn holder(store: &Store) -> io::Result<Option<u32>> {
        let path = store.lock();
        let file = match File::open(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            file => file.map_err(failed_to("open", &path))?,
        };
        let held = fcntl_getlk(&file, &Flock::from(FlockType::WriteLock))?;
        Ok(held.and_then(|lock| lock.pid).map(|pid| pid.as_raw_nonzero().get().unsigned_abs()))
    }
}
