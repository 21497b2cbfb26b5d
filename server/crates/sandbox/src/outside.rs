//! The variables of programs that run outside the sandbox on a command's behalf.
//!
//! A variable such as `LD_LIBRARY_PATH` that leads to where commands write would have such a program load what a
//! command put there. Bubblewrap gets no variables, the runner and git only the few that they need, and the user's
//! own programs for signing and SSH all that lead elsewhere.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use sidekeep_domain::Environment;
use sidekeep_host::resolved;

use super::git::{Repository, trusted_git};
use super::probe::find_program;
use super::{Variables, host, is_apart_from_the_workspace};

/// The folders whose real files a command can change.
pub struct Reach(Vec<PathBuf>);

impl Reach {
    /// `writable` is the setting of that name.
    pub fn of(root: &Path, writable: &[String], environment: &Environment) -> Self {
        let named =
            writable.iter().map(|path| resolved(&root.join(Variables(environment).expand_home(path))));
        let store = Repository::at(root).as_ref().and_then(Repository::own_store);
        Self(named.chain(store).chain([root.to_owned()]).collect())
    }

    /// The user's `PATH`, less the folders in which a command could have put a program.
    pub fn trusted_path(&self, environment: &Environment) -> Option<String> {
        self.trusted_entries(environment.get("PATH")?)
    }

    /// The user's program of this name, unless a command could have written it.
    pub fn find_program(&self, name: &str, root: &Path, environment: &Environment) -> Option<PathBuf> {
        let path = self.trusted_path(environment);
        find_program(name, root, path.as_deref().map(OsStr::new)).filter(|program| self.is_beyond(program))
    }

    /// The user's git, to run outside the sandbox. It starts and fetches nothing that the repository's settings name.
    pub fn git(&self, root: &Path, environment: &Environment) -> Option<Command> {
        let path = self.trusted_path(environment);
        trusted_git(root, path.as_deref().map(OsStr::new))
            .filter(|git| self.is_beyond(git.get_program().as_ref()))
    }

    /// A search path loses the entries that lead within reach, and any other variable that leads there is left out.
    /// The program must start in an empty folder, since nothing tells a relative path from other text.
    pub fn trusted_variables(&self, environment: &Environment) -> Environment {
        let variables = Variables(environment);
        let trusted = |(name, value): (&str, &str)| {
            let is_a_search_path =
                name.starts_with("LD_") || name.ends_with("PATH") || name.ends_with("_DIRS");
            let value = match is_a_search_path {
                true => self.trusted_entries(value)?,
                // Where the workspace holds the home folder, the sandbox hides or guards what these programs read there.
                false if name == "HOME" || !self.is_named_in(value, variables) => value.to_owned(),
                false => return None,
            };
            Some((name.to_owned(), value))
        };
        environment.iter().filter_map(trusted).collect()
    }

    fn trusted_entries(&self, list: &str) -> Option<String> {
        // The loader also splits its lists at spaces and semicolons.
        let is_trusted = |entry: &&str| {
            let mut parts = entry.split([' ', ';']).skip(1).filter(|part| part.starts_with('/'));
            self.is_beyond(Path::new(entry))
                && parts.all(|part| self.is_beyond(Path::new(part)))
                && entry.split([' ', ';']).next().is_some_and(|first| self.is_beyond(Path::new(first)))
        };
        let entries: Vec<_> = list.split(':').filter(is_trusted).collect();
        (!entries.is_empty()).then(|| entries.join(":"))
    }

    /// The value may be a path, a list of them or a command line.
    fn is_named_in(&self, value: &str, variables: Variables) -> bool {
        let value = value.replace("${HOME}", "~").replace("$HOME", "~");
        let pieces = value.split([':', ';', ',', '=', '"', '\'']);
        let words = pieces.flat_map(|piece| piece.split_whitespace().chain([piece.trim()]));
        let is_masked = |path: &Path| {
            let is_a_socket = |found: fs::Metadata| found.file_type().is_socket();
            path.metadata()
                .is_ok_and(|found| is_a_socket(found) || host::is_among_credentials(path, variables))
        };
        words
            .map(|word| variables.expand_home(word))
            .any(|path| path.is_absolute() && !self.is_beyond(&path) && !is_masked(&path))
    }

    fn is_beyond(&self, path: &Path) -> bool {
        self.0.iter().all(|folder| is_apart_from_the_workspace(folder, path))
    }
}

/// Whether a variable tells git where its settings and its repository are. None of these makes it load any code.
pub fn locates_gits_files(name: &str) -> bool {
    name.starts_with("GIT_CONFIG")
        || ["GIT_COMMON_DIR", "GIT_DIR", "GIT_WORK_TREE", "HOME", "XDG_CONFIG_HOME"].contains(&name)
}
