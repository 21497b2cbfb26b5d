//! Finds what lies in the workspace and is yet closed to a command, such as the keys if that is the home folder.

use std::path::{Path, PathBuf};

use sidekeep_domain::Environment;

use super::{Sandbox, Variables, open_whole_workspace};

impl Sandbox {
    /// The files and folders, relative to `root`, in which a command can change nothing whatever its scope. Undo needs
    /// no copy of them.
    pub fn out_of_reach(&self, root: &Path, environment: &Environment) -> Vec<PathBuf> {
        let variables = Variables(environment);
        let mut mounts = self.plan(root, variables, |mounts| open_whole_workspace(mounts, root));
        // Sidekeep's own settings may hold a provider's headers.
        mounts.close(&sidekeep_host::resolved(&self.config_file));
        self.hide_secrets(&mut mounts, root, variables);
        let places = || mounts.iter().map(|(path, _)| path);
        let is_closed =
            |path: &&Path| !places().any(|inner| inner.starts_with(path) && mounts.is_writable(inner));
        let inside = places().filter(|path| path.starts_with(root)).filter(is_closed);
        inside.filter_map(|path| path.strip_prefix(root).ok()).map(Path::to_owned).collect()
    }
}
