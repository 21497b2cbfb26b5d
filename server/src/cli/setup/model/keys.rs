//! Where a stored key lives: in a file of the state folder, which no other user and no sandboxed command sees.
//!
//! An editor's own store or a desktop's keyring would not do, since a turn goes on after the editor has closed and
//! after a logout. The settings name the file in an `api_key_command`, so the key is in no environment.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use sidekeep_domain::Secret;
use sidekeep_files::durable;
use sidekeep_host::Folders;
use tempfile::NamedTempFile;

/// The file tools take a file with this ending for a secret, also where there is no sandbox.
const ENDING: &str = ".key";

/// The file is deleted unless it is kept.
pub struct NewKey {
    file: NamedTempFile,
}

impl NewKey {
    /// Each key gets a new name, since a running service remembers what a command printed.
    pub fn write(folders: &Folders, provider: &str, key: &Secret) -> io::Result<Self> {
        let folder = folder(folders);
        let write = || {
            durable::create_folder(&folder, 0o700)?;
            let prefix = format!("{provider}-");
            let mut file = tempfile::Builder::new().prefix(&prefix).suffix(ENDING).tempfile_in(&folder)?;
            writeln!(file, "{}", key.expose())?;
            file.as_file().sync_all()?;
            durable::sync_name(file.path())?;
            Ok(Self { file })
        };
        write().map_err(|error: io::Error| {
            io::Error::new(error.kind(), format!("cannot store the key in {}: {error}", folder.display()))
        })
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    /// A project can put programs on the `PATH`, so that is searched only on a system that has no `/bin/cat`.
    pub fn command(&self) -> [String; 2] {
        let program = if Path::new("/bin/cat").exists() { "/bin/cat" } else { "cat" };
        [program.to_owned(), self.path().to_string_lossy().into_owned()]
    }

    pub fn keep(self) -> io::Result<()> {
        self.file.keep().map(drop).map_err(|error| error.error)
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
