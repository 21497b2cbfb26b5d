//! The workspace that a front serves, and the store that belongs to it.

use std::io::{self, ErrorKind};
use std::path::{self, Path, PathBuf};

use sidekeep_config::{Consent, Loader};
use sidekeep_host::{Folders, Store, workspace_root};
use sidekeep_protocol::{ErrorCode, Refusal};

use super::unavailable;

#[derive(Clone, Debug)]
pub struct Target {
    pub folders: Folders,
    pub workspace: PathBuf,
    /// The canonical path of the folder that the person is in, if that is known.
    pub here: Option<PathBuf>,
}

impl Target {
    /// The workspace around the given folder, or around the current one. One that is gone can still be named,
    /// to read its sessions or to stop its service.
    pub fn find(folder: Option<&Path>) -> Result<Self, Refusal> {
        let folders = Folders::from_environment().map_err(unusable)?;
        let workspace = match (workspace_root(folder.unwrap_or(Path::new("."))), folder) {
            (Err(error), None) if error.kind() == ErrorKind::NotFound => Err(io::Error::other(
                "the current folder was deleted; go to another, where `sidekeep ps --all` lists its sessions",
            )),
            (Err(error), Some(gone)) if error.kind() == ErrorKind::NotFound => {
                let gone: PathBuf = path::absolute(gone).unwrap_or_default().components().collect();
                Store::find(&folders, &gone).ok().flatten().map(|_| gone).ok_or(error)
            }
            (root, _) => root,
        };
        let workspace = workspace.map_err(unusable)?;
        let candidates = folder.into_iter().chain([Path::new(".")]);
        let here = candidates.filter_map(|folder| folder.canonicalize().ok()).find(|here| *here != workspace);
        Ok(Self { folders, workspace, here })
    }

    /// The current folder is taken unchecked, since an editor may name another.
    pub fn current() -> Result<Self, Refusal> {
        Ok(Self::named(Folders::from_environment().map_err(unusable)?, ".".into()))
    }

    /// Makes the target for a folder that an editor names. If it cannot be used, the first change is refused with
    /// the cause.
    pub fn named(folders: Folders, folder: PathBuf) -> Self {
        Self {
            folders,
            here: folder.canonicalize().ok(),
            workspace: workspace_root(&folder).unwrap_or(folder),
        }
    }

    /// Where the person is, relative to the root. It is empty if they are at the root, or outside the workspace.
    pub fn persons_folder(&self) -> &str {
        self.here
            .as_ref()
            .and_then(|here| here.strip_prefix(&self.workspace).ok()?.to_str())
            .unwrap_or_default()
    }

    /// Reads the settings and the set-up as the service does.
    pub fn loader(&self) -> Loader {
        Loader::new(self.folders.config_file.clone(), sidekeep_tools::catalog()).with_home(home())
    }

    pub fn consent(&self) -> Consent {
        Consent::of(&self.folders.config_file, &self.workspace)
    }

    /// Creates nothing.
    pub(super) fn store(&self) -> Result<Option<Store>, Refusal> {
        match Store::find(&self.folders, &self.workspace) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            store => store.map_err(unavailable),
        }
    }

    /// Creates the store if there is none, and records where the workspace is now.
    pub(super) fn claim_store(&mut self) -> Result<Store, Refusal> {
        let root = workspace_root(&self.workspace).map_err(unusable)?;
        if self.store()?.is_none() {
            self.workspace = root;
        }
        let store = Store::find_or_create(&self.folders, &self.workspace).map_err(unavailable)?;
        store.make_private().map_err(unavailable)?;
        Ok(store)
    }

    /// Goes along with a rename that another front has recorded in `store`.
    pub(super) fn follow_rename(&mut self, store: &Store) {
        if let Some(moved) = store.workspace().filter(|_| !self.workspace.exists()) {
            self.workspace = moved;
        }
    }
}

/// The folder in which the user keeps what they have taught other agents.
pub fn home() -> Option<PathBuf> {
    std::env::var_os("HOME").map(PathBuf::from).filter(|home| home.is_absolute())
}

fn unusable(error: io::Error) -> Refusal {
    Refusal::new(ErrorCode::ConfigInvalid, error.to_string())
}
