//! The record of an overlay's mount, by which every process knows whether that can still be used.

use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};
use sidekeep_host::FileId;
use sidekeep_host::os::namespaces::Namespace;
use sidekeep_host::os::overlay::Overlay;

#[derive(Serialize, Deserialize)]
pub struct Mark {
    namespace: String,
    pub works: bool,
    /// The folder itself, and each real file in it that a sandbox has mounted something on.
    ///
    /// An overlay goes on showing such a file after the user has deleted or moved it, and no plan would then hide it.
    pinned: Vec<(OsString, Option<FileId>)>,
}

impl Mark {
    pub fn new(namespace: &Namespace, works: bool) -> Self {
        Self { namespace: namespace.id().to_owned(), works, pinned: Vec::new() }
    }

    pub fn file(overlay: &Overlay) -> PathBuf {
        overlay.0.join("mounted")
    }

    /// Gives nothing for a mount in an earlier namespace, which has gone with that.
    pub fn load(overlay: &Overlay, namespace: &Namespace) -> Option<Self> {
        let mark: Self = serde_json::from_slice(&fs::read(Self::file(overlay)).ok()?).ok()?;
        (mark.namespace == namespace.id()).then_some(mark)
    }

    pub fn save(&self, overlay: &Overlay) -> io::Result<()> {
        fs::write(Self::file(overlay), serde_json::to_vec(self)?)
    }

    /// Whether each pinned name still leads to the same real file.
    pub fn is_current(&self) -> bool {
        self.pinned.iter().all(|(path, file)| file_at(path.as_ref()) == *file)
    }

    pub fn has(&self, path: &Path) -> bool {
        self.pinned.iter().any(|(pinned, _)| pinned == path)
    }

    pub fn pin(&mut self, path: &Path) {
        if !self.has(path) {
            self.pinned.push((path.into(), file_at(path)));
        }
    }
}

fn file_at(path: &Path) -> Option<FileId> {
    path.symlink_metadata().ok().map(|found| (found.dev(), found.ino()))
}
