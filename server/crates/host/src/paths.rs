//! Makes, names and resolves paths.

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

/// With the folders above it, for the user alone.
pub fn create_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// With links and `..` followed as far as it exists, so that a new or a deleted file can be named too.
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

/// A file's name that stands for any bytes.
pub(crate) fn name_for(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..32].to_owned()
}
