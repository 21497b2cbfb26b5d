//! Which paths are recorded, and in which area each lies.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use sidekeep_files::areas::{Areas, IGNORE_FILES};
use sidekeep_protocol::facts::Area;

/// Most commands change nothing, and those need not read an ignore file.
type LazyAreas = LazyCell<Areas, Box<dyn FnOnce() -> Areas>>;

pub struct Coverage {
    root: PathBuf,
    /// A command that deletes an ignore file does not make source of the secrets that it deletes next.
    at_first: LazyAreas,
    now: LazyAreas,
    rules_were_touched: bool,
    /// A folder stays output while it is being emptied, though its mark goes early.
    outputs: HashSet<PathBuf>,
}

impl Coverage {
    pub fn new(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            at_first: lazy_areas(root),
            now: lazy_areas(root),
            rules_were_touched: false,
            outputs: HashSet::new(),
        }
    }

    /// The area of a path that is about to be changed.
    pub fn area_before(&mut self, path: &Path, is_folder: bool) -> Area {
        self.rules_were_touched |= IGNORE_FILES.iter().any(|name| path.ends_with(name));
        self.at_first.of(path, is_folder)
    }

    pub fn area_now(&mut self, path: &Path, is_folder: bool) -> Area {
        self.now.of(path, is_folder)
    }

    /// Takes in the ignore files that the command has written, as `cargo new` does before a build.
    pub fn refresh(&mut self) {
        if self.rules_were_touched {
            self.now = lazy_areas(&self.root);
        }
    }

    pub fn is_within_output(&mut self, path: &Path) -> bool {
        let mut folders: Vec<_> = path.ancestors().skip(1).collect();
        folders.reverse();
        folders.iter().any(|folder| self.outputs.contains(*folder))
            || folders.iter().any(|folder| self.is_output(folder))
    }

    pub fn is_output(&mut self, folder: &Path) -> bool {
        if !self.outputs.contains(folder) && self.now.is_output(folder) {
            self.outputs.insert(folder.to_owned());
        }
        self.outputs.contains(folder)
    }

    /// Forgets a folder that is about to go, so that another of its name is judged afresh.
    pub fn forget(&mut self, folder: &Path) {
        self.outputs.retain(|output| !output.starts_with(folder));
    }
}

fn lazy_areas(root: &Path) -> LazyAreas {
    let root = root.to_owned();
    LazyCell::new(Box::new(move || Areas::new(&root)))
}
