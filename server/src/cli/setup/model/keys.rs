//! Where a stored key lives: in a file of the state folder, which no other user and no sandboxed command sees.
//!
//! An editor's own store or a desktop's keyring would not do, since a turn goes on after the editor has closed and
//! after a logout. The settings name the file in an `api_key_command`, so the key is in no environment.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use sidekeep_domain::Secret;
use sidekeep_files::durable;
use sidekeep_host::{Folders, random_id};

/// The file tools take a file with this ending for a secret, also where there is no sandbox.
const ENDING: &str = ".key";

/// It stays in memory until it has proved good, so a setup that is given up or killed leaves no key behind.
pub struct NewKey {
    pub secret: Secret,
    folder: PathBuf,
    name: String,
}

impl NewKey {
    /// Each key gets a new name, since a running service remembers what a command printed.
    pub fn new(folders: &Folders, provider: &str, secret: Secret) -> Self {
        Self { secret, folder: folder(folders), name: format!("{provider}-{}{ENDING}", random_id(8)) }
    }

    pub fn store(&self) -> io::Result<()> {
        let write = || {
            durable::create_folder(&self.folder, 0o700)?;
            let mut file = File::options().write(true).create_new(true).mode(0o600).open(self.path())?;
            writeln!(file, "{}", self.secret.expose())?;
            file.sync_all()?;
            durable::sync_name(&self.path())
        };
        write().map_err(|error| {
            fs::remove_file(self.path()).ok();
            io::Error::new(
                error.kind(),
                format!("cannot store the key in {}: {error}", self.folder.display()),
            )
        })
    }

    pub fn path(&self) -> PathBuf {
        self.folder.join(&self.name)
    }

    /// A project can put programs on the `PATH`, so that is searched only on a system that has no `/bin/cat`.
    pub fn command(&self) -> [String; 2] {
        let program = if Path::new("/bin/cat").exists() { "/bin/cat" } else { "cat" };
        [program.to_owned(), self.path().to_string_lossy().into_owned()]
    }
}

/// Deletes the provider's keys that the settings no longer name.
pub fn delete_replaced(folders: &Folders, provider: &str, settings: &str) {
    for entry in fs::read_dir(folder(folders)).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let Some((owner, unique)) = name.rsplit_once('-') else { continue };
        if owner == provider && unique.ends_with(ENDING) && !settings.contains(unique) {
            fs::remove_file(entry.path()).ok();
        }
    }
}

fn folder(folders: &Folders) -> PathBuf {
    folders.state.join("keys")
}
