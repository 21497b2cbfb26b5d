//! Opens files, and never anything that could block or have no end.

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use rustix::fs::{Mode, OFlags};

use crate::limits;
use crate::location::Location;

/// A file's whole content, with its metadata from before it was read.
pub struct Version {
    pub bytes: Vec<u8>,
    pub metadata: Metadata,
}

impl Version {
    /// `None` if there is no such file.
    pub fn load(location: &Location) -> Result<Option<Self>, String> {
        let (file, metadata) = match regular(&location.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            opened => opened.map_err(unreadable(location))?,
        };
        let bytes = whole(&file, &metadata).map_err(unreadable(location))?.ok_or_else(|| {
            let (name, limit) = (&location.name, limits::FILE >> 20);
            format!("{name} is larger than {limit} MiB, too large to change with this tool. Use the shell")
        })?;
        Ok(Some(Self { bytes, metadata }))
    }
}

/// It looks before it opens: merely opening a FIFO or a device has effects.
pub fn regular(path: &Path) -> io::Result<(File, Metadata)> {
    check_regular(&path.symlink_metadata()?)?;
    let file = exactly(path, OFlags::RDONLY)?;
    let metadata = file.metadata()?;
    check_regular(&metadata)?;
    Ok((file, metadata))
}

/// Follows no link that has taken the file's place, and waits for no FIFO.
pub fn exactly(path: &Path, access: OFlags) -> io::Result<File> {
    let flags = access | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    Ok(rustix::fs::open(path, flags, Mode::empty())?.into())
}

/// `None` if it is too large to hold. The stated size is only a hint: files grow, and those in /proc lie.
pub fn whole(file: &File, metadata: &Metadata) -> io::Result<Option<Vec<u8>>> {
    let Some(size) = usize::try_from(metadata.len()).ok().filter(|size| *size <= limits::FILE) else {
        return Ok(None);
    };
    let mut bytes = Vec::with_capacity(size);
    file.take(limits::FILE as u64 + 1).read_to_end(&mut bytes)?;
    Ok((bytes.len() <= limits::FILE).then_some(bytes))
}

pub fn unreadable(location: &Location) -> impl Fn(io::Error) -> String {
    move |error| match error.kind() {
        ErrorKind::NotFound => format!("{} does not exist", location.name),
        _ => format!("cannot open {}: {error}", location.name),
    }
}

fn check_regular(metadata: &Metadata) -> io::Result<()> {
    let kind = match metadata.file_type() {
        kind if kind.is_file() => return Ok(()),
        kind if kind.is_dir() => "a folder",
        kind if kind.is_fifo() => "a FIFO",
        kind if kind.is_socket() => "a socket",
        kind if kind.is_symlink() => "a symbolic link",
        _ => "a device",
    };
    Err(io::Error::other(format!("it is {kind}, not a regular file")))
}
