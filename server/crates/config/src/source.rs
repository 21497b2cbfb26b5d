//! Reading a text file that a person wrote.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use sidekeep_protocol::Refusal;

/// A file of settings or instructions may have this many bytes.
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
    /// Gives `None` if there is no such file.
    pub(crate) fn read(path: &Path) -> Result<Option<Self>, Refusal> {
        let text = read_text(path).map_err(|fault| crate::invalid(format!("{}{fault}", path.display())))?;
        Ok(text.map(|text| Self { path: path.to_owned(), text }))
    }

    /// Reads UTF-16 too, if it has a byte order mark, and says whether bytes that are no text had to be replaced. The
    /// error calls the file `name`.
    pub(crate) fn read_any_unicode(path: &Path, name: &Path) -> Result<Option<(String, bool)>, String> {
        let read = || -> Result<_, Fault> {
            let Some(bytes) = read_bytes(path)? else { return Ok(None) };
            let (text, _, is_garbled) = encoding_rs::UTF_8.decode(&bytes);
            Ok(Some((plain(&text)?, is_garbled)))
        };
        read().map_err(|fault| format!("{}{fault}", name.display()))
    }

    /// Names the place of an offset, in the form `file:line`.
    pub(crate) fn place(&self, offset: usize) -> String {
        format!("{}:{}", self.path.display(), line_at(self.text.as_bytes(), offset))
    }
}

fn read_text(path: &Path) -> Result<Option<String>, Fault> {
    let Some(bytes) = read_bytes(path)? else { return Ok(None) };
    let not_text = |offset| Fault::NotText { line: line_at(&bytes, offset) };
    plain(str::from_utf8(&bytes).map_err(|error| not_text(error.valid_up_to()))?).map(Some)
}

fn read_bytes(path: &Path) -> Result<Option<Vec<u8>>, Fault> {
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
    let mut bytes = Vec::with_capacity(8 << 10);
    if file.take(SIZE_LIMIT + 1).read_to_end(&mut bytes)? as u64 > SIZE_LIMIT {
        return Err(Fault::TooLarge);
    }
    Ok(Some(bytes))
}

fn plain(text: &str) -> Result<String, Fault> {
    if let Some(offset) = text.find('\0') {
        return Err(Fault::Nul { line: line_at(text.as_bytes(), offset) });
    }
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

fn line_at(bytes: &[u8], offset: usize) -> usize {
    1 + bytes.iter().take(offset).filter(|byte| **byte == b'\n').count()
}
