//! The workspace around a session's `cwd`, and paths as the editor and the service each spell them.

use std::path::{Path, PathBuf};

use sidekeep_host::{Folders, workspace_root};
use sidekeep_protocol::{ErrorCode, Refusal};

use crate::client::{Client, Mode, Target};

pub const CLIENT_NAME: &str = "acp";

#[derive(Clone)]
pub struct Folder {
    target: Target,
    /// The workspace by way of the symbolic links in `cwd`, since the editor knows its files by those names.
    root: PathBuf,
}

impl Folder {
    pub fn find(folders: &Folders, cwd: &Path) -> Result<Self, Refusal> {
        check_absolute(cwd)?;
        let workspace = workspace_root(cwd).map_err(|error| unusable(error.to_string()))?;
        let spelled =
            cwd.ancestors().find(|folder| folder.canonicalize().is_ok_and(|real| real == workspace));
        let root = spelled.unwrap_or(&workspace).to_owned();
        Ok(Self {
            target: Target { folders: folders.clone(), workspace, here: cwd.canonicalize().ok() },
            root,
        })
    }

    pub fn client(&self, mode: Mode) -> Client {
        Client::new(self.target.clone(), CLIENT_NAME, mode)
    }

    pub fn absolute(&self, path: &str) -> PathBuf {
        self.root.join(path).components().collect()
    }

    /// The result is relative inside the workspace, and absolute outside it.
    pub fn relative(&self, path: &Path) -> String {
        let inside = path.strip_prefix(&self.root).or_else(|_| path.strip_prefix(&self.target.workspace));
        match inside.unwrap_or(path).to_string_lossy() {
            empty if empty.is_empty() => ".".to_owned(),
            path => path.into_owned(),
        }
    }
}

pub fn check_absolute(cwd: &Path) -> Result<(), Refusal> {
    if cwd.is_absolute() {
        Ok(())
    } else {
        Err(unusable(format!("cwd must be an absolute path, not {cwd:?}")))
    }
}

fn unusable(message: String) -> Refusal {
    Refusal::new(ErrorCode::InvalidParams, message).with("field", "cwd")
}
