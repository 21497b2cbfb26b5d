//! Reaches into a workspace without following a link, which a command could have pointed anywhere.

use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags, ResolveFlags, Stat, fstat, open, openat2};
use rustix::io::Errno;

use crate::repository::Names;

pub(super) const FOLDER: OFlags = OFlags::PATH.union(OFlags::DIRECTORY).union(OFlags::CLOEXEC);

pub struct Beneath {
    root: PathBuf,
    folder: OwnedFd,
    identity: Stat,
    pub(super) names: Names,
    /// The git folder, if it lies outside the workspace.
    store: Option<OwnedFd>,
}

/// A name in a folder that is held open. Its path stays in that folder whatever is renamed above it.
pub struct Located {
    _folder: OwnedFd,
    path: PathBuf,
}

impl Beneath {
    /// `root` is a canonical path.
    pub fn open(root: &Path) -> io::Result<Self> {
        let folder = open(root, FOLDER, Mode::empty())?;
        let names = Names::of(root);
        let store = names.store().map(|store| open(store, FOLDER, Mode::empty())).transpose()?;
        Ok(Self { root: root.to_owned(), identity: fstat(&folder)?, folder, names, store })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// `None` if a folder on the way is missing, or is a file or a link. The name itself need not exist.
    pub fn locate(&self, path: &Path) -> io::Result<Option<Located>> {
        let (top, path) =
            self.store.as_ref().zip(self.names.in_the_store(path)).unwrap_or((&self.folder, path));
        let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let strictly = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS;
        let folder = match openat2(top, parent, FOLDER, Mode::empty(), strictly) {
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => return Ok(None),
            opened => opened?,
        };
        let path = path_of(&folder).join(path.file_name().unwrap_or(".".as_ref()));
        Ok(Some(Located { _folder: folder, path }))
    }

    pub(super) fn is_root(&self, found: &Stat) -> bool {
        self.is_on_its_device(found) && found.st_ino == self.identity.st_ino
    }

    pub(super) fn is_on_its_device(&self, found: &Stat) -> bool {
        found.st_dev == self.identity.st_dev
    }
}

impl Located {
    pub fn path(&self) -> &Path {
        &self.path
    }
}

pub(super) fn path_of(descriptor: impl AsFd) -> PathBuf {
    format!("/proc/self/fd/{}", descriptor.as_fd().as_raw_fd()).into()
}
