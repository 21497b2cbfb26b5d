//! Finds a workspace's root and its git branch, without running git.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::failed_to;
use crate::repository::Repository;

/// The canonical path of the repository that encloses `folder`, else of `folder` itself.
pub fn workspace_root(folder: &Path) -> io::Result<PathBuf> {
    let unusable = |error| failed_to("use the workspace", folder)(error);
    let canonical = folder.canonicalize().map_err(|error| match error.kind() {
        ErrorKind::NotFound => unusable(io::Error::new(error.kind(), "there is no such folder")),
        _ => unusable(error),
    })?;
    if !canonical.is_dir() {
        return Err(unusable(ErrorKind::NotADirectory.into()));
    }
    let root = canonical.ancestors().find(|folder| head_file(folder).is_some()).unwrap_or(&canonical);
    match root.to_str() {
        Some(_) => Ok(root.to_owned()),
        None => Err(unusable(io::Error::new(ErrorKind::InvalidInput, "its path is not UTF-8"))),
    }
}

/// `None` outside a repository. A detached head is `HEAD`, whichever commit it is on.
pub fn git_branch(root: &Path) -> Option<String> {
    let head = std::fs::read_to_string(head_file(root)?).ok()?;
    Some(head.trim_end().strip_prefix("ref: refs/heads/").unwrap_or("HEAD").to_owned())
}

fn head_file(root: &Path) -> Option<PathBuf> {
    Some(Repository::at(root)?.git.join("HEAD")).filter(|head| head.is_file())
}
