//! The instructions that hold only where a session has worked, or where its person was.

use std::path::{Path, PathBuf};

use sidekeep_config::{Config, Passage, has_instructions};

/// The most folders whose instructions one session follows.
const FOLDERS: usize = 32;

/// They are in the order in which they joined, so that the model need only be sent the newest.
#[derive(Clone, Default)]
pub struct NestedInstructions(Vec<Joined>);

#[derive(Clone, PartialEq)]
enum Joined {
    /// A folder below the root that has instructions.
    Folder(String),
    /// The file of a rule with `paths`.
    Rule(PathBuf),
}

impl NestedInstructions {
    /// Notices a folder, and before it those above it.
    pub fn notice_folder(&mut self, root: &Path, folder: &str) {
        for end in folder.match_indices('/').map(|(end, _)| end).chain([folder.len()]) {
            let joined = Joined::Folder(folder[..end].to_owned());
            let folders = self.0.iter().filter(|joined| matches!(joined, Joined::Folder(_))).count();
            if folders < FOLDERS && !self.0.contains(&joined) && has_instructions(&root.join(&folder[..end]))
            {
                self.0.push(joined);
            }
        }
    }

    /// Notices a file that the model has seen. A file outside the workspace has an absolute path.
    pub fn notice(&mut self, root: &Path, config: &Config, file: &str) {
        if file.starts_with('/') {
            return;
        }
        if let Some((folder, _)) = file.rsplit_once('/') {
            self.notice_folder(root, folder);
        }
        for rule in &config.path_rules {
            let joined = Joined::Rule(rule.file.clone());
            if !self.0.contains(&joined) && rule.applies_to(file) {
                self.0.push(joined);
            }
        }
    }

    /// Gives all the instructions as they are now, for a window of this many tokens.
    pub fn text(&self, root: &Path, config: &Config, window: u64) -> String {
        let passages = |joined: &Joined| match joined {
            Joined::Folder(folder) => config.nested_instructions(root, folder),
            Joined::Rule(file) => {
                let rule = config.path_rules.iter().find(|rule| rule.file == *file);
                rule.map(|rule| rule.passages.clone()).unwrap_or_default()
            }
        };
        let nested: Vec<_> = self.0.iter().flat_map(passages).collect();
        Passage::join(config.instructions.iter().chain(&nested), window)
    }
}
