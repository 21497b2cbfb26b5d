//! Puts new content under a file's name, durably, and keeps all else about the file.
//!
//! A finished copy is renamed over it, so nobody ever sees half. Where a copy cannot be the same file (it
//! has other names or another owner, is a mount point, or its folder is closed), it is overwritten.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown, symlink};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, FileType, Mode, OFlags, mknodat};
use sidekeep_domain::digest;
use sidekeep_host::os::copy_attributes;
use tempfile::NamedTempFile;

use super::open::{self, Version};
use super::overwrite::{Overwrite, is_torn};
use crate::claim::Claim;
use crate::durable;

/// Writes a file's content into a new, empty file that is open for reading too.
pub type Fill<'f> = &'f dyn Fn(&File) -> io::Result<()>;

pub struct Replacement<'a> {
    path: &'a Path,
    spool: &'a Path,
    waits_for_disk: bool,
}

impl<'a> Replacement<'a> {
    pub fn new(path: &'a Path, spool: &'a Path) -> Self {
        Self { path, spool, waits_for_disk: true }
    }

    /// Skips the syncs, for a caller that changes many files and then syncs them all at once.
    pub fn without_syncing(self) -> Self {
        Self { waits_for_disk: false, ..self }
    }

    /// The temporary file is named after the call, so that it is found again after a crash.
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
        self.put(None, &|mut file| file.write_all(bytes), mode)
    }

    /// Makes the name a new file, in the place of `old` if it exists. Nothing of the old one is kept.
    pub fn put(&self, old: Option<&Metadata>, fill: Fill, mode: Option<u32>) -> io::Result<()> {
        if old.is_none() {
            durable::create_folder(self.folder(), 0o777)?;
        }
        let copy = self.stage(fill, mode.map_or(0o666, |_| 0o600))?;
        if let Some(mode) = mode {
            copy.as_file().set_permissions(Permissions::from_mode(mode))?;
        }
        self.sync_content(copy.as_file())?;
        if let Some(old) = old {
            let _claim = self.claim(old)?;
            copy.persist(self.path)?;
        } else {
            copy.persist_noclobber(self.path)?;
        }
        self.sync_name()
    }

    /// Makes the name a symbolic link, in the place of `old` if it exists.
    pub fn link(&self, old: Option<&Metadata>, target: &Path) -> io::Result<()> {
        if let Some(old) = old {
            let link = self.make_temporary(|path| symlink(target, path))?;
            let _claim = self.claim(old)?;
            link.persist(self.path)?;
        } else {
            durable::create_folder(self.folder(), 0o777)?;
            symlink(target, self.path)?;
        }
        self.sync_name()
    }

    /// Makes the name a FIFO, in the place of `old` if it exists.
    pub fn pipe(&self, old: Option<&Metadata>) -> io::Result<()> {
        old.map_or(Ok(()), |old| self.remove(old))?;
        mknodat(CWD, self.path, FileType::Fifo, Mode::from_raw_mode(0o666), 0)?;
        self.sync_name()
    }

    pub fn remove(&self, old: &Metadata) -> io::Result<()> {
        let claim = self.claim(old)?;
        fs::remove_file(self.path)?;
        drop(claim);
        self.sync_name()
    }

    pub fn replace(&self, old: &Version, bytes: &[u8]) -> io::Result<()> {
        use ErrorKind::{InvalidInput, PermissionDenied, ReadOnlyFilesystem, ResourceBusy, Unsupported};
        if old.metadata.nlink() > 1 {
            return self.replace_in_place(old, bytes);
        }
        match self.rename_over(old, bytes).map_err(|error| (error.kind(), error)) {
            Ok(()) => self.sync_name(),
            Err((InvalidInput | PermissionDenied | ReadOnlyFilesystem | ResourceBusy | Unsupported, _)) => {
                self.replace_in_place(old, bytes)
            }
            Err((_, error)) => Err(error),
        }
    }

    fn sync_name(&self) -> io::Result<()> {
        if self.waits_for_disk { durable::sync_name(self.path) } else { Ok(()) }
    }

    fn sync_content(&self, file: &File) -> io::Result<()> {
        if self.waits_for_disk { file.sync_all() } else { Ok(()) }
    }

    fn rename_over(&self, old: &Version, bytes: &[u8]) -> io::Result<()> {
        let copy = self.stage(&|mut file| file.write_all(bytes), 0o600)?;
        let (file, owner) = (copy.as_file(), (old.metadata.uid(), old.metadata.gid()));
        if file.metadata().map(|made| (made.uid(), made.gid()))? != owner {
            fchown(file, Some(owner.0), Some(owner.1))?;
        }
        copy_attributes(&open::exactly(self.path, OFlags::RDONLY)?, file)?;
        // The mode is set last, because a change of owner clears the set-id bits.
        file.set_permissions(old.metadata.permissions())?;
        self.sync_content(file)?;
        let _claim = self.claim_version(old)?;
        copy.persist(self.path)?;
        Ok(())
    }

    fn replace_in_place(&self, old: &Version, bytes: &[u8]) -> io::Result<()> {
        let overwrite = self.overwrite();
        overwrite.back_up(&old.bytes)?;
        let _claim = self.claim_version(old)?;
        overwrite.perform(&old.bytes, bytes)
    }

    fn stage(&self, fill: Fill, mode: u32) -> io::Result<NamedTempFile> {
        let create =
            |path: &Path| File::options().read(true).write(true).create_new(true).mode(mode).open(path);
        let copy = self.make_temporary(create)?;
        fill(copy.as_file())?;
        Ok(copy)
    }

    /// The temporary file removes itself unless it is renamed.
    fn make_temporary<T>(&self, make: impl FnMut(&Path) -> io::Result<T>) -> io::Result<NamedTempFile<T>> {
        tempfile::Builder::new()
            .prefix(self.temporary().file_name().unwrap_or_default())
            .rand_bytes(0)
            .make_in(self.folder(), make)
    }

    fn overwrite(&self) -> Overwrite<'a> {
        Overwrite { path: self.path, spool: self.spool }
    }

    /// Checks that the file is still `old`, since syncing takes long enough for an editor to save in between. No
    /// other session can replace it from then until the claim is dropped.
    fn claim(&self, old: &Metadata) -> io::Result<Claim> {
        let claim = Claim::of(self.folder(), old);
        let stamp = |file: &Metadata| (file.ino(), file.len(), file.ctime(), file.ctime_nsec());
        if stamp(&self.path.symlink_metadata()?) == stamp(old) { Ok(claim) } else { Err(changed_meanwhile()) }
    }

    /// An inode can be used again within one tick of the file system's clock, so the content is compared too.
    fn claim_version(&self, old: &Version) -> io::Result<Claim> {
        let claim = self.claim(&old.metadata)?;
        let (file, metadata) = open::regular(self.path)?;
        if open::whole(&file, &metadata)?.as_ref() == Some(&old.bytes) {
            Ok(claim)
        } else {
            Err(changed_meanwhile())
        }
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(self.path)
    }
}

fn changed_meanwhile() -> io::Error {
    io::Error::other("something else changed it in the meantime. Read it again")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_writers_that_race_each_one_that_succeeds_is_in_the_file() {
        let scratch = tempfile::tempdir().unwrap();
        let path = scratch.path().join("a");
        fs::write(&path, [0, 0]).unwrap();
        let add_one = |spool: &Path| {
            let (file, metadata) = open::regular(&path).ok()?;
            let old = Version { bytes: open::whole(&file, &metadata).ok()??, metadata };
            let next = u16::from_le_bytes(old.bytes[..].try_into().ok()?) + 1;
            Replacement::new(&path, spool).without_syncing().replace(&old, &next.to_le_bytes()).ok()
        };
        let count = |writer: usize| {
            let spool = scratch.path().join(writer.to_string());
            (0..500).filter_map(|_| add_one(&spool)).count()
        };
        let succeeded: usize = std::thread::scope(|scope| {
            let writers = [0, 1, 2, 3].map(|writer| scope.spawn(move || count(writer)));
            writers.into_iter().map(|writer| writer.join().unwrap()).sum()
        });
        assert!(succeeded > 0);
        assert_eq!(fs::read(&path).unwrap(), u16::try_from(succeeded).unwrap().to_le_bytes());
    }
}
