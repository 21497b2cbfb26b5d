//! Text that a person has typed and not saved. The tools see it in the place of the file.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use sidekeep_protocol::Digest;

use super::open;
use crate::text;

/// The keys are absolute paths with no symbolic links in them.
pub type Unsaved = BTreeMap<PathBuf, UnsavedFile>;

#[derive(Clone)]
pub struct UnsavedFile {
    /// The whole file, as it would be once saved.
    pub text: String,
    /// The digest of the saved file that the text is based on, or `None` if there is no such file.
    pub on_disk: Option<Digest>,
}

/// What an editor's text can be compared with.
pub enum OnDisk {
    Nothing,
    Text(String),
    /// An editor converts it as it loads it, or the tools would not change it.
    Other,
}

impl OnDisk {
    pub fn at(path: &Path) -> Self {
        match open::regular(path).and_then(|(file, metadata)| open::whole(&file, &metadata)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Self::Nothing,
            Ok(Some(bytes)) if text::other_than_text(&bytes).is_none() => {
                String::from_utf8(bytes).map_or(Self::Other, Self::Text)
            }
            _ => Self::Other,
        }
    }
}
