//! The user's config and state folders.

use std::io;
use std::path::{self, Path, PathBuf};

use etcetera::BaseStrategy;

#[derive(Clone, Debug)]
pub struct Folders {
    pub config_file: PathBuf,
    pub state: PathBuf,
}

impl Folders {
    /// Under `SIDEKEEP_HOME` if it is set, else where the XDG variables say.
    pub fn from_environment() -> io::Result<Self> {
        if let Some(home) = std::env::var_os("SIDEKEEP_HOME").filter(|home| !home.is_empty()) {
            let home = path::absolute(home)?;
            return Ok(Self { config_file: home.join("config.toml"), state: home.join("state") });
        }
        let base = etcetera::choose_base_strategy()
            .map_err(|_| io::Error::other("cannot find your home folder; set HOME or SIDEKEEP_HOME"))?;
        Ok(Self {
            config_file: base.config_dir().join("sidekeep/config.toml"),
            state: base.state_dir().unwrap_or_else(|| base.data_dir()).join("sidekeep"),
        })
    }

    /// Whether a canonical path is a part of the user's settings or state.
    pub fn hold(&self, path: &Path) -> bool {
        let folder = self.config_file.parent().and_then(|folder| folder.canonicalize().ok());
        let names = self
            .config_file
            .file_name()
            .into_iter()
            .chain(["workspaces", "commands", "skills"].map(AsRef::as_ref));
        let unwritten = names.filter_map(|name| Some(folder.as_ref()?.join(name)));
        let linked = [&self.config_file, &self.state].into_iter().filter_map(|own| own.canonicalize().ok());
        unwritten.chain(linked).any(|own| path.starts_with(own))
    }
}
