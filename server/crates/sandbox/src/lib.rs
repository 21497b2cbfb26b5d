//! Confines a command with bubblewrap, or on macOS with Seatbelt. `docs/sandbox.md` says what that stops, and what it
//! does not.
//!
//! The service says what is wanted, in a [`Sandbox`]. The runner turns that into mounts just before the
//! command starts, and tidies up after it, so neither depends on the service staying alive.

mod blueprint;
pub mod broker;
mod git;
mod guard;
mod home;
mod hook_calls;
mod hooks;
mod host;
mod layer;
mod logins;
mod makefile;
mod mount_points;
mod mounts;
mod network;
mod out_of_reach;
mod outside;
mod placeholder;
mod places;
mod plan;
mod probe;
mod proof;
mod references;
mod refusals;
mod scope;
mod seatbelt;
mod settings;
mod sight;
mod tool_secrets;
mod variables;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use serde::{Deserialize, Serialize};
use sidekeep_domain::{Environment, digest};

pub use self::blueprint::{Blueprint, Shape};
pub use self::git::{output_of, tracks_settings};
use self::guard::Guard;
pub use self::guard::Released;
use self::home::Home;
pub use self::layer::{Layer, Part};
use self::layer::{Use, Writes};
pub use self::logins::LOGIN_VARIABLES;
use self::mounts::{Mount, Mounts};
pub use self::network::{Network, NetworkOrder};
pub use self::outside::{Reach, locates_gits_files};
pub use self::probe::{Bubblewrap, Confiner, probe};
pub use self::proof::{CONNECT_ARGUMENT, run_connection};
use self::references::References;
pub use self::seatbelt::delete_apples_folders;
pub use self::sight::{LayerHold, Sight};
pub use self::tool_secrets::secret_files_of_tools;
use self::variables::Variables;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sandbox {
    pub network: bool,
    /// Folders besides the workspace. One may start with `~`, or be relative to the workspace.
    pub writable: Vec<String>,
    /// Places in the home folder that may be read, besides toolchains and caches. They are written like those.
    pub readable: Vec<String>,
    /// If only a part of the workspace may be written: the paths of its globs, up to their first wildcards.
    pub scope: Option<Vec<String>>,
    /// Whether git tracks the workspace's settings, and so must be able to replace them.
    pub settings_are_tracked: bool,
    /// Whether undo records the command, and so covers a git folder outside the workspace.
    pub is_recorded: bool,
    /// Whether the package managers get their settings with the logins in them.
    pub logins: bool,
    /// The folder in which the service listens for requests to sign and to use SSH, if it does.
    pub broker: Option<PathBuf>,
    /// The files that undo could not bring back. Seatbelt locks them, since it cannot pause a command to ask.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unkept: Vec<PathBuf>,
    pub layer: Layer,
    /// The folder that the command sees as `/tmp`.
    pub temporary: PathBuf,
    /// Sidekeep's own: the first cannot be changed, and the second cannot be seen.
    pub config_file: PathBuf,
    pub state: PathBuf,
}

/// What a command may read and write, as the files are now.
pub struct Survey {
    root: PathBuf,
    environment: Environment,
    spare: PathBuf,
    mounts: Mounts,
    guard: Guard,
}

pub enum Prepared {
    Bubblewrap(Blueprint),
    /// The command line to which a program and its arguments are added.
    Seatbelt(Command),
}

/// What must outlive a sandboxed command.
pub struct Enclosure {
    pub guard: Guard,
    pub lookout: Lookout,
}

/// Watches for what a command may do, but a person would not expect.
pub struct Lookout {
    writes: Option<Writes>,
    references: Option<References>,
    _layer: Use,
}

impl Lookout {
    /// Call this once the command has ended.
    pub fn warnings(self) -> Vec<String> {
        self.writes
            .and_then(Writes::finish)
            .into_iter()
            .chain(self.references.and_then(References::finish))
            .collect()
    }
}

impl Sandbox {
    /// The caller is a runner, whose folder is the workspace. Only the command gets the `environment`. `spare` is a
    /// folder of its own.
    pub fn survey(&self, environment: Environment, spare: &Path) -> io::Result<Survey> {
        let root = env::current_dir()?;
        let (mounts, guard) = self.guarded_mounts(&root, Variables(&environment), spare)?;
        Ok(Survey { root, environment, spare: spare.to_owned(), mounts, guard })
    }

    /// With no `network`, a command that does not have the machine's has a loopback to itself.
    pub fn prepare(
        &self,
        confiner: &Confiner,
        survey: Survey,
        script: &str,
        network: Option<&Network>,
    ) -> io::Result<(Prepared, Enclosure)> {
        match confiner {
            Confiner::Bubblewrap(bubblewrap) => self
                .prepare_for_bubblewrap(bubblewrap, survey, script, network)
                .map(|(blueprint, enclosure)| (Prepared::Bubblewrap(blueprint), enclosure)),
            Confiner::Seatbelt(seatbelt) => self
                .prepare_for_seatbelt(seatbelt, survey, script, network)
                .map(|(command, enclosure)| (Prepared::Seatbelt(command), enclosure)),
        }
    }

    fn watch_references(&self, root: &Path) -> Option<References> {
        let store = git::Repository::at(root).and_then(|repository| repository.own_store());
        store
            .filter(|store| !self.is_recorded && !store.starts_with(root))
            .map(|store| References::watch(&store))
    }

    fn guarded_mounts(&self, root: &Path, variables: Variables, spare: &Path) -> io::Result<(Mounts, Guard)> {
        fs::create_dir_all(&self.temporary)?;
        sidekeep_host::create_private(&self.layer.home())?;
        // A tool takes it that this folder exists, if it does for the user.
        if variables.expand_home("~/.cache").symlink_metadata().is_ok_and(|found| found.is_dir()) {
            fs::create_dir(self.layer.home().join(".cache")).ok();
        }
        places::make_missing(variables, root);
        let mut guard = Guard::new(root, spare);
        let mut mounts = self.plan(root, variables, |mounts| match self.narrow_scope() {
            Some(prefixes) => scope::open(mounts, &mut guard, root, prefixes),
            None => open_whole_workspace(mounts, root),
        });
        git::protect(&mut mounts, &mut guard, root, variables, self.narrow_scope().is_none());
        self.protect_own_files(&mut mounts, &mut guard, root);
        self.hide_secrets(&mut mounts, root, variables);
        logins::empty_cargos(&mut mounts, variables);
        host::hide_sockets(&mut mounts);
        for mount in mounts.iter_mut() {
            if let Mount::Text(text) = mount {
                *mount = Mount::StandIn(self.copy_of(text)?);
            }
        }
        Ok((mounts, guard))
    }

    /// A file of the session's with this text. It is named after the text, so the same settings give the same mounts.
    fn copy_of(&self, text: &str) -> io::Result<PathBuf> {
        let copy = self.temporary.with_file_name(format!("settings-{}", digest(text.as_bytes())));
        if !fs::read(&copy).is_ok_and(|found| found == text.as_bytes()) {
            fs::create_dir_all(&self.temporary)?;
            let mut draft = tempfile::NamedTempFile::new_in(self.temporary.with_file_name(""))?;
            draft.write_all(text.as_bytes())?;
            draft.persist(&copy)?;
        }
        Ok(copy)
    }

    /// A scope that leaves out the top of the workspace. It leaves out git's folder too, so git can check nothing out.
    fn narrow_scope(&self) -> Option<&[String]> {
        self.scope.as_deref().filter(|prefixes| !prefixes.iter().any(String::is_empty))
    }

    /// A `.sidekeep` that a command makes is not trusted, so it needs no guard. In a repository, git must be able to
    /// add and replace files there. A person is told of either.
    fn protect_own_files(&self, mounts: &mut Mounts, guard: &mut Guard, root: &Path) {
        let (folder, settings) = (root.join(".sidekeep"), root.join(".sidekeep/config.toml"));
        if folder.symlink_metadata().is_ok() && (self.narrow_scope().is_some() || !root.join(".git").exists())
        {
            guard.folder(mounts, &folder);
        } else if !self.settings_are_tracked && settings.exists() {
            guard.file(mounts, &settings);
        }
        self.config_file.parent().into_iter().for_each(|folder| guard.folder(mounts, folder));
        guard.file(mounts, &self.config_file);
        guard.folder(mounts, &self.state);
    }
}

fn open_whole_workspace(mounts: &mut Mounts, root: &Path) {
    mounts.open(root);
    git::Repository::at(root)
        .and_then(|repository| repository.own_store())
        .iter()
        .for_each(|store| mounts.open(store));
}

/// A command could have made such a link, to open whatever it leads to.
fn has_link_within(root: &Path, path: &Path) -> bool {
    let is_within = |folder: &Path| folder.canonicalize().is_ok_and(|folder| folder.starts_with(root));
    path.ancestors().any(|part| part.is_symlink() && part.parent().is_some_and(is_within))
}

/// Whether no command can have chosen what is in this folder, by whatever name the user's variables know it.
fn is_apart_from_the_workspace(root: &Path, folder: &Path) -> bool {
    folder.is_absolute()
        && !sidekeep_host::resolved(folder).starts_with(root)
        && !has_link_within(root, folder)
}

/// Lists the folders in `folder`, without the links to folders.
fn subfolders(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path())
}
