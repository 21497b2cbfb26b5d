//! Puts new content under a file's name, durably, and keeps all else about the file.
//!
//! A finished copy is renamed over it, so nobody ever sees half. Where a copy cannot be the same file (it
//! has other names or another owner, is a mount point, or its folder is closed), it is overwritten.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
use std::path::{Path, PathBuf};

use rustix::fs::{OFlags, XattrFlags, fgetxattr, flistxattr, fremovexattr, fsetxattr};
use sidekeep_domain::digest;
use tempfile::NamedTempFile;

use super::open::{self, Version};
use super::overwrite::Overwrite;
use crate::durable;

/// The most that Linux allows for an extended attribute, and for the list of them.
const ATTRIBUTE: usize = 64 << 10;

pub struct Replacement<'a> {
    path: &'a Path,
    spool: &'a Path,
}

impl<'a> Replacement<'a> {
    pub fn new(path: &'a Path, spool: &'a Path) -> Self {
        Self { path, spool }
    }

    /// Named after the call, so that it is found again after a crash.
    pub fn temporary(&self) -> PathBuf {
        let call = digest(self.spool.as_os_str().as_encoded_bytes());
        self.path.with_file_name(format!(".sidekeep-{call:.16}.tmp"))
    }

    pub fn remove_leftover(&self) {
        fs::remove_file(self.temporary()).ok();
    }

    pub fn create(&self, bytes: &[u8]) -> io::Result<()> {
        durable::create_folder(self.folder(), 0o777)?;
        let copy = self.stage(bytes, 0o666)?;
        copy.as_file().sync_all()?;
        copy.persist_noclobber(self.path)?;
        durable::sync_name(self.path)
    }

    pub fn replace(&self, old: &Version, bytes: &[u8]) -> io::Result<()> {
        use ErrorKind::{InvalidInput, PermissionDenied, ReadOnlyFilesystem, ResourceBusy, Unsupported};
        if old.metadata.nlink() > 1 {
            return self.replace_in_place(old, bytes);
        }
        match self.rename_over(old, bytes).map_err(|error| (error.kind(), error)) {
            Ok(()) => durable::sync_name(self.path),
            Err((InvalidInput | PermissionDenied | ReadOnlyFilesystem | ResourceBusy | Unsupported, _)) => {
                self.replace_in_place(old, bytes)
            }
            Err((_, error)) => Err(error),
        }
    }

    fn rename_over(&self, old: &Version, bytes: &[u8]) -> io::Result<()> {
        let copy = self.stage(bytes, 0o600)?;
        let (file, owner) = (copy.as_file(), (old.metadata.uid(), old.metadata.gid()));
        if file.metadata().map(|made| (made.uid(), made.gid()))? != owner {
            fchown(file, Some(owner.0), Some(owner.1))?;
        }
        copy_attributes(&open::exactly(self.path, OFlags::RDONLY)?, file)?;
        // Last, because a change of owner clears the set-id bits.
        file.set_permissions(old.metadata.permissions())?;
        file.sync_all()?;
        self.check_untouched(&old.metadata)?;
        copy.persist(self.path)?;
        Ok(())
    }

    fn replace_in_place(&self, old: &Version, bytes: &[u8]) -> io::Result<()> {
        let overwrite = Overwrite { path: self.path, spool: self.spool };
        overwrite.back_up(&old.bytes)?;
        self.check_untouched(&old.metadata)?;
        overwrite.perform(&old.bytes, bytes)
    }

    /// The copy removes itself unless it is renamed.
    fn stage(&self, bytes: &[u8], mode: u32) -> io::Result<NamedTempFile> {
        let mut copy = tempfile::Builder::new()
            .prefix(self.temporary().file_name().unwrap_or_default())
            .rand_bytes(0)
            .make_in(self.folder(), |path| {
                File::options().write(true).create_new(true).mode(mode).open(path)
            })?;
        copy.as_file_mut().write_all(bytes)?;
        Ok(copy)
    }

    /// Syncing takes long enough for an editor to save in between.
    fn check_untouched(&self, old: &Metadata) -> io::Result<()> {
        let stamp = |file: &Metadata| (file.ino(), file.len(), file.ctime(), file.ctime_nsec());
        if stamp(&self.path.symlink_metadata()?) != stamp(old) {
            return Err(io::Error::other("something else changed it in the meantime. Read it again"));
        }
        Ok(())
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(self.path)
    }
}

/// Extended attributes hold access lists and security labels too. The copy may have inherited some from
/// its folder that the file does not have.
fn copy_attributes(from: &File, to: &File) -> io::Result<()> {
    let wanted = attribute_names(from);
    for name in attribute_names(to).iter().filter(|name| !wanted.contains(name)) {
        fremovexattr(to, name.as_slice())?;
    }
    for name in &wanted {
        let mut value = vec![0; ATTRIBUTE];
        let length = fgetxattr(from, name.as_slice(), &mut value[..])?;
        fsetxattr(to, name.as_slice(), &value[..length], XattrFlags::empty())?;
    }
    Ok(())
}

/// None, where the file system has no such thing.
fn attribute_names(file: &File) -> Vec<Vec<u8>> {
    let mut list = vec![0; ATTRIBUTE];
    let length = flistxattr(file, &mut list[..]).unwrap_or(0);
    list[..length].split(|byte| *byte == 0).filter(|name| !name.is_empty()).map(Vec::from).collect()
}
