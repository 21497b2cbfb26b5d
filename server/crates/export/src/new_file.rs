//! A private file that appears whole or not at all, and never in the place of another.

use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// Dropping it leaves nothing.
pub struct NewFile {
    staged: BufWriter<NamedTempFile>,
    path: PathBuf,
}

impl NewFile {
    /// `path` is absolute.
    pub fn create(path: &Path) -> io::Result<Self> {
        let folder = path.parent().filter(|_| path.symlink_metadata().is_err()).ok_or_else(exists)?;
        // The library's own errors would name the staged file, which means nothing to a person.
        let staged = tempfile::Builder::new().prefix(".sidekeep-").tempfile_in(folder).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot write in {} ({})", folder.display(), error.kind()))
        })?;
        Ok(Self { staged: BufWriter::new(staged), path: path.to_owned() })
    }

    pub fn publish(self) -> io::Result<()> {
        let staged = self.staged.into_inner()?;
        staged.as_file().sync_all()?;
        match staged.persist_noclobber(&self.path) {
            Ok(_) => Ok(()),
            Err(failed) if failed.error.kind() == ErrorKind::AlreadyExists => Err(exists()),
            Err(failed) => Err(failed.error),
        }
    }
}

impl Write for NewFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.staged.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.staged.flush()
    }
}

fn exists() -> io::Error {
    io::Error::new(ErrorKind::AlreadyExists, "it exists already; remove it, or choose another name")
}
