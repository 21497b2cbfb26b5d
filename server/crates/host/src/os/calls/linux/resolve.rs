//! Follows a path as the command would: from its folder or its root, through its mounts and its links.

use std::ffi::{OsStr, OsString};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use rustix::fs::{
    AtFlags, Mode, OFlags, PROC_SUPER_MAGIC, ResolveFlags, StatxFlags, fstat, fstatfs, open, openat, openat2,
    readlink, readlinkat, statat, statx,
};
use rustix::io::Errno;
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

use super::beneath::{Beneath, FOLDER, path_of};
use crate::LINKS;

const HANDLE: OFlags = OFlags::PATH.union(OFlags::CLOEXEC);

/// Whether a link at the very end of a path is followed.
#[derive(Clone, Copy, PartialEq)]
pub enum Follow {
    Yes,
    No,
}

impl Follow {
    pub fn when(follows: bool) -> Self {
        if follows { Self::Yes } else { Self::No }
    }
}

/// The file system as one thread sees it.
#[derive(Clone, Copy)]
pub struct View {
    thread: u32,
    /// The descriptor that stands for `/`, under `RESOLVE_IN_ROOT`.
    root: Option<i32>,
}

/// A name in a folder, which need not exist. Without a name, it is the open file or folder itself.
pub struct Resolved {
    at: OwnedFd,
    name: Option<OsString>,
}

impl View {
    pub fn of(thread: u32) -> Self {
        Self { thread, root: None }
    }

    pub fn rooted(thread: u32, root: i32) -> Self {
        Self { thread, root: Some(root) }
    }

    pub fn resolve(self, start: i32, path: &[u8], follow: Follow) -> Result<Resolved, Errno> {
        let mut at = if path.starts_with(b"/") { self.open_root()? } else { self.open_descriptor(start)? };
        let mut ahead = names(path);
        // Most paths have no link in them, and the kernel then walks their folders at a stroke.
        if ahead.len() > 1 && !ahead[1..].contains(&"..".into()) {
            let folders: PathBuf = ahead[1..].iter().rev().collect();
            match openat2(&at, &folders, FOLDER, Mode::empty(), ResolveFlags::NO_SYMLINKS) {
                Ok(folder) => {
                    at = folder;
                    ahead.truncate(1);
                }
                Err(Errno::NOENT) => return Err(Errno::NOENT),
                Err(_) => {}
            }
        }
        let mut links = 0;
        while let Some(name) = ahead.pop() {
            if name == ".." && self.is_root(&at)? {
                continue;
            }
            let is_last = ahead.is_empty() && name != "." && name != "..";
            let may_be_followed = !is_last || follow == Follow::Yes;
            let target = may_be_followed.then(|| readlinkat(&at, &name, Vec::new()));
            // The sandbox's `/proc/self` leads nowhere for a process that is not in the sandbox.
            let is_own = matches!(name.as_bytes(), b"self" | b"thread-self");
            match target {
                Some(_) if is_own && is_in_proc(&at) => at = self.open_own("")?,
                // Such a link leads to an open file, whatever its text says.
                Some(Ok(_)) if is_in_proc(&at) => at = openat(&at, &name, HANDLE, Mode::empty())?,
                Some(Ok(_)) if links == LINKS => return Err(Errno::LOOP),
                Some(Ok(target)) => {
                    links += 1;
                    if target.as_bytes().starts_with(b"/") {
                        at = self.open_root()?;
                    }
                    ahead.extend(names(target.as_bytes()));
                }
                _ if is_last => return Ok(Resolved { at, name: Some(name) }),
                _ => at = openat(&at, &name, FOLDER | OFlags::NOFOLLOW, Mode::empty())?,
            }
        }
        Ok(Resolved { at, name: None })
    }

    fn is_root(self, folder: &OwnedFd) -> Result<bool, Errno> {
        let (root, found) = (self.open_root()?, fstat(folder)?);
        let is_same = fstat(&root).map(|root| (root.st_dev, root.st_ino) == (found.st_dev, found.st_ino))?;
        Ok(is_same && mount_of(&root, "") == mount_of(folder, ""))
    }

    fn open_root(self) -> Result<OwnedFd, Errno> {
        self.root.map_or_else(|| self.open_own("root"), |root| self.open_descriptor(root))
    }

    fn open_descriptor(self, descriptor: i32) -> Result<OwnedFd, Errno> {
        if descriptor == libc::AT_FDCWD {
            return self.open_own("cwd");
        }
        match self.open_own(&format!("fd/{descriptor}")) {
            Err(Errno::NOENT) => Err(Errno::BADF),
            Err(Errno::ACCESS) => self.borrow_descriptor(descriptor),
            opened => opened,
        }
    }

    /// A program that guards secrets, such as `gpg`, closes its folder of descriptors even to its owner.
    fn borrow_descriptor(self, descriptor: i32) -> Result<OwnedFd, Errno> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.thread)).unwrap_or_default();
        let process =
            status.lines().find_map(|line| Pid::from_raw(line.strip_prefix("Tgid:")?.trim().parse().ok()?));
        let process = pidfd_open(process.ok_or(Errno::ACCESS)?, PidfdFlags::empty())?;
        pidfd_getfd(process, descriptor, PidfdGetfdFlags::empty())
    }

    fn open_own(self, name: &str) -> Result<OwnedFd, Errno> {
        open(format!("/proc/{}/{name}", self.thread), HANDLE, Mode::empty())
    }
}

impl Resolved {
    /// A handle on what the path leads to.
    pub fn open(self) -> Result<OwnedFd, Errno> {
        let Some(name) = &self.name else { return Ok(self.at) };
        openat(&self.at, name, HANDLE | OFlags::NOFOLLOW, Mode::empty())
    }

    /// Its path from the workspace's root, if it lies there or in the workspace's git folder.
    pub fn within(self, workspace: &Beneath) -> Result<Option<PathBuf>, Errno> {
        let seen = PathBuf::from(OsString::from_vec(readlink(path_of(&self.at), Vec::new())?.into_bytes()));
        let with_name = |at: &Path| self.name.as_ref().map_or_else(|| at.to_owned(), |name| at.join(name));
        let inside = seen.strip_prefix(workspace.root()).ok().map(with_name);
        Ok(inside
            .or_else(|| workspace.names.name_in_the_store(&with_name(&seen)))
            .or_else(|| self.below_an_alias(&seen, workspace).map(with_name)))
    }

    /// Nothing is renamed or linked from one mount to another, and a mount itself is never renamed.
    pub fn can_move_to(&self, other: &Self) -> bool {
        let itself = self.name.as_ref().and_then(|name| mount_of(&self.at, name));
        let mounts: Vec<_> =
            [itself, mount_of(&self.at, ""), mount_of(&other.at, "")].into_iter().flatten().collect();
        mounts.windows(2).all(|pair| pair[0] == pair[1])
    }

    /// A command with a sandbox of its own may see the workspace under another name.
    fn below_an_alias<'a>(&self, seen: &'a Path, workspace: &Beneath) -> Option<&'a Path> {
        let mut up = PathBuf::from(".");
        for above in seen.ancestors() {
            let found = statat(&self.at, &up, AtFlags::empty()).ok()?;
            if workspace.is_root(&found) {
                return seen.strip_prefix(above).ok();
            }
            if !workspace.is_on_its_device(&found) {
                break;
            }
            up.push("..");
        }
        None
    }
}

/// Splits a path into its names in reverse order, so that `pop` gives the next one.
fn names(path: &[u8]) -> Vec<OsString> {
    let names = path.rsplit(|byte| *byte == b'/').filter(|name| !name.is_empty());
    names.map(|name| OsStr::from_bytes(name).to_owned()).collect()
}

fn is_in_proc(folder: &OwnedFd) -> bool {
    fstatfs(folder).is_ok_and(|system| system.f_type == PROC_SUPER_MAGIC)
}

/// `None` if there is no such name, and before Linux 5.8.
pub fn mount_of(folder: &OwnedFd, name: impl AsRef<OsStr>) -> Option<u64> {
    let flags = AtFlags::EMPTY_PATH | AtFlags::SYMLINK_NOFOLLOW;
    let found = statx(folder, name.as_ref(), flags, StatxFlags::MNT_ID).ok()?;
    (found.stx_mask & StatxFlags::MNT_ID.bits() != 0).then_some(found.stx_mnt_id)
}
