//! The files and folders that a request chooses.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

/// An empty set of paths chooses everything.
pub struct Choice(BTreeSet<PathBuf>);

impl Choice {
    /// Absolute paths under `root` are taken as relative ones.
    pub fn new(paths: Option<&[String]>, root: &Path) -> Self {
        let plain = |given: &String| {
            let path = Path::new(given);
            let path = path.strip_prefix(root).unwrap_or(path);
            path.components().filter(|part| *part != Component::CurDir).collect()
        };
        Self(paths.unwrap_or_default().iter().map(plain).collect())
    }

    pub fn includes(&self, name: &str) -> bool {
        self.0.is_empty() || Path::new(name).ancestors().any(|path| self.0.contains(path))
    }

    /// Whether a chosen path lies in this folder.
    pub fn lies_below(&self, folder: &str) -> bool {
        self.0.iter().any(|path| path.starts_with(folder))
    }

    /// The chosen paths that include none of `names`.
    pub fn unmatched<'a>(&self, names: impl Iterator<Item = &'a str>) -> Vec<String> {
        let mut unmatched: BTreeSet<_> = self.0.iter().map(PathBuf::as_path).collect();
        names.flat_map(|name| Path::new(name).ancestors()).for_each(|path| _ = unmatched.remove(path));
        unmatched.remove(Path::new(""));
        unmatched.iter().map(|path| path.display().to_string()).collect()
    }
}
