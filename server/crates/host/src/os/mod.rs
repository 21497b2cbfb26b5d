//! All that differs from one system to another. The rest of the program keeps to POSIX, and `scripts/test` fails
//! if such a thing turns up elsewhere. [`BackEnds`] lists the choices.

mod attributes;
mod back_ends;
pub mod calls;
pub mod changes;
pub(crate) mod descriptors;
mod image;
pub mod inside;
pub mod loopback;
mod lsof;
pub mod namespaces;
pub mod overlay;
pub mod processes;
mod sockets;
mod visit;
pub mod waiting;
mod writers;
pub mod wsl;

use std::path::Path;
use std::sync::LazyLock;
use std::{fs, io};

pub use attributes::copy_attributes;
pub use back_ends::BackEnds;
pub use image::{HeldImage, name_this_process, own_image, own_image_for_a_child};
pub(crate) use sockets::{ShortPath, path_of_descriptor};
pub use sockets::{
    bind_alone, bound_sockets, short_name_for, short_name_of, shut_abstract_sockets, wait_for_slow_readers,
};
pub use writers::Writers;

pub const IS_MACOS: bool = cfg!(target_os = "macos");

/// Whether two names that differ in case can be one file, as on a Mac's disk or a Windows drive.
pub fn may_ignore_case() -> bool {
    static MAY: LazyLock<bool> =
        LazyLock::new(|| BackEnds::current() == BackEnds::Portable || wsl::version().is_some());
    *MAY
}

/// Waits until all that was written to the file system of `folder` is on its disk.
pub fn sync_file_system(folder: &Path) -> io::Result<()> {
    let folder = fs::File::open(folder)?;
    #[cfg(target_os = "linux")]
    rustix::fs::syncfs(folder)?;
    #[cfg(not(target_os = "linux"))]
    {
        rustix::fs::sync();
        // Only `F_FULLFSYNC` empties the drive's own cache. Some network file systems do not know it.
        match folder.sync_all() {
            Err(error) if error.raw_os_error() == Some(libc::ENOTSUP) => {}
            synced => synced?,
        }
    }
    Ok(())
}

/// Gives the process's control groups in the format of cgroups(7). The text is empty where there are none.
pub fn control_groups(pid: u32) -> String {
    fs::read_to_string(format!("/proc/{pid}/cgroup")).unwrap_or_default()
}
