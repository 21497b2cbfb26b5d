//! Puts new content under a file's name, durably, and keeps all else about the file.
//!
//! A finished copy is renamed over it, so nobody ever sees half. Where a copy cannot be the same file (it
//! has other names or another owner, is a mount point, or its folder is closed), it is overwritten.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown, symlink};
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;
use sidekeep_domain::digest;
use sidekeep_host::os::copy_attributes;
use tempfile::NamedTempFile;

use super::open::{self, Version};
use super::overwrite::{Overwrite, is_torn};
use crate::durable;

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

    /// Clears up after an attempt that a crash cut off. It comes before any look at the file.
    pub fn recover(&self) {
        fs::remove_file(self.temporary()).ok();
        self.overwrite().wait_for_writer();
    }

    /// Finishes an overwrite that a power cut left half done. False if `found` is not what that leaves.
    pub fn mend(&self, found: &[u8], bytes: &[u8]) -> io::Result<bool> {
        let torn = self.overwrite().backup().is_some_and(|before| is_torn(found, &before, bytes));
        if torn {
            self.overwrite().mend(bytes)?;
        }
        Ok(torn)
    }

    /// Without a `mode`, the umask decides.
    pub fn create(&self, bytes: &[u8], mode: Option<u32>) -> io::Result<()> {
        durable::create_folder(self.folder(), 0o777)?;
        self.stage_new(bytes, mode)?.persist_noclobber(self.path)?;
        durable::sync_name(self.path)
    }

    /// Puts a file in the place of a symbolic link.
    pub fn replace_link(&self, old: &Metadata, bytes: &[u8], mode: Option<u32>) -> io::Result<()> {
        let copy = self.stage_new(bytes, mode)?;
        self.check_untouched(old)?;
        copy.persist(self.path)?;
        durable::sync_name(self.path)
    }

    /// Makes the name a symbolic link, in the place of `old` if it exists.
    pub fn link(&self, old: Option<&Metadata>, target: &Path) -> io::Result<()> {
        if let Some(old) = old {
            let link = self.make_temporary(|path| symlink(target, path))?;
            self.check_untouched(old)?;
            link.persist(self.path)?;
        } else {
            durable::create_folder(self.folder(), 0o777)?;
            symlink(target, self.path)?;
        }
        durable::sync_name(self.path)
    }

    pub fn remove(&self, old: &Metadata) -> io::Result<()> {
        self.check_untouched(old)?;
        fs::remove_file(self.path)?;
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
        let overwrite = self.overwrite();
        overwrite.back_up(&old.bytes)?;
        self.check_untouched(&old.metadata)?;
        overwrite.perform(&old.bytes, bytes)
    }

    fn stage_new(&self, bytes: &[u8], mode: Option<u32>) -> io::Result<NamedTempFile> {
        let copy = self.stage(bytes, mode.unwrap_or(0o666))?;
        if let Some(mode) = mode {
            copy.as_file().set_permissions(Permissions::from_mode(mode))?;
        }
        copy.as_file().sync_all()?;
        Ok(copy)
    }

    fn stage(&self, bytes: &[u8], mode: u32) -> io::Result<NamedTempFile> {
        let mut copy =
            self.make_temporary(|path| File::options().write(true).create_new(true).mode(mode).open(path))?;
        copy.as_file_mut().write_all(bytes)?;
        Ok(copy)
    }

    /// It removes itself unless it is renamed.
    fn make_temporary<T>(&self, make: impl FnMut(&Path) -> io::Result<T>) -> io::Result<NamedTempFile<T>> {
        tempfile::Builder::new()
            .prefix(self.temporary().file_name().unwrap_or_default())
            .rand_bytes(0)
            .make_in(self.folder(), make)
    }

    fn overwrite(&self) -> Overwrite<'a> {
        Overwrite { path: self.path, spool: self.spool }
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
