//! The service's log: one file and its predecessor, each of bounded size.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

const FILE_BYTES: u64 = 1 << 20;
const ENTRY_BYTES: usize = 8 << 10;

/// `SIDEKEEP_LOG` sets the level. Libraries are left out, since they may log headers.
pub fn start(path: PathBuf) -> io::Result<()> {
    let level = std::env::var("SIDEKEEP_LOG").ok().and_then(|level| level.parse().ok());
    let ours = Targets::new().with_target("sidekeep", level.unwrap_or(LevelFilter::INFO));
    let file = Mutex::new(CappedFile::open(path)?);
    let format = tracing_subscriber::fmt::layer().with_writer(file).with_target(false);
    let subscriber = tracing_subscriber::registry().with(format.log_internal_errors(false)).with(ours);
    tracing::subscriber::set_global_default(subscriber).map_err(io::Error::other)?;

    let print_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        tracing::error!("{panic}");
        print_panic(panic);
    }));
    Ok(())
}

struct CappedFile {
    path: PathBuf,
    file: File,
    length: u64,
}

impl CappedFile {
    fn open(path: PathBuf) -> io::Result<Self> {
        let file = append_to(&path)?;
        Ok(Self { length: file.metadata()?.len(), path, file })
    }
}

impl Write for CappedFile {
    /// Each call is one entry.
    fn write(&mut self, entry: &[u8]) -> io::Result<usize> {
        let kept = entry.trim_ascii_end();
        let line = [&kept[..kept.len().min(ENTRY_BYTES)], b"\n"].concat();
        if self.length + line.len() as u64 > FILE_BYTES {
            // The file may have been deleted, which makes room just as well.
            fs::rename(&self.path, self.path.with_extension("log.1")).ok();
            self.file = append_to(&self.path)?;
            self.file.set_len(0)?;
            self.length = 0;
        }
        self.file.write_all(&line)?;
        self.length += line.len() as u64;
        Ok(entry.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

fn append_to(path: &Path) -> io::Result<File> {
    File::options().append(true).create(true).mode(0o600).open(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn endless_and_oversized_entries_fill_two_bounded_files_and_the_newest_is_kept() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("service.log");
        let mut log = CappedFile::open(path.clone()).unwrap();
        for _ in 0..500 {
            log.write_all(&[b'x'; 3 * ENTRY_BYTES]).unwrap();
        }
        log.write_all(b"last\n").unwrap();

        let files = fs::read_dir(folder.path()).unwrap();
        let sizes: Vec<_> = files.map(|file| file.unwrap().metadata().unwrap().len()).collect();
        assert_eq!(sizes.len(), 2);
        assert!(sizes.iter().all(|size| *size <= FILE_BYTES), "{sizes:?}");
        assert!(fs::read_to_string(path).unwrap().ends_with("x\nlast\n"));
    }
}
