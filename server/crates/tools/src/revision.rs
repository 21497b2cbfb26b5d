//! Works out what a call makes of one file.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use memchr::memmem;
use rustix::fs::Access;
use sidekeep_domain::{Intent, digest};
use sidekeep_files::location::Location;
use sidekeep_files::open::Version;
use sidekeep_files::unsaved::Unsaved;
use sidekeep_files::{diff, text};
use sidekeep_protocol::facts::FileChange;

use crate::limits;

/// The bits that run a program as its owner are left out, so no patch can give them to a file.
const PERMISSION_BITS: u32 = 0o777;

/// What a call makes of one file. With these methods it gets the permissions, the editors'
/// buffers, undo and the safety in a crash that `write` and `edit` have.
pub trait Revision: Send + Sync {
    /// The file, as the model named it.
    fn path(&self) -> &str;

    /// The file that this new one is made from. `revise` is then given that file's content.
    fn moved_from(&self) -> Option<&str> {
        None
    }

    /// The text that the call brings into the file.
    fn new_text(&self) -> &str;

    /// `before` is `None` if there is no such file. The error is a phrase to print after "FILE was not changed: ".
    fn revise(&self, before: Option<&[u8]>) -> Result<Revised, String>;

    /// The first word of the answer, such as "Edited".
    fn verb(&self, existed: bool) -> &'static str;

    fn locate(&self, root: &Path) -> Result<Location, String> {
        Location::find_for_change(root, self.path())
    }
}

/// A revision whose file is not where its path says, because the sandbox has a folder of its own there.
pub struct Redirected<'a> {
    pub revision: &'a dyn Revision,
    pub location: Location,
}

impl Revision for Redirected<'_> {
    fn path(&self) -> &str {
        self.revision.path()
    }

    fn moved_from(&self) -> Option<&str> {
        self.revision.moved_from()
    }

    fn new_text(&self) -> &str {
        self.revision.new_text()
    }

    fn revise(&self, before: Option<&[u8]>) -> Result<Revised, String> {
        self.revision.revise(before)
    }

    fn verb(&self, existed: bool) -> &'static str {
        self.revision.verb(existed)
    }

    fn locate(&self, root: &Path) -> Result<Location, String> {
        self.revision.locate(root).map(|_| self.location.clone())
    }
}

pub struct Revised {
    /// `None` means that the file is deleted.
    pub bytes: Option<Vec<u8>>,
    /// This tells the model more about the change. It is printed after the file's name.
    pub remark: String,
}

impl dyn Revision + '_ {
    pub fn examine(&self, root: &Path, unsaved: &Unsaved) -> Result<Intent, String> {
        let location = self.locate(root)?;
        let change = self.plan(root, &location, unsaved);
        let problem = change.as_ref().err().cloned();
        Ok(Intent { problem, change: change.ok(), ..Intent::of(location.write_access()) })
    }

    fn plan(&self, root: &Path, location: &Location, unsaved: &Unsaved) -> Result<FileChange, String> {
        let found = Version::load(location)?;
        if let Some(found) = &found {
            check_writable(location, found)?;
        }
        let unsaved = unsaved.get(&location.path).map(|file| file.text.as_bytes());
        let before = unsaved.or(found.as_ref().map(|found| found.bytes.as_slice()));
        let after = self.apply(root, location, before)?.bytes;
        let source = self.source(root)?;
        if after.is_none() {
            self.check_deletable(root, location, unsaved.is_some())?;
        }
        let mode_of = |file: &Version| file.metadata.mode() & PERMISSION_BITS;
        Ok(FileChange {
            path: location.name.clone(),
            before: before.map(digest),
            after: after.as_deref().map(digest),
            diff: diff::unified(before.unwrap_or_default(), after.as_deref().unwrap_or_default()),
            mode: source.as_ref().or(found.as_ref().filter(|_| after.is_none())).map(mode_of),
        })
    }

    fn source(&self, root: &Path) -> Result<Option<Version>, String> {
        let Some(source) = self.moved_from() else { return Ok(None) };
        let found = Version::load(&in_the_workspace(root, source)?)?;
        found.ok_or_else(|| format!("{source} does not exist")).map(Some)
    }

    /// A link's name leads to its target, which nobody meant to delete.
    fn check_deletable(
        &self,
        root: &Path,
        location: &Location,
        has_unsaved_text: bool,
    ) -> Result<(), String> {
        in_the_workspace(root, self.path())?;
        if root.join(self.path()).is_symlink() {
            Err(format!("{} is a symbolic link. Delete or move it with the shell", self.path()))
        } else if has_unsaved_text {
            Err(format!(
                "{} has unsaved changes in an editor, so it cannot be deleted or moved",
                location.name
            ))
        } else {
            Ok(())
        }
    }

    /// `before` is `None` if there is no such file.
    pub(crate) fn apply(
        &self,
        root: &Path,
        location: &Location,
        before: Option<&[u8]>,
    ) -> Result<Revised, String> {
        let source = self.source(root)?;
        if source.is_some() && before.is_some() {
            return Err(format!("{} exists already, so nothing can be moved there", location.name));
        }
        let before = source.as_ref().map(|source| source.bytes.as_slice()).or(before);
        let fits =
            |revised: Revised| match revised.bytes.as_ref().is_some_and(|bytes| bytes.len() > limits::FILE) {
                true => Err(format!("it would be larger than {} MiB", limits::FILE >> 20)),
                false => Ok(revised),
            };
        self.revise(before)
            .and_then(fits)
            .map_err(|cause| format!("{} was not changed: {cause}", location.name))
    }
}

/// Elsewhere, a name may mean another file to commands than it does on the machine.
fn in_the_workspace(root: &Path, path: &str) -> Result<Location, String> {
    let location = Some(Location::find(root, path)?).filter(|location| location.path.starts_with(root));
    location.ok_or_else(|| format!("{path} is outside the workspace. Delete or move it with the shell"))
}

/// A rename needs no right to the file that it replaces, and root needs none at all. A read-only mode is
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

pub fn is_mostly_crlf(bytes: &[u8]) -> bool {
    memmem::find_iter(bytes, b"\r\n").count() * 2 > text::count_line_ends(bytes)
}

pub fn with_crlf(bytes: &[u8]) -> Vec<u8> {
    bytes.split(|byte| *byte == b'\n').collect::<Vec<_>>().join(b"\r\n".as_slice())
}
