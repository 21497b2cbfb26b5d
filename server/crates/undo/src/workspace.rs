//! Where a revert may write. Its paths can come from an imported file, so none is trusted.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use sidekeep_domain::digest;
use sidekeep_files::location::{Protected, check_root};
use sidekeep_files::open::Version;
use sidekeep_protocol::Digest;

use crate::{Versions, content, name};

pub struct Workspace<'a> {
    pub root: &'a Path,
    protected: Protected<'a>,
    state: Option<PathBuf>,
}

pub enum Found {
    Nothing,
    /// No file has the name, and none can until this is gone: a folder of that name, or a file or a link
    /// that has the name of a folder above it.
    Obstacle(PathBuf),
    Version(Box<Version>, Digest),
}

impl Found {
    pub fn digest(&self) -> Option<Digest> {
        match self {
            Self::Version(_, digest) => Some(digest.clone()),
            _ => None,
        }
    }
}

impl<'a> Workspace<'a> {
    pub fn new(root: &'a Path, versions: &Versions) -> Self {
        Self { root, protected: Protected::of(root), state: versions.top_folder_in(root) }
    }

    /// The absolute path for `name`, or why a revert must keep away from it.
    pub fn locate(&self, name: &str) -> Result<PathBuf, String> {
        check_root(self.root)?;
        if name.split('/').any(|part| matches!(part, "" | "." | "..")) {
            return Err("it is not inside the workspace".to_owned());
        }
        let path = self.root.join(name::decode(name));
        if self.protected.covers(&path) || self.state.as_ref().is_some_and(|state| path.starts_with(state)) {
            return Err("it belongs to git or to Sidekeep, and a revert never writes there".to_owned());
        }
        Ok(path)
    }

    /// The first thing on the way to `path` that is not a real folder. A link there could lead anywhere.
    pub fn obstacle_above(&self, path: &Path) -> Option<PathBuf> {
        let is_obstacle = |above: &&Path| above.symlink_metadata().is_ok_and(|found| !found.is_dir());
        self.folders_above(path).filter(is_obstacle).last().map(Path::to_owned)
    }

    /// The nearest comes first. The root is not among them.
    pub fn folders_above<'p>(&self, path: &'p Path) -> impl Iterator<Item = &'p Path> {
        path.ancestors().skip(1).take_while(|above| *above != self.root)
    }

    pub fn look(&self, path: &Path) -> Result<Found, String> {
        if let Some(obstacle) = self.obstacle_above(path) {
            return Ok(Found::Obstacle(obstacle));
        }
        match content::read(path) {
            Ok(version) => {
                let digest = digest(&version.bytes);
                Ok(Found::Version(version.into(), digest))
            }
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Found::Nothing),
            Err(_) if path.is_dir() => Ok(Found::Obstacle(path.to_owned())),
            Err(error) => Err(format!("it cannot be read: {error}")),
        }
    }

    pub fn relative<'p>(&self, path: &'p Path) -> &'p [u8] {
        path.strip_prefix(self.root).unwrap_or(path).as_os_str().as_encoded_bytes()
    }

    pub fn in_the_way(&self, obstacle: &Path) -> String {
        let kind = match obstacle {
            obstacle if obstacle.is_symlink() => "symbolic link",
            obstacle if obstacle.is_dir() => "folder",
            _ => "file",
        };
        format!("the {kind} {} is in the way", name::encode(self.relative(obstacle)))
    }
}
