//! The places that a command's environment names.

use std::env;
use std::path::{Path, PathBuf};

use sidekeep_domain::Environment;

#[derive(Clone, Copy)]
pub struct Variables<'a>(pub &'a Environment);

impl Variables<'_> {
    pub fn expand_home(self, path: &str) -> PathBuf {
        let Ok(rest) = Path::new(path).strip_prefix("~") else { return path.into() };
        let home = self.0.get("HOME").map(PathBuf::from).or_else(env::home_dir);
        home.map_or_else(|| path.into(), |home| home.join(rest))
    }

    /// The folder that `variable` names, else `default`.
    pub fn folder(self, variable: &str, default: &str) -> PathBuf {
        let named = self.0.get(variable).map(PathBuf::from).filter(|path| path.is_absolute());
        named.unwrap_or_else(|| self.expand_home(default))
    }

    /// The absolute paths in a variable such as `PATH`.
    pub fn paths(self, variable: &str) -> Vec<PathBuf> {
        self.0
            .get(variable)
            .into_iter()
            .flat_map(env::split_paths)
            .filter(|path| path.is_absolute())
            .collect()
    }
}
