//! Sockets: finding them, reaching them and shutting them off.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{self, Path, PathBuf};
use std::process::Command;

use socket2::{Domain, Socket, Type};

use super::BackEnds;
use crate::{create_private, name_for};

/// A socket's address holds 104 bytes on macOS, and 108 on Linux.
const ADDRESS: usize = 100;

/// A path to a socket that fits an address, however long the real one is. It is good while this lives.
pub struct ShortPath {
    pub path: PathBuf,
    _folder: Option<File>,
}

impl ShortPath {
    pub fn to(folder: &Path, name: &str) -> io::Result<Self> {
        let (folder, handle) = match BackEnds::current() {
            _ if folder.join(name).as_os_str().len() < ADDRESS => (folder.to_owned(), None),
            BackEnds::Linux => File::open(folder).map(|open| (path_of_descriptor(&open), Some(open)))?,
            BackEnds::Portable => (short_name_for(folder)?, None),
        };
        Ok(Self { path: folder.join(name), _folder: handle })
    }
}

/// Linux's name for what is open.
pub fn path_of_descriptor(open: &File) -> PathBuf {
    Path::new("/proc/self/fd").join(open.as_raw_fd().to_string())
}

/// The name that [`short_name_for`] gives an absolute path.
pub fn short_name_of(folder: &Path) -> PathBuf {
    folder_of_links().join(&name_for(folder.as_os_str().as_encoded_bytes())[..16])
}

fn folder_of_links() -> PathBuf {
    format!("/tmp/sidekeep-links-{}", rustix::process::geteuid().as_raw()).into()
}

/// Makes a link to `folder` with a short name, which is the same each time. Only the user can change it.
pub fn short_name_for(folder: &Path) -> io::Result<PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    let (links, folder) = (folder_of_links(), path::absolute(folder)?);
    create_private(&links)?;
    let found = links.symlink_metadata()?;
    if !found.is_dir() || found.uid() != user || found.mode() & 0o077 != 0 {
        return Err(io::Error::other(format!(
            "{} is not a private folder of yours. Remove it",
            links.display()
        )));
    }
    let link = short_name_of(&folder);
    if !link.is_symlink() {
        let earlier = links.read_dir()?.flatten().map(|entry| entry.path());
        earlier.filter(|link| !link.exists()).for_each(|dangling| _ = fs::remove_file(dangling));
    }
    match symlink(&folder, &link) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        _ => Ok(link),
    }
}

/// Binds a TCP address for a moment. It fails if a server has that address, or has its port on every address.
pub fn bind_alone(address: SocketAddr) -> io::Result<()> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    // On Linux this only passes over closed connections. On macOS it would pass over such a server too.
    socket.set_reuse_address(BackEnds::current() == BackEnds::Linux)?;
    socket.bind(&address.into())
}

/// The paths to which Linux's Unix sockets are bound now, once each. One that was bound by a relative path is given so.
/// The format is that of proc_net(5), where the path follows seven fields.
pub fn bound_sockets() -> Vec<PathBuf> {
    let table = fs::read("/proc/net/unix").unwrap_or_default();
    let table = String::from_utf8_lossy(&table);
    let path_in = |line: &str| {
        let path = (0..7).try_fold(line, |rest, _| Some(rest.trim_start().split_once(' ')?.1))?;
        (!path.starts_with('@')).then(|| PathBuf::from(path))
    };
    let mut paths: Vec<_> = table.lines().skip(1).filter_map(path_in).collect();
    paths.sort();
    paths.dedup();
    paths
}

/// Sockets with no path, such as X11's, come with the host's network. From Linux 6.12, this keeps `command` and all
/// that it starts from them. Before, it does nothing.
#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "a process that had restricted itself could not join another's namespaces")]
pub fn shut_abstract_sockets(command: &mut Command) -> io::Result<()> {
    use std::os::fd::OwnedFd;
    use std::os::unix::process::CommandExt;

    use landlock::{Ruleset, RulesetAttr, Scope};

    let rules = Ruleset::default().scope(Scope::AbstractUnixSocket).and_then(Ruleset::create);
    let Some(rules) = Option::<OwnedFd>::from(rules.map_err(io::Error::other)?) else { return Ok(()) };
    let (yes, unused): (libc::c_ulong, libc::c_ulong) = (1, 0);
    // SAFETY: the closure makes two system calls that take no pointer, and does not allocate.
    unsafe {
        command.pre_exec(move || {
            let has_failed = libc::prctl(libc::PR_SET_NO_NEW_PRIVS, yes, unused, unused, unused) == -1
                || libc::syscall(libc::SYS_landlock_restrict_self, rules.as_raw_fd(), 0) == -1;
            if has_failed { Err(io::Error::last_os_error()) } else { Ok(()) }
        });
    }
    Ok(())
}

/// Only Linux has such sockets.
#[cfg(not(target_os = "linux"))]
pub fn shut_abstract_sockets(_: &mut Command) -> io::Result<()> {
    Ok(())
}

/// A busy local server can leave a long request unread for minutes, and on Linux reqwest would give up.
pub fn wait_for_slow_readers(client: reqwest::ClientBuilder) -> reqwest::ClientBuilder {
    #[cfg(target_os = "linux")]
    let client = client.tcp_user_timeout(None);
    client
}
