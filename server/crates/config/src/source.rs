//! Reading a text file that a person wrote.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use sidekeep_protocol::Refusal;

/// A settings or instructions file, in bytes.
pub(crate) const SIZE_LIMIT: u64 = 256 << 10;

/// A file's text, with LF line ends and no byte order mark.
pub(crate) struct Source {
    pub path: PathBuf,
    pub text: String,
}

#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error(": cannot be read: {0}")]
    Io(#[from] io::Error),
    #[error(": is a link to a file that does not exist; mend the link or remove it")]
    DanglingLink,
    #[error(": is not a regular file; replace it with one, or remove it")]
    NotRegular,
    #[error(": is larger than the limit of {} KiB; shorten it", SIZE_LIMIT >> 10)]
    TooLarge,
    #[error(":{line}: is not UTF-8 text; save the file as UTF-8")]
    NotText { line: usize },
    #[error(":{line}: holds a NUL byte; save the file as plain UTF-8 text")]
    Nul { line: usize },
}

impl Source {
    /// `None` if there is no such file.
    pub(crate) fn read(path: &Path) -> Result<Option<Self>, Refusal> {
        let text = read_text(path).map_err(|fault| crate::invalid(format!("{}{fault}", path.display())))?;
        Ok(text.map(|text| Self { path: path.to_owned(), text }))
    }

    /// Where a workspace's file really is. Its text goes to a provider, so a cloned link must not choose a
    /// file of the user's. The error is a warning.
    pub(crate) fn inside(path: &Path, root: &Path) -> Result<PathBuf, String> {
        let why = match path.canonicalize() {
            Ok(target) if !root.canonicalize().is_ok_and(|root| target.starts_with(root)) => {
                "it is a link that leads out of the workspace"
            }
            Ok(target) if !target.is_file() => "it is not a regular file",
            Ok(target) => return Ok(target),
            Err(_) => "it is a link that leads nowhere",
        };
        Err(format!("{} is ignored: {why}", path.display()))
    }

    /// `file:line`.
    pub(crate) fn place(&self, offset: usize) -> String {
        format!("{}:{}", self.path.display(), line_at(self.text.as_bytes(), offset))
    }
}

fn read_text(path: &Path) -> Result<Option<String>, Fault> {
    match fs::metadata(path) {
        Ok(metadata) if metadata.is_file() => {}
        Ok(_) => return Err(Fault::NotRegular),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return if path.is_symlink() { Err(Fault::DanglingLink) } else { Ok(None) };
        }
        Err(error) => return Err(error.into()),
    }
    // Opening must not wait even if a FIFO has just taken the file's place.
    let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
    let mut bytes = Vec::new();
    if file.take(SIZE_LIMIT + 1).read_to_end(&mut bytes)? as u64 > SIZE_LIMIT {
        return Err(Fault::TooLarge);
    }
    let not_text = |offset| Fault::NotText { line: line_at(&bytes, offset) };
    let text = str::from_utf8(&bytes).map_err(|error| not_text(error.valid_up_to()))?;
    if let Some(offset) = text.find('\0') {
        return Err(Fault::Nul { line: line_at(&bytes, offset) });
    }
    Ok(Some(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")))
}

fn line_at(bytes: &[u8], offset: usize) -> usize {
    1 + bytes.iter().take(offset).filter(|byte| **byte == b'\n').count()
}
