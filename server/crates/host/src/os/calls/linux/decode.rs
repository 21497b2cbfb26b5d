//! Reads a stopped call's arguments, and says what it is about to do.

use libc::{AT_FDCWD, seccomp_notif};
use rustix::io::Errno;

use super::Beneath;
use super::filter::{CHANGING_FLAGS, Syscall, syscall};
use super::resolve::{Follow, Resolved, View};
use crate::os::calls::{Operation, RenameKind};

/// The smallest page that a supported system has. A read that stays within one cannot half succeed.
const PAGE: u64 = 4096;

struct Arguments<'a> {
    thread: u32,
    values: [u64; 6],
    workspace: &'a Beneath,
}

/// Where a call has a path: the argument with the folder that it starts from, if any, and the one with its text.
#[derive(Clone, Copy)]
struct PathIn(Option<usize>, usize);

const FIRST: PathIn = PathIn(None, 0);
const SECOND: PathIn = PathIn(None, 1);
const FIRST_AT: PathIn = PathIn(Some(0), 1);
const SECOND_AT: PathIn = PathIn(Some(2), 3);

pub fn operation(call: &seccomp_notif, workspace: &Beneath) -> Result<Option<Operation>, Errno> {
    let Some(syscall) = syscall(call.data.arch, call.data.nr) else { return Ok(None) };
    let call = Arguments { thread: call.pid, values: call.data.args, workspace };
    let on = |path, follow, operation: fn(_) -> Operation| {
        Ok(call.resolve(path, follow, View::of(call.thread))?.within(workspace)?.map(operation))
    };
    let unless_flagged = |flags| Follow::when(call.integer(flags) & libc::AT_SYMLINK_NOFOLLOW == 0);
    match syscall {
        Syscall::Open => call.open(FIRST, call.integer(1), false),
        Syscall::OpenAt => call.open(FIRST_AT, call.integer(2), false),
        Syscall::OpenAt2 => {
            let mut how = [[0; 8]; 3];
            call.read(call.values[2], how.as_flattened_mut())?;
            let [flags, _, resolve] = how.map(u64::from_ne_bytes);
            call.open(FIRST_AT, flags as i32, resolve & libc::RESOLVE_IN_ROOT != 0)
        }
        Syscall::Creat | Syscall::Truncate => on(FIRST, Follow::Yes, Operation::Write),
        Syscall::Remove => on(FIRST, Follow::No, Operation::Remove),
        Syscall::RemoveAt => on(FIRST_AT, Follow::No, Operation::Remove),
        Syscall::Rename => call.rename(FIRST, SECOND, 0),
        Syscall::RenameAt => call.rename(FIRST_AT, SECOND_AT, 0),
        Syscall::RenameAt2 => call.rename(FIRST_AT, SECOND_AT, call.integer(4).cast_unsigned()),
        Syscall::Make => on(FIRST, Follow::No, Operation::Create),
        Syscall::MakeAt => on(FIRST_AT, Follow::No, Operation::Create),
        Syscall::Link => call.link(FIRST, SECOND, 0),
        Syscall::LinkAt => call.link(FIRST_AT, SECOND_AT, call.integer(4)),
        Syscall::Symlink => on(SECOND, Follow::No, Operation::Create),
        Syscall::SymlinkAt => on(PathIn(Some(1), 2), Follow::No, Operation::Create),
        Syscall::Mode => on(FIRST, Follow::Yes, Operation::ChangeMode),
        Syscall::ModeOfLink => on(FIRST, Follow::No, Operation::ChangeMode),
        Syscall::ModeOfDescriptor => {
            let file = View::of(call.thread).resolve(call.integer(0), b"", Follow::No)?;
            Ok(file.within(workspace)?.map(Operation::ChangeMode))
        }
        Syscall::ModeAt => on(FIRST_AT, Follow::Yes, Operation::ChangeMode),
        Syscall::ModeAt2 => on(FIRST_AT, unless_flagged(3), Operation::ChangeMode),
        Syscall::AttributeAt => on(FIRST_AT, unless_flagged(2), Operation::ChangeMode),
        Syscall::IoUringSetup => Ok(None),
        Syscall::Connect => {
            let length = call.integer(2).clamp(0, size_of::<libc::sockaddr_un>() as i32);
            let mut address = vec![0; length as usize];
            let read = call.read(call.values[1], &mut address);
            read.map_or(Ok(()), |()| super::connect::permit(call.thread, &address)).map(|()| None)
        }
    }
}

impl Arguments<'_> {
    fn open(&self, path: PathIn, flags: i32, is_rooted: bool) -> Result<Option<Operation>, Errno> {
        // A folder cannot be written, and `O_TMPFILE`, which includes that flag, makes a file with no name.
        if flags & CHANGING_FLAGS == 0 || flags & (libc::O_PATH | libc::O_DIRECTORY) != 0 {
            return Ok(None);
        }
        let is_exclusive = flags & libc::O_CREAT != 0 && flags & libc::O_EXCL != 0;
        let only_creates = is_exclusive || flags & CHANGING_FLAGS == libc::O_CREAT;
        let follow = Follow::when(!is_exclusive && flags & libc::O_NOFOLLOW == 0);
        let view =
            if is_rooted { View::rooted(self.thread, self.folder(path)) } else { View::of(self.thread) };
        let path = self.resolve(path, follow, view)?.within(self.workspace)?;
        Ok(path.map(if only_creates { Operation::Create } else { Operation::Write }))
    }

    fn rename(&self, from: PathIn, to: PathIn, flags: u32) -> Result<Option<Operation>, Errno> {
        let view = View::of(self.thread);
        let (from, to) = (self.resolve(from, Follow::No, view)?, self.resolve(to, Follow::No, view)?);
        // Such a call fails. `mv` then copies and deletes, and that is seen.
        if !from.can_move_to(&to) {
            return Ok(None);
        }
        let kind = match flags {
            flags if flags & libc::RENAME_EXCHANGE != 0 => RenameKind::Exchange,
            flags if flags & libc::RENAME_NOREPLACE != 0 => RenameKind::NoReplace,
            _ => RenameKind::Replace,
        };
        let (from, to) = (from.within(self.workspace)?, to.within(self.workspace)?);
        Ok((from.is_some() || to.is_some()).then_some(Operation::Rename { from, to, kind }))
    }

    fn link(&self, from: PathIn, to: PathIn, flags: i32) -> Result<Option<Operation>, Errno> {
        let view = View::of(self.thread);
        let from = self.resolve(from, Follow::when(flags & libc::AT_SYMLINK_FOLLOW != 0), view)?;
        let to = self.resolve(to, Follow::No, view)?;
        if !from.can_move_to(&to) {
            return Ok(None);
        }
        let (from, to) = (from.within(self.workspace)?, to.within(self.workspace)?);
        Ok((from.is_some() || to.is_some()).then_some(Operation::Link { from, to }))
    }

    fn resolve(&self, path: PathIn, follow: Follow, view: View) -> Result<Resolved, Errno> {
        view.resolve(self.folder(path), &self.text(self.values[path.1])?, follow)
    }

    fn folder(&self, PathIn(folder, _): PathIn) -> i32 {
        folder.map_or(AT_FDCWD, |argument| self.integer(argument))
    }

    /// The kernel ignores the upper half of such an argument.
    fn integer(&self, argument: usize) -> i32 {
        self.values[argument] as i32
    }

    /// A null pointer gives the empty path, which some calls take for the descriptor itself.
    fn text(&self, mut address: u64) -> Result<Vec<u8>, Errno> {
        const PIECE: u64 = 256;
        let mut text = Vec::new();
        while address != 0 {
            let (start, length) = (text.len(), PIECE.min(PAGE - address % PAGE));
            text.resize(start + length as usize, 0);
            self.read(address, &mut text[start..])?;
            if let Some(end) = text[start..].iter().position(|byte| *byte == 0) {
                text.truncate(start + end);
                break;
            }
            if text.len() >= libc::PATH_MAX as usize {
                return Err(Errno::NAMETOOLONG);
            }
            address = address.wrapping_add(length);
        }
        Ok(text)
    }

    #[allow(unsafe_code, reason = "rustix does not offer this call")]
    fn read(&self, address: u64, buffer: &mut [u8]) -> Result<(), Errno> {
        let ours = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
        let theirs = libc::iovec { iov_base: std::ptr::without_provenance_mut(address as usize), ..ours };
        // SAFETY: the call writes only into `buffer`. The other address is one in the caller's memory.
        match unsafe { libc::process_vm_readv(self.thread.cast_signed(), &ours, 1, &theirs, 1, 0) } {
            -1 => Err(Errno::from_io_error(&std::io::Error::last_os_error()).unwrap_or(Errno::FAULT)),
            length if length.cast_unsigned() == buffer.len() => Ok(()),
            _ => Err(Errno::FAULT),
        }
    }
}
