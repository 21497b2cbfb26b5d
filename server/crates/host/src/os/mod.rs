//! All that Sidekeep asks of Linux in particular. The rest of the program keeps to POSIX, so a port to
//! another Unix starts here. `scripts/test` fails if such a thing turns up elsewhere.

mod attributes;
pub mod calls;
pub mod loopback;
pub mod namespaces;
pub mod overlay;
pub mod processes;
mod sockets;
mod writers;

use std::path::PathBuf;
use std::{fs, io};

pub use attributes::copy_attributes;
pub(crate) use sockets::short_path;
pub use sockets::{bound_sockets, shut_abstract_sockets, wait_for_slow_readers};
pub use writers::Writers;

/// Whether the system has the namespaces of which bubblewrap makes a sandbox.
pub const HAS_NAMESPACES: bool = cfg!(target_os = "linux");

/// The running program itself, even after an upgrade has replaced its file.
pub fn own_image() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

/// Started through [`own_image`], a process would be listed as "exe".
pub fn name_this_process(name: &str) {
    fs::write("/proc/self/comm", name).ok();
}

/// Waits until all that was written to the file system of `folder` is on its disk.
pub fn sync_file_system(folder: &std::path::Path) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    rustix::fs::syncfs(fs::File::open(folder)?)?;
    #[cfg(not(target_os = "linux"))]
    fs::File::open(folder).map(|_| rustix::fs::sync())?;
    Ok(())
}

/// In the format of cgroups(7). Empty where there are none.
pub fn control_groups(pid: u32) -> String {
    fs::read_to_string(format!("/proc/{pid}/cgroup")).unwrap_or_default()
}

/// Makes the next `exec` close every descriptor but the standard three. It is safe in a forked child.
#[allow(unsafe_code, reason = "rustix does not offer this call")]
pub(crate) fn inherit_only_standard_streams() {
    #[cfg(target_os = "linux")]
    // SAFETY: the call takes no pointer, and with this flag it closes nothing that Rust still owns.
    unsafe {
        libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC);
    }
}

/// It is only for a process that has opened nothing itself.
#[allow(unsafe_code, reason = "rustix does not offer this call")]
pub(crate) fn close_all_but_standard_streams() {
    #[cfg(target_os = "linux")]
    // SAFETY: the call takes no pointer, and nothing in the process owns what it has merely inherited.
    unsafe {
        libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0);
    }
}
