//! What a name holds: a file's bytes, or where a symbolic link leads.

use std::ffi::OsStr;
use std::fs::Metadata;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use sidekeep_files::limits::FILE as LARGEST_FILE;
use sidekeep_files::open::{self, Version};
use sidekeep_files::text;

/// A link's version is this and then its target, so that one digest tells both the kind and the content.
const LINK: &[u8] = b"\0sidekeep symbolic link\0";

/// It follows no link at the end of `path`.
pub fn read(path: &Path) -> io::Result<Version> {
    let metadata = path.symlink_metadata()?;
    if metadata.is_symlink() {
        return Ok(Version { bytes: [LINK, path.read_link()?.as_os_str().as_bytes()].concat(), metadata });
    }
    let (file, metadata) = open::regular(path)?;
    let too_large = || io::Error::other(format!("it is larger than {} MiB", LARGEST_FILE >> 20));
    Ok(Version { bytes: open::whole(&file, &metadata)?.ok_or_else(too_large)?, metadata })
}

pub fn link_target(version: &[u8]) -> Option<&Path> {
    version.strip_prefix(LINK).map(|target| Path::new(OsStr::from_bytes(target)))
}

/// A version as a person reads it. `None` if it is binary.
pub fn shown(version: Vec<u8>) -> Option<Vec<u8>> {
    match link_target(&version) {
        Some(target) => Some(format!("symbolic link to {}\n", target.display()).into()),
        None => text::other_than_text(&version).is_none().then_some(version),
    }
}

/// A link has none of its own.
pub fn mode(metadata: &Metadata) -> Option<u32> {
    metadata.is_file().then(|| metadata.mode() & 0o777)
}
