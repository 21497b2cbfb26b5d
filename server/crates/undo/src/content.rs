//! What a name holds: a file's bytes, or where a symbolic link leads.

use std::ffi::OsStr;
use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Seek};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, FileTypeExt, MetadataExt};
use std::path::Path;

use sidekeep_domain::digest;
use sidekeep_files::limits::FILE as LARGEST_FILE;
use sidekeep_files::open::{self, Version};
use sidekeep_files::text;
use sidekeep_protocol::Digest;
use sidekeep_protocol::facts::{Entry, EntryKind};

use crate::limits;

/// A link's version is this and then its target, so that one digest tells both the kind and the content.
const LINK: &[u8] = b"\0sidekeep symbolic link\0";

/// It follows no link at the end of `path`.
pub fn read(path: &Path) -> io::Result<Version> {
    let metadata = path.symlink_metadata()?;
    if metadata.is_symlink() {
        return Ok(Version { bytes: link_version(&path.read_link()?), metadata });
    }
    let (file, metadata) = open::regular(path)?;
    Ok(Version { bytes: open::whole(&file, &metadata)?.ok_or_else(too_large)?, metadata })
}

/// What has that name now, however large. A socket or a device is an error, and so is an unreadable file.
pub fn entry_at(path: &Path) -> io::Result<Option<Entry>> {
    let metadata = match path.symlink_metadata() {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        found => found?,
    };
    let kind = kind_of(&metadata).ok_or_else(|| io::Error::other("it is a socket or a device"))?;
    let version = match kind {
        EntryKind::File => Some(digest_of(&open::regular(path)?.0)?),
        EntryKind::Link => Some(digest(&link_version(&path.read_link()?))),
        EntryKind::Folder | EntryKind::Pipe => None,
    };
    Ok(Some(entry(kind, version, metadata.mode())))
}

pub fn entry(kind: EntryKind, version: Option<Digest>, mode: u32) -> Entry {
    Entry { kind, version, mode: (kind != EntryKind::Link).then_some(mode & 0o7777) }
}

pub fn kind_of(metadata: &Metadata) -> Option<EntryKind> {
    match metadata.file_type() {
        kind if kind.is_file() => Some(EntryKind::File),
        kind if kind.is_symlink() => Some(EntryKind::Link),
        kind if kind.is_dir() => Some(EntryKind::Folder),
        kind => kind.is_fifo().then_some(EntryKind::Pipe),
    }
}

/// The digest of a file's bytes. Reading a huge file whole would hold a step up for minutes, so one is known by
/// its size, the time of its last write and samples from all over it.
pub fn digest_of(mut file: &File) -> io::Result<Digest> {
    const SAMPLES: u64 = 64;
    const SAMPLE: u64 = 64 << 10;
    let metadata = file.metadata()?;
    let mut hasher = blake3::Hasher::new();
    if metadata.len() <= limits::HASHED {
        file.rewind()?;
        hasher.update_reader(file)?;
    } else {
        hasher = blake3::Hasher::new_derive_key("sidekeep huge file");
        for number in [metadata.len().cast_signed(), metadata.mtime(), metadata.mtime_nsec()] {
            hasher.update(&number.to_le_bytes());
        }
        let mut sample = vec![0; SAMPLE as usize];
        for place in 0..SAMPLES {
            file.read_exact_at(&mut sample, (metadata.len() - SAMPLE) / (SAMPLES - 1) * place)?;
            hasher.update(&sample);
        }
    }
    Ok(Digest::from(&hasher.finalize().to_hex()[..32]))
}

/// Copies all of `from` into the new file `to`, which then has the same digest.
pub fn copy(mut from: &File, mut to: &File) -> io::Result<()> {
    let metadata = from.metadata()?;
    from.rewind()?;
    io::copy(&mut from, &mut to)?;
    if metadata.len() > limits::HASHED {
        to.set_modified(metadata.modified()?)?;
    }
    Ok(())
}

pub fn too_large() -> io::Error {
    io::Error::new(ErrorKind::FileTooLarge, format!("it is larger than {} MiB", LARGEST_FILE >> 20))
}

pub fn link_version(target: &Path) -> Vec<u8> {
    [LINK, target.as_os_str().as_bytes()].concat()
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

/// Only a regular file has a mode here, since a link has none of its own.
pub fn mode(metadata: &Metadata) -> Option<u32> {
    metadata.is_file().then(|| metadata.mode() & 0o7777)
}
