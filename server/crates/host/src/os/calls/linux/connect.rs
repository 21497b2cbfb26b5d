//! Keeps a command from the Unix sockets of programs outside its session.
//!
//! The mounts hide those that are listed when it starts. This covers the rest: one that is bound later, by a relative
//! path, or in another network namespace. Landlock could refuse them too, but a command could then mount nothing, and so
//! have no sandbox of its own.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::fs::MetadataExt;

use libc::AT_FDCWD;
use rustix::fs::{FileType, StatVfsMountFlags, fstat, fstatvfs};
use rustix::io::Errno;
use socket2::{Domain, Protocol, Socket, Type};

use super::beneath::path_of;
use super::resolve::{Follow, View, mount_of};
use crate::os::calls::STAND_INS;
use crate::os::processes::usage::ids_of_descendants;
use crate::os::visit::visit;

/// Only the session's commands see these folders.
const PRIVATE: [&[u8]; 3] = [b"/tmp", b"/var/tmp", b"/dev"];

/// These are from sock_diag(7), netlink(7) and ioctl_nsfs(2).
const SOCK_DIAG_BY_FAMILY: u16 = 20;
const UDIAG_SHOW_VFS: u32 = 2;
const UNIX_DIAG_VFS: u16 = 1;
const HEADER: usize = 16;
const DESCRIPTION: usize = 16;
const NS_GET_USERNS: libc::c_ulong = 0xb701;
/// Sets of sockets' states. Each connection that a server has accepted is listed too, so those that listen come first.
const LISTENING: u32 = 1 << 10;
const STATES: [u32; 2] = [LISTENING, !LISTENING];

/// `address` is the one that the thread is about to connect to. The error is that of a socket with no server.
pub fn permit(thread: u32, address: &[u8]) -> Result<(), Errno> {
    let Some(path) = address.strip_prefix(&(libc::AF_UNIX as u16).to_ne_bytes()) else { return Ok(()) };
    let path = path.split(|byte| *byte == 0).next().unwrap_or_default();
    let open =
        |path: &[u8]| View::of(thread).resolve(AT_FDCWD, path, Follow::Yes).and_then(|it| it.open()).ok();
    let Some(file) = (!path.is_empty()).then(|| open(path)).flatten() else { return Ok(()) };
    let found = fstat(&file)?;
    if FileType::from_raw_mode(found.st_mode) != FileType::Socket {
        return Ok(());
    }
    let mount = mount_of(&file, "");
    let is_private =
        |folder: &&[u8]| mount.is_some() && open(folder).and_then(|it| mount_of(&it, "")) == mount;
    let is_the_services = || fs::read_link(path_of(&file)).is_ok_and(|seen| seen.starts_with(STAND_INS));
    if PRIVATE.iter().any(is_private) || is_the_services() {
        return Ok(());
    }
    // The kernel gives only the lower half of an inode's number.
    let inode = found.st_ino as u32;
    let is_the_sessions = match is_bound_in_the_network_of(thread, inode) {
        Ok(is_bound) => is_bound || is_bound_in_another_network_of_the_command(thread, inode),
        // No command can have bound one where it cannot write.
        Err(_) => !fstatvfs(&file)?.f_flag.contains(StatVfsMountFlags::RDONLY),
    };
    if is_the_sessions { Ok(()) } else { Err(Errno::CONNREFUSED) }
}

/// A command with a sandbox of its own can have its server on one side of that, and its client on the other.
fn is_bound_in_another_network_of_the_command(thread: u32, inode: u32) -> bool {
    let network_of = |process: u32| fs::read_link(format!("/proc/{process}/ns/net")).ok();
    let mut seen = BTreeSet::from([None, network_of(thread)]);
    let mut one_of_each =
        ids_of_descendants().into_iter().filter(|process| seen.insert(network_of(*process)));
    one_of_each.any(|process| is_bound_in_the_network_of(process, inode).unwrap_or(false))
}

/// Whether a socket in the thread's network is bound to the file with this inode. It fails for the machine's own.
#[allow(unsafe_code, reason = "rustix does not offer this request")]
fn is_bound_in_the_network_of(thread: u32, inode: u32) -> io::Result<bool> {
    let network = File::open(format!("/proc/{thread}/ns/net"))?;
    if network.metadata()?.ino() == fs::metadata("/proc/self/ns/net")?.ino() {
        return Err(io::ErrorKind::Unsupported.into());
    }
    let (domain, protocol) = (Domain::from(libc::AF_NETLINK), Protocol::from(libc::NETLINK_SOCK_DIAG));
    let make = || Socket::new(domain, Type::DGRAM, Some(protocol)).map(OwnedFd::from);
    // Only root can enter it without first entering the user namespace that owns it.
    let socket = visit(&[network.as_fd()], &make).or_else(|_| {
        // SAFETY: the request takes no argument.
        let owner = match unsafe { libc::ioctl(network.as_raw_fd(), NS_GET_USERNS as _) } {
            -1 => return Err(io::Error::last_os_error()),
            // SAFETY: the call has just made this descriptor, so nothing else owns it.
            descriptor => unsafe { OwnedFd::from_raw_fd(descriptor) },
        };
        visit(&[owner.as_fd(), network.as_fd()], &make)
    })?;
    let socket = File::from(socket);
    for states in STATES {
        if bound_inodes(&socket, states)?.contains(&inode) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn bound_inodes(mut socket: &File, states: u32) -> io::Result<Vec<u32>> {
    let flags = (libc::NLM_F_REQUEST | libc::NLM_F_DUMP) as u16;
    let mut request = [0; HEADER + 24];
    request[..4].copy_from_slice(&(HEADER as u32 + 24).to_ne_bytes());
    request[4..6].copy_from_slice(&SOCK_DIAG_BY_FAMILY.to_ne_bytes());
    request[6..8].copy_from_slice(&flags.to_ne_bytes());
    request[HEADER] = libc::AF_UNIX as u8;
    request[HEADER + 4..][..4].copy_from_slice(&states.to_ne_bytes());
    request[HEADER + 12..][..4].copy_from_slice(&UDIAG_SHOW_VFS.to_ne_bytes());
    socket.write_all(&request)?;

    let (mut inodes, mut buffer) = (Vec::new(), vec![0; 32 << 10]);
    loop {
        let length = socket.read(&mut buffer)?;
        let mut messages = &buffer[..length];
        while let Some((length, kind)) = word(messages, 0).zip(half_word(messages, 4)) {
            let body = messages.get(HEADER..length as usize).ok_or(io::ErrorKind::InvalidData)?;
            if kind != SOCK_DIAG_BY_FAMILY {
                let is_complete = i32::from(kind) == libc::NLMSG_DONE && word(body, 0) == Some(0);
                return if is_complete { Ok(inodes) } else { Err(io::ErrorKind::Unsupported.into()) };
            }
            // Of the attributes, the one that was asked for comes first, if the socket has a file.
            let has_a_file = half_word(body, DESCRIPTION + 2) == Some(UNIX_DIAG_VFS);
            inodes.extend(word(body, DESCRIPTION + 4).filter(|_| has_a_file));
            messages = messages.get((length as usize).next_multiple_of(4)..).unwrap_or_default();
        }
    }
}

fn word(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_ne_bytes(*bytes.get(at..)?.first_chunk()?))
}

fn half_word(bytes: &[u8], at: usize) -> Option<u16> {
    Some(u16::from_ne_bytes(*bytes.get(at..)?.first_chunk()?))
}
