//! A private file that appears whole or not at all, and never in the place of another.

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

/// A commit to a journal on the same disk can have to wait for all that is unsynced, so that is kept this small.
const UNSYNCED_BYTES: usize = 2 << 20;

/// Dropping it leaves nothing.
pub struct NewFile {
    staged: BufWriter<File>,
    unsynced_bytes: usize,
    staged_path: TempPath,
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
        let (staged, staged_path) = staged.into_parts();
        Ok(Self { staged: BufWriter::new(staged), unsynced_bytes: 0, staged_path, path: path.to_owned() })
    }

    pub fn publish(self) -> io::Result<()> {
        self.staged.into_inner()?.sync_all()?;
        match self.staged_path.persist_noclobber(&self.path) {
            Ok(()) => Ok(()),
            Err(failed) if failed.error.kind() == ErrorKind::AlreadyExists => Err(exists()),
            Err(failed) => Err(failed.error),
        }
    }
}

impl Write for NewFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.unsynced_bytes >= UNSYNCED_BYTES {
            self.staged.get_ref().sync_data()?;
            self.unsynced_bytes = 0;
        }
        self.staged.write(bytes).inspect(|written| self.unsynced_bytes += written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.staged.flush()
    }
}

fn exists() -> io::Error {
    io::Error::new(ErrorKind::AlreadyExists, "it exists already; remove it, or choose another name")
}
