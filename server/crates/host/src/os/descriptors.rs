//! Keeps a detached process from holding the descriptors of whatever started it.
#![allow(unsafe_code, reason = "no library acts on descriptors that nothing owns")]

use std::os::fd::RawFd;

use super::BackEnds;

const FIRST: RawFd = 3;
/// Other threads may open this many between the listing and the fork.
const MARGIN: RawFd = 256;
/// The usual limit, for where descriptors cannot be listed.
const USUAL_END: RawFd = 1024;

/// Every descriptor but the three standard streams.
#[derive(Clone, Copy)]
pub enum Inherited {
    /// Linux closes them all in one call.
    Range,
    /// Elsewhere each number below this one is tried.
    Below(RawFd),
}

impl Inherited {
    /// It may allocate, so it must come before a fork.
    pub fn now() -> Self {
        if BackEnds::current() == BackEnds::Linux {
            return Self::Range;
        }
        let entries = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
        let highest = entries.filter_map(|entry| entry.file_name().to_str()?.parse::<RawFd>().ok()).max();
        Self::Below(highest.map_or(USUAL_END, |highest| highest.saturating_add(MARGIN)))
    }

    /// Makes the next `exec` close them. It is safe in a forked child.
    pub fn close_on_exec(self) {
        for descriptor in FIRST..self.end_of_the_rest(true) {
            // SAFETY: the call takes no pointer, and closes nothing that Rust still owns.
            unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
    }

    /// It is only for a process that has opened nothing itself.
    pub fn close(self) {
        for descriptor in FIRST..self.end_of_the_rest(false) {
            // SAFETY: nothing in the process owns what it has merely inherited.
            unsafe { libc::close(descriptor) };
        }
    }

    /// Tries `close_range`, which Linux has in full from 5.11. It gives the end of the range that is left to the
    /// caller.
    fn end_of_the_rest(self, on_exec: bool) -> RawFd {
        match self {
            Self::Range if close_range(on_exec) => FIRST,
            Self::Range => USUAL_END,
            Self::Below(end) => end,
        }
    }
}

#[cfg(target_os = "linux")]
fn close_range(on_exec: bool) -> bool {
    let flags = if on_exec { libc::CLOSE_RANGE_CLOEXEC } else { 0 };
    // SAFETY: the call takes no pointer, and each caller says why it may close them.
    unsafe { libc::syscall(libc::SYS_close_range, FIRST, u32::MAX, flags) == 0 }
}

#[cfg(not(target_os = "linux"))]
fn close_range(_on_exec: bool) -> bool {
    false
}
