//! A seccomp filter with a listener, as seccomp_unotify(2) describes it.

mod beneath;
mod connect;
mod decode;
mod filter;
mod resolve;

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::{fs, io, mem};

pub use beneath::{Beneath, Located};
use rustix::io::Errno;

use super::Operation;

/// From Linux 6.6, this has the caller and the listener take turns on one processor, which is quicker.
const SYNC_WAKE_UP: libc::c_ulong = 1;

/// Once it is dropped, every call that it would have seen fails, so nothing changes unseen.
pub struct Listener(OwnedFd);

/// A call that waits for its answer.
pub struct Call(libc::seccomp_notif);

/// A thread, and the call that it was last seen in.
#[derive(Clone, Copy, PartialEq)]
pub struct Caller {
    thread: u32,
    number: i32,
}

#[allow(unsafe_code, reason = "rustix does not offer seccomp")]
impl Listener {
    /// Puts the calling thread, and all that it starts from now on, under the filter. Nothing undoes that.
    pub fn install() -> io::Result<Self> {
        let mut program = filter::program()?;
        let header = libc::sock_fprog { len: program.len() as u16, filter: program.as_mut_ptr() };
        let install = |flags: libc::c_ulong| {
            // SAFETY: the header and the program that it points to outlive the call, which only reads them.
            match unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &header) } {
                -1 => Err(io::Error::last_os_error()),
                // SAFETY: the call has just made this descriptor, so nothing else owns it.
                descriptor => Ok(unsafe { OwnedFd::from_raw_fd(descriptor as i32) }),
            }
        };
        let (yes, unused): (libc::c_ulong, libc::c_ulong) = (1, 0);
        // SAFETY: this option takes no pointer.
        if unsafe { libc::prctl(libc::PR_SET_NO_NEW_PRIVS, yes, unused, unused, unused) } == -1 {
            return Err(io::Error::last_os_error());
        }
        // Without the second flag, older kernels slow the command down to guard it against speculation.
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        // From Linux 5.19, a signal does not interrupt a call whose file is being kept.
        let listener =
            install(flags | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV).or_else(|_| install(flags))?;
        // SAFETY: this request takes its argument by value.
        unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP) };
        Ok(Self(listener))
    }

    /// Call this only when the listener is readable. It gives `None` if the caller has gone meanwhile.
    pub fn receive(&self) -> io::Result<Option<Call>> {
        // SAFETY: the structure holds only integers, and the kernel demands that they are zero.
        let mut call: libc::seccomp_notif = unsafe { mem::zeroed() };
        // SAFETY: the request fills one structure of this type.
        if unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) } == 0 {
            return Ok(Some(Call(call)));
        }
        let error = io::Error::last_os_error();
        if matches!(error.raw_os_error(), Some(libc::ENOENT | libc::EINTR)) { Ok(None) } else { Err(error) }
    }

    /// What the call would do in the workspace, if anything.
    ///
    /// After an error the call must be answered with that error. If it went on, another thread might have made
    /// a missing folder in the meantime, and it would change something unseen.
    pub fn operation(&self, call: &Call, workspace: &Beneath) -> Result<Option<Operation>, Errno> {
        let operation = decode::operation(&call.0, workspace)?;
        // The thread's id may have passed to another process while it was being looked at.
        // SAFETY: the request reads one 64-bit integer.
        let is_waiting = || unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &call.0.id) } == 0;
        if operation.is_none() || is_waiting() { Ok(operation) } else { Err(Errno::INTR) }
    }

    /// Lets the call go on, or makes it fail.
    pub fn answer(&self, call: Call, verdict: Result<(), Errno>) {
        let (error, flags) = match verdict {
            Ok(()) => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Err(error) => (-error.raw_os_error(), 0),
        };
        let send = |mut answer: libc::seccomp_notif_resp| {
            // SAFETY: the request reads one structure of this type.
            unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &mut answer) == 0 }
        };
        let answer = libc::seccomp_notif_resp { id: call.0.id, val: 0, error, flags };
        // Before Linux 5.5 a call cannot be told to go on, and it must not wait for ever.
        if !send(answer) && io::Error::last_os_error().raw_os_error() == Some(libc::EINVAL) {
            send(libc::seccomp_notif_resp { error: -libc::ENOSYS, flags: 0, ..answer });
        }
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl Call {
    pub fn caller(&self) -> Caller {
        Caller { thread: self.0.pid, number: self.0.data.nr }
    }
}

impl Caller {
    pub fn thread(self) -> u32 {
        self.thread
    }

    /// Whether the call is known to be over: the thread has ended, or it waits in another call.
    /// The format is that of proc_pid_syscall(5).
    pub fn has_moved_on(self) -> bool {
        let Ok(state) = fs::read_to_string(format!("/proc/{}/syscall", self.thread)) else { return true };
        state
            .split_whitespace()
            .next()
            .and_then(|word| word.parse().ok())
            .is_some_and(|now: i32| now != self.number)
    }
}
