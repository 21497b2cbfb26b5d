//! The instructions of the folders that a session has worked in.

use std::collections::BTreeSet;
use std::path::Path;

use sidekeep_config::{instructions_file, nested_instructions};

/// The most folders whose instructions one session follows.
const FOLDERS: usize = 32;

/// The folders, below the root, that have instructions and hold a file that the model has seen.
#[derive(Clone, Default)]
pub struct NestedInstructions(BTreeSet<String>);

impl NestedInstructions {
    pub fn notice_folder(&mut self, root: &Path, folder: &str) {
        self.notice(root, &format!("{folder}/"));
    }

    pub fn notice(&mut self, root: &Path, file: &str) {
        let folders = file.match_indices('/').map(|(end, _)| &file[..end]).filter(|_| !file.starts_with('/'));
        for folder in folders {
            if self.0.len() < FOLDERS
                && !self.0.contains(folder)
                && instructions_file(&root.join(folder)).is_some()
            {
                self.0.insert(folder.to_owned());
            }
        }
    }

    /// Reads the instructions as they are now, outer folders first. The model hears why one cannot be read, and
    /// can tell the user.
    pub fn texts(&self, root: &Path) -> impl Iterator<Item = String> {
        self.0.iter().filter_map(move |folder| nested_instructions(root, folder).unwrap_or_else(Some))
    }
}
