//! The workspace that a front serves, and the store that belongs to it.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use sidekeep_host::{Folders, Store, workspace_root};
use sidekeep_protocol::{ErrorCode, Refusal};

use super::unavailable;

#[derive(Clone, Debug)]
pub struct Target {
    pub folders: Folders,
    pub workspace: PathBuf,
}

impl Target {
    /// The workspace around the given folder, or around the current one.
    pub fn find(workspace: Option<&Path>) -> Result<Self, Refusal> {
        let workspace = workspace_root(workspace.unwrap_or(Path::new("."))).map_err(unusable)?;
        Ok(Self { folders: Folders::from_environment().map_err(unusable)?, workspace })
    }

    /// The current folder, unchecked: an editor may name another.
    pub fn current() -> Result<Self, Refusal> {
        Ok(Self::named(Folders::from_environment().map_err(unusable)?, ".".into()))
    }

    /// For a folder that an editor names. If it cannot be used, the first change is refused with the cause.
    pub fn named(folders: Folders, folder: PathBuf) -> Self {
        Self { folders, workspace: workspace_root(&folder).unwrap_or(folder) }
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

fn unusable(error: io::Error) -> Refusal {
    Refusal::new(ErrorCode::ConfigInvalid, error.to_string())
}
