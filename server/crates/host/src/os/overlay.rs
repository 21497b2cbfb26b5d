//! Overlay file systems, which show a folder and keep what is written to it somewhere else.
//!
//! They are mounted in a [`Namespace`], so the machine never sees them. Any user can do that from Linux 5.11.

use std::ffi::CString;
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use super::namespaces::{Namespace, open_through};
use super::path_of_descriptor;

/// A folder with the four parts of one overlay. Their names are fixed, so no path has to be escaped in an option.
pub struct Overlay(pub PathBuf);

/// A way into a mount namespace for a process that stays outside it.
pub struct Window(File);

#[allow(unsafe_code, reason = "there is no safe way to act between fork and exec")]
impl Overlay {
    /// A symbolic link to the folder that it shows.
    pub fn lower(&self) -> PathBuf {
        self.0.join("lower")
    }

    /// What has been written.
    pub fn upper(&self) -> PathBuf {
        self.0.join("upper")
    }

    /// The kernel's own folder, which must be empty for a mount.
    pub fn work(&self) -> PathBuf {
        self.0.join("work")
    }

    /// Where it is mounted.
    pub fn merged(&self) -> PathBuf {
        self.0.join("merged")
    }

    /// Mounts the overlay in the place of any earlier mount. All four parts must exist.
    pub fn mount(&self, namespace: &Namespace) -> io::Result<()> {
        let (mut shell, folder) = (namespace.shell_inside(), c_path(&self.0)?);
        // SAFETY: the closure only makes system calls, and does not allocate.
        unsafe { shell.pre_exec(move || system::mount_in(&folder)) };
        shell.spawn()?.wait().map(drop)
    }

    /// An overlay remembers names, and would miss what the user has installed since. This makes each forget them.
    pub fn refresh(overlays: &[Self], namespace: &Namespace) -> io::Result<()> {
        let places =
            overlays.iter().map(|overlay| c_path(&overlay.merged())).collect::<io::Result<Vec<_>>>()?;
        namespace.visit(&|| {
            places.iter().for_each(|merged| system::remount(merged));
            Ok(())
        })
    }
}

impl Window {
    pub fn open(namespace: &Namespace) -> io::Result<Self> {
        open_through(namespace.shell_inside(), "root").map(Self)
    }

    /// A path by which this process reaches the absolute `path` in the namespace, while the window lasts.
    pub fn reach(&self, path: &Path) -> PathBuf {
        path_of_descriptor(&self.0).join(path.strip_prefix("/").unwrap_or(path))
    }
}

fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "the feature of rustix that offers these calls is not needed elsewhere")]
mod system {
    use std::ffi::CStr;
    use std::{io, ptr};

    /// Without `volatile`, an unmount would wait until the whole disk is written, and so would each copy of a file.
    const OPTIONS: &CStr = c"lowerdir=lower,upperdir=upper,workdir=work,userxattr,index=off,volatile";
    const FLAGS: libc::c_ulong = libc::MS_NOSUID | libc::MS_NODEV;

    pub fn mount_in(folder: &CStr) -> io::Result<()> {
        rustix::process::chdir(folder)?;
        let (kind, merged) = (c"overlay".as_ptr(), c"merged".as_ptr());
        // SAFETY: the pointer is to a literal.
        unsafe { libc::umount2(merged, libc::MNT_DETACH) };
        // SAFETY: every pointer is to a literal.
        match unsafe { libc::mount(kind, merged, kind, FLAGS, OPTIONS.as_ptr().cast()) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }

    /// If this fails, the overlay merely stays as it was.
    pub fn remount(merged: &CStr) {
        // SAFETY: the path outlives the call, and a remount needs none of the other pointers.
        unsafe {
            libc::mount(ptr::null(), merged.as_ptr(), ptr::null(), libc::MS_REMOUNT | FLAGS, ptr::null())
        };
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::ffi::CStr;
    use std::io::{self, ErrorKind};

    pub fn mount_in(_: &CStr) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }

    pub fn remount(_: &CStr) {}
}
