//! Works out what a call makes of one file.

use std::path::Path;

use rustix::fs::Access;
use sidekeep_domain::{Intent, digest};
use sidekeep_files::diff;
use sidekeep_files::location::Location;
use sidekeep_files::open::Version;
use sidekeep_files::unsaved::Unsaved;
use sidekeep_protocol::facts::FileChange;

use crate::limits;

/// The arguments of a tool that changes one file. With these methods it gets the permissions, the editors'
/// buffers, undo and the safety in a crash that `write` and `edit` have.
pub trait Revision: Send + Sync {
    /// The file, as the model named it.
    fn path(&self) -> &str;

    /// The text that the call brings into the file.
    fn new_text(&self) -> &str;

    /// `before` is `None` if there is no such file. The error follows "FILE was not changed: ".
    fn revise(&self, before: Option<&[u8]>) -> Result<Revised, String>;

    /// The first word of the answer, such as "Edited".
    fn verb(&self, existed: bool) -> &'static str;
}

pub struct Revised {
    pub bytes: Vec<u8>,
    /// What the model should know of it, to follow the file's name.
    pub remark: String,
}

impl dyn Revision + '_ {
    pub fn locate(&self, root: &Path) -> Result<Location, String> {
        Location::find_for_change(root, self.path())
    }

    pub fn examine(&self, root: &Path, unsaved: &Unsaved) -> Result<Intent, String> {
        let location = self.locate(root)?;
        let change = self.plan(&location, unsaved);
        Ok(Intent {
            access: location.write_access(),
            problem: change.as_ref().err().cloned(),
            change: change.ok(),
        })
    }

    fn plan(&self, location: &Location, unsaved: &Unsaved) -> Result<FileChange, String> {
        let found = Version::load(location)?;
        if let Some(found) = &found {
            check_writable(location, found)?;
        }
        let unsaved = unsaved.get(&location.path).map(|file| file.text.as_bytes());
        let before = unsaved.or(found.as_ref().map(|found| found.bytes.as_slice()));
        let after = self.apply(location, before)?.bytes;
        Ok(FileChange {
            path: location.name.clone(),
            before: before.map(digest),
            after: digest(&after),
            diff: diff::unified(before.unwrap_or_default(), &after),
        })
    }

    /// `before` is `None` if there is no such file.
    pub(crate) fn apply(&self, location: &Location, before: Option<&[u8]>) -> Result<Revised, String> {
        let fits = |revised: Revised| match revised.bytes.len() > limits::FILE {
            true => Err(format!("it would be larger than {} MiB", limits::FILE >> 20)),
            false => Ok(revised),
        };
        self.revise(before)
            .and_then(fits)
            .map_err(|cause| format!("{} was not changed: {cause}", location.name))
    }
}

/// A rename needs no right to the file that it replaces, and root needs none at all. The mark is
/// someone's wish all the same.
pub fn check_writable(location: &Location, found: &Version) -> Result<(), String> {
    let name = &location.name;
    if found.metadata.permissions().readonly() {
        return Err(format!(
            "{name} is read-only, so it was not changed. If it should be, change its mode first"
        ));
    }
    rustix::fs::access(&location.path, Access::WRITE_OK)
        .map_err(|error| format!("cannot change {name}: {error}"))
}

pub fn with_crlf(bytes: &[u8]) -> Vec<u8> {
    bytes.split(|byte| *byte == b'\n').collect::<Vec<_>>().join(b"\r\n".as_slice())
}
