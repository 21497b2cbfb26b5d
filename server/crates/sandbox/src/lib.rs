//! Confines a command with bubblewrap. `docs/sandbox.md` says what that stops, and what it does not.
//!
//! The service says what is wanted, in a [`Sandbox`]. The runner turns that into mounts just before the
//! command starts, and tidies up after it, so neither depends on the service staying alive.

mod caches;
mod git;
mod guard;
mod home;
mod host;
mod mounts;
mod placeholder;
mod probe;
mod refusals;
mod scope;
mod status;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use serde::{Deserialize, Serialize};
use sidekeep_host::os;

pub use self::git::{output_of, trusted_git};
use self::guard::Guard;
pub use self::guard::Released;
use self::home::Home;
use self::mounts::{Mount, Mounts};
pub use self::probe::{Bubblewrap, probe};
use self::status::Status;

/// With no network, these tools would try again for a minute or more.
const NO_RETRIES: [&str; 4] =
    ["CARGO_NET_RETRY", "PIP_RETRIES", "UV_HTTP_RETRIES", "npm_config_fetch_retries"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sandbox {
    pub network: bool,
    /// Folders besides the workspace and the caches. One may start with `~`, or be relative to the workspace.
    pub writable: Vec<String>,
    /// Places in the home folder that may be read, besides toolchains and caches. They are written like those.
    pub readable: Vec<String>,
    /// If only a part of the workspace may be written: the paths of its globs, up to their first wildcards.
    pub scope: Option<Vec<String>>,
    /// The folder that the command sees as `/tmp`.
    pub temporary: PathBuf,
    /// Sidekeep's own: the first cannot be changed, and the second cannot be seen.
    pub config_file: PathBuf,
    pub state: PathBuf,
}

/// What must outlive a sandboxed command.
pub struct Enclosure {
    pub guard: Guard,
    pub status: Status,
}

impl Sandbox {
    /// The command to which a program and its arguments are added.
    ///
    /// For a runner, whose folder is the workspace and whose environment is the command's. `spare` is a
    /// folder of its own.
    pub fn prepare(&self, bubblewrap: &Bubblewrap, spare: &Path) -> io::Result<(Command, Enclosure)> {
        let root = env::current_dir()?;
        fs::create_dir_all(&self.temporary)?;
        let mut mounts = Mounts::new();
        let mut guard = Guard::new(&root, spare)?;
        host::hide_shared_folders(&mut mounts, &root, &self.temporary);
        let home = Home::hide(&mut mounts, &root);

        let repository = git::Repository::at(&root);
        let store = repository.as_ref().and_then(git::Repository::own_store);
        match self.scope.as_deref().filter(|prefixes| !prefixes.iter().any(String::is_empty)) {
            Some(prefixes) => scope::open(&mut mounts, &mut guard, &root, prefixes),
            None => {
                mounts.open(&root);
                store.iter().for_each(|store| mounts.open(store));
            }
        }
        let configured = self.writable.iter().map(|folder| root.join(expand_home(folder)));
        let folders = caches::folders(&root).into_iter().chain(configured);
        let folders: Vec<_> = folders.filter(|folder| !has_link_within(&root, folder)).collect();
        folders.iter().for_each(|folder| mounts.open(folder));
        if let Some(home) = home {
            let readable = self.readable.iter().map(|path| root.join(expand_home(path)));
            readable.chain(folders).chain(store).for_each(|path| home.show(&mut mounts, &path));
            home.show_tools(&mut mounts, spare)?;
        }

        git::protect(&mut mounts, &mut guard, &root, repository);
        guard.folder(&mut mounts, &root.join(".sidekeep"));
        self.config_file.parent().into_iter().for_each(|folder| guard.folder(&mut mounts, folder));
        guard.file(&mut mounts, &self.config_file);
        guard.folder(&mut mounts, &self.state);
        mounts.hide(&self.state);
        host::hide_credentials(&mut mounts, &root);
        host::hide_sockets(&mut mounts);

        let mut command = bubblewrap.command(self.network);
        let status = Status::ask(&mut command)?;
        command.args(mounts.arguments()).arg("--chdir").arg(&root).arg("--");
        command.env("TMPDIR", "/tmp").env_remove("XDG_RUNTIME_DIR");
        if self.network {
            os::shut_abstract_sockets()?;
        } else {
            command.envs(NO_RETRIES.map(|name| (name, "0")));
        }
        Ok((command, Enclosure { guard, status }))
    }
}

/// A command could have made such a link, to open whatever it leads to.
fn has_link_within(root: &Path, path: &Path) -> bool {
    let is_within = |folder: &Path| folder.canonicalize().is_ok_and(|folder| folder.starts_with(root));
    path.ancestors().any(|part| part.is_symlink() && part.parent().is_some_and(is_within))
}

fn expand_home(path: &str) -> PathBuf {
    match (Path::new(path).strip_prefix("~"), env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}

/// The folder that `variable` names, else `default`.
fn folder_from(variable: &str, default: &str) -> PathBuf {
    env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute()).unwrap_or(expand_home(default))
}

/// Links are left out.
fn subfolders(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path())
}
