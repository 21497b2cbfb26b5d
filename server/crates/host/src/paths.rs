//! Makes, names and resolves paths.

use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

/// The most links that are followed in one path, which is as many as Linux follows.
pub const LINKS: usize = 40;

/// Creates the folder and any that are missing above it, so that only the user can open them.
pub fn create_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Removes a folder with all that is in it, if it exists. That includes read-only folders, such as Go's modules.
pub fn remove_all(folder: &Path) -> io::Result<()> {
    let remove = || match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed,
    };
    remove().or_else(|_| {
        let mut due = vec![folder.to_owned()];
        while let Some(folder) = due.pop() {
            fs::set_permissions(&folder, Permissions::from_mode(0o700)).ok();
            let entries = folder.read_dir().into_iter().flatten().flatten();
            let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
            due.extend(folders.map(|entry| entry.path()));
        }
        remove()
    })
}

/// Follows links and `..` as far as the path exists, so that a new or a deleted file can be named too.
pub fn resolved(path: &Path) -> PathBuf {
    let through = |above: &Path| {
        Some(
            above
                .canonicalize()
                .ok()?
                .components()
                .chain(path.strip_prefix(above).ok()?.components())
                .collect(),
        )
    };
    path.ancestors().find_map(through).unwrap_or_else(|| path.to_owned())
}

/// Hashes any bytes into a name that is safe for a file.
pub fn name_for(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..32].to_owned()
}
