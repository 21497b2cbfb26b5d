//! An empty folder that exists only while commands run, because bubblewrap can only protect a path that exists.
//!
//! Removing it would undo that mount in every sandbox. So each runner holds a shared lock on it, and the last
//! one removes it. Its sticky bit tells it from a folder of the user's, even after a runner was killed.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

const STICKY: u32 = 0o1000;
/// A real sticky folder, such as `/tmp`, has these bits too, which let others write to it.
const SHARED: u32 = 0o022;

pub struct Placeholder {
    path: PathBuf,
    folder: File,
}

impl Placeholder {
    /// `None` if something real is there.
    pub fn hold(path: &Path) -> io::Result<Option<Self>> {
        loop {
            match Self::try_hold(path) {
                // Its last holder has just removed it.
                Err(error)
                    if error.kind() == ErrorKind::NotFound && path.parent().is_some_and(Path::is_dir) => {}
                held => return held,
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.path.read_dir().is_ok_and(|mut entries| entries.next().is_none())
    }

    /// Whether it holds anything other than placeholders that will go.
    pub fn is_filled(&self) -> bool {
        has_real_content(&self.path)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    fn try_hold(path: &Path) -> io::Result<Option<Self>> {
        match DirBuilder::new().mode(STICKY | 0o755).create(path) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
            // On macOS, `mkdir` drops the sticky bit.
            Ok(()) if sidekeep_host::os::IS_MACOS => {
                fs::set_permissions(path, Permissions::from_mode(STICKY | 0o755))?
            }
            _ => {}
        }
        let found = path.symlink_metadata()?;
        if !found.is_dir() || found.mode() & (STICKY | SHARED) != STICKY {
            return Ok(None);
        }
        let folder = File::open(path)?;
        folder.lock_shared()?;
        if folder.metadata()?.ino() != path.symlink_metadata()?.ino() {
            return Err(ErrorKind::NotFound.into());
        }
        Ok(Some(Self { path: path.to_owned(), folder }))
    }
}

fn has_real_content(folder: &Path) -> bool {
    folder.read_dir().into_iter().flatten().flatten().any(|entry| {
        let is_placeholder =
            entry.metadata().is_ok_and(|it| it.is_dir() && it.mode() & (STICKY | SHARED) == STICKY);
        !is_placeholder || has_real_content(&entry.path())
    })
}

impl Drop for Placeholder {
    fn drop(&mut self) {
        // Something was put in it, so it is a real folder now.
        if self.folder.try_lock().is_ok()
            && fs::remove_dir(&self.path).is_err()
            && let Ok(found) = self.folder.metadata()
        {
            self.folder.set_permissions(Permissions::from_mode(found.mode() & !STICKY)).ok();
        }
    }
}
