//! Makes a few system calls inside other namespaces.
//!
//! No thread can enter a user namespace, so this is done by a process that shares our memory and descriptors, and
//! lives for some microseconds.

use std::io;
use std::os::fd::BorrowedFd;

/// Enters the namespaces in their order. `errand` must do nothing but make system calls.
#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "no library lets a process with many threads act in another namespace")]
pub fn visit<T>(namespaces: &[BorrowedFd], errand: &dyn Fn() -> io::Result<T>) -> io::Result<T> {
    use std::os::fd::AsRawFd;

    const STACK: usize = 64 << 10;

    extern "C" fn run(work: *mut libc::c_void) -> libc::c_int {
        // SAFETY: the thread that owns the closure stands still until this process has ended.
        let work = unsafe { &mut *work.cast::<&mut dyn FnMut()>() };
        work();
        0
    }
    let check = |result: libc::c_int| if result == -1 { Err(io::Error::last_os_error()) } else { Ok(()) };
    // SAFETY: the call takes no pointer.
    let enter = |namespace: &BorrowedFd| check(unsafe { libc::setns(namespace.as_raw_fd(), 0) });
    let mut result = Err(io::ErrorKind::Interrupted.into());
    let mut work: &mut dyn FnMut() =
        &mut || result = namespaces.iter().try_for_each(enter).and_then(|()| errand());
    let mut stack = Vec::<u128>::with_capacity(STACK / size_of::<u128>());
    let top = stack.spare_capacity_mut().as_mut_ptr_range().end;
    // It sends no signal when it ends, so nobody who waits for ordinary children takes it.
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::CLONE_FILES;
    // SAFETY: the stack and the closure outlive the process, since the call returns only once that has ended.
    let visitor = unsafe { libc::clone(run, top.cast(), flags, (&raw mut work).cast()) };
    check(visitor)?;
    // SAFETY: the call accepts a null pointer.
    let reap = || check(unsafe { libc::waitpid(visitor, std::ptr::null_mut(), libc::__WALL) });
    while reap().is_err_and(|error| error.kind() == io::ErrorKind::Interrupted) {}
    result
}

#[cfg(not(target_os = "linux"))]
pub fn visit<T>(_: &[BorrowedFd], _: &dyn Fn() -> io::Result<T>) -> io::Result<T> {
    Err(io::ErrorKind::Unsupported.into())
}
