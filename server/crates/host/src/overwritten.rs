//! Tells a session that a save has overwritten its change to a file.
//!
//! The notice waits on disk, because the editor may be about to quit and no service need be running.

use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use crate::Folders;
use crate::paths::{create_private, name_for};

/// A folder with a symbolic link to each file, since a link appears whole or not at all.
pub struct Overwritten(PathBuf);

impl Overwritten {
    pub fn of(folders: &Folders, session: &str) -> Self {
        Self(folders.state.join("overwritten").join(name_for(session.as_bytes())))
    }

    pub fn add(&self, file: &Path) -> io::Result<()> {
        create_private(&self.0)?;
        match symlink(file, self.link(file)) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            made => made,
        }
    }

    pub fn files(&self) -> Vec<PathBuf> {
        let links = fs::read_dir(&self.0).into_iter().flatten().flatten();
        links.filter_map(|link| link.path().read_link().ok()).collect()
    }

    pub fn remove(&self, files: &[PathBuf]) {
        files.iter().for_each(|file| drop(fs::remove_file(self.link(file))));
        fs::remove_dir(&self.0).ok();
    }

    fn link(&self, file: &Path) -> PathBuf {
        self.0.join(name_for(file.as_os_str().as_encoded_bytes()))
    }
}
