//! Where a revert may write. Its paths can come from an imported file, so none is trusted.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use sidekeep_files::location::{Protected, check_root};
use sidekeep_host::os::Writers;
use sidekeep_host::repository::Names;

use crate::state::State;
use crate::{Versions, content, name};

pub struct Workspace<'a> {
    pub(crate) root: &'a Path,
    pub(crate) names: Names,
    pub(crate) versions: &'a Versions,
    protected: Protected<'a>,
    state: Option<PathBuf>,
    held_open: BTreeSet<PathBuf>,
    writers: OnceLock<Writers>,
}

impl<'a> Workspace<'a> {
    /// `held_open` has the absolute paths of the files that background commands have open for writing.
    pub fn new(root: &'a Path, versions: &'a Versions, held_open: BTreeSet<PathBuf>) -> Self {
        Self {
            root,
            names: Names::of(root),
            versions,
            protected: Protected::of(root),
            state: versions.top_folder_in(root),
            held_open,
            writers: OnceLock::new(),
        }
    }

    /// The absolute path for `name`, or why a revert must keep away from it.
    pub(crate) fn locate(&self, name: &str, is_witnessed: bool) -> Result<PathBuf, String> {
        check_root(self.root)?;
        if name.split('/').any(|part| matches!(part, "" | "." | "..")) {
            return Err("it is not inside the workspace".to_owned());
        }
        let path = self.path(name);
        if self.state.as_ref().is_some_and(|state| path.starts_with(state)) {
            return Err(
                "it is in the folder that holds Sidekeep's state, and a revert never writes there".to_owned()
            );
        }
        if !is_witnessed && self.protected.covers(&self.root.join(name::decode(name))) {
            let cause =
                "it belongs to git or to Sidekeep, where a revert takes back only what was recorded here";
            return Err(cause.to_owned());
        }
        Ok(path)
    }

    /// Only for a name that `locate` has accepted, or one beside or above it.
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.names.path(&name::decode(name))
    }

    pub(crate) fn check_not_held(&self, path: &Path) -> Result<(), String> {
        if self.held_open.contains(path) {
            return Err("a background command has it open. Stop that, and revert again".to_owned());
        }
        let file = path.symlink_metadata().ok();
        match file.and_then(|file| self.writers.get_or_init(Writers::now).of(&file)) {
            Some(writer) => Err(format!("{writer} has it open for writing. Stop that, and revert again")),
            None => Ok(()),
        }
    }

    /// The first name on the way to this one that is not a real folder. A link there could lead anywhere.
    pub(crate) fn obstacle_above<'n>(&self, name: &'n str) -> Option<&'n str> {
        let kinds =
            folders_above(name).map_while(|above| Some((above, self.path(above).symlink_metadata().ok()?)));
        kinds.filter(|(_, found)| !found.is_dir()).map(|(above, _)| above).next()
    }

    /// What the name holds, if no obstacle is above it.
    pub(crate) fn look(path: &Path) -> io::Result<State> {
        content::entry_at(path).map(|entry| State::of_entry(entry.as_ref()))
    }

    /// A file's bytes or a link's version, unless it is missing, too large or behind an obstacle.
    pub(crate) fn bytes_of(&self, name: &str) -> Option<Vec<u8>> {
        self.obstacle_above(name)
            .is_none()
            .then(|| content::read(&self.path(name)).ok())?
            .map(|found| found.bytes)
    }

    pub(crate) fn in_the_way(&self, obstacle: &str) -> String {
        let kind = match self.path(obstacle) {
            path if path.is_symlink() => "symbolic link",
            path if path.is_dir() => "folder",
            _ => "file",
        };
        format!("the {kind} {obstacle} is in the way")
    }
}

/// The outermost comes first. The root is not among them.
pub fn folders_above(name: &str) -> impl Iterator<Item = &str> {
    name.match_indices('/').map(|(end, _)| &name[..end])
}
