//! The running program's own file, which an upgrade may replace or delete while a service still needs it.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fs, io};

use rustix::fs::{Mode, OFlags};

use super::{BackEnds, path_of_descriptor};

const PREFIX: &str = "program-";

static HELD: OnceLock<PathBuf> = OnceLock::new();

/// The running program itself. With the portable back ends, it outlasts an upgrade only while it is held.
pub fn own_image() -> io::Result<PathBuf> {
    match (BackEnds::current(), HELD.get()) {
        (BackEnds::Linux, _) => Ok("/proc/self/exe".into()),
        (BackEnds::Portable, Some(held)) if held.exists() => Ok(held.clone()),
        (BackEnds::Portable, _) => env::current_exe(),
    }
}

/// Opens the running program for a child to inherit. On Linux the child can run it by the path that this gives, even in
/// a sandbox that hides the file.
pub fn own_image_for_a_child() -> io::Result<(File, PathBuf)> {
    // A program that may be run need not be readable.
    #[cfg(target_os = "linux")]
    let access = OFlags::PATH;
    #[cfg(not(target_os = "linux"))]
    let access = OFlags::RDONLY;
    let image = File::from(rustix::fs::open(own_image()?, access, Mode::empty())?);
    let path = path_of_descriptor(&image);
    Ok((image, path))
}

/// A second name for the program's file, which an installer that replaces the first leaves alone.
pub struct HeldImage(PathBuf);

impl HeldImage {
    /// It removes what killed services have left in `folder`, so only the holder of the lock may call it. It gives
    /// `None` where no link is needed, and where none can be made, as from one disk to another.
    pub fn take(folder: &Path) -> Option<Self> {
        if BackEnds::current() == BackEnds::Linux {
            return None;
        }
        let entries = folder.read_dir().ok()?.flatten();
        let left = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX));
        left.for_each(|entry| _ = fs::remove_file(entry.path()));
        let link = folder.join(format!("{PREFIX}{}", std::process::id()));
        fs::hard_link(env::current_exe().ok()?.canonicalize().ok()?, &link).ok()?;
        Some(Self(HELD.get_or_init(|| link).clone()))
    }
}

impl Drop for HeldImage {
    fn drop(&mut self) {
        fs::remove_file(&self.0).ok();
    }
}

/// Started through Linux's [`own_image`], a process would be listed as "exe".
pub fn name_this_process(name: &str) {
    if BackEnds::current() == BackEnds::Linux {
        fs::write("/proc/self/comm", name).ok();
    }
}
