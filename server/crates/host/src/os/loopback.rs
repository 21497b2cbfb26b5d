//! The network that a session's commands share, which holds nothing but a loopback.
//!
//! A socket stays in the namespace in which it was made. So a process that is given one can listen or connect there,
//! and use the machine's network beside it.

use std::fs::File;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpStream};
use std::os::fd::AsFd;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use rustix::fs::{Mode, OFlags};
use socket2::{Domain, Socket, Type};

use super::namespaces::{Kind, Namespace};

/// A server on the loopback that takes longer than this has a full queue.
const CONNECT: Duration = Duration::from_secs(10);
/// The state of a listener in the tables of proc_net(5).
const LISTENING: &str = "0A";

pub struct Loopback {
    owner: Option<Namespace>,
    network: Namespace,
}

impl Loopback {
    /// No program listens here by default, so what does can be told from the session's own servers.
    pub const SPARE_ADDRESS: Ipv4Addr = Ipv4Addr::new(127, 0, 0, 2);

    /// Joins the one that is registered in `folder`, or makes it. `store` is the workspace's.
    pub fn share(store: &Path, folder: &Path) -> io::Result<Self> {
        let owner = Namespace::of_user(store)?;
        Ok(Self { network: Namespace::share(folder, Kind::Network, owner.as_ref())?, owner })
    }

    pub fn id(&self) -> &str {
        self.network.id()
    }

    pub fn is_registered(&self) -> bool {
        self.network.is_registered()
    }

    /// Makes `command` start in it.
    pub fn enter_before_exec(&self, command: &mut Command) {
        self.owner.iter().chain([&self.network]).for_each(|namespace| namespace.enter_before_exec(command));
    }

    /// A TCP socket that can be bound or connected to this address.
    pub fn socket(&self, address: SocketAddr) -> io::Result<Socket> {
        let make = || {
            let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
            system::bring_up(socket.as_fd()).map(|()| socket)
        };
        self.network.visit(&make)
    }

    pub fn connect(&self, address: SocketAddr) -> io::Result<TcpStream> {
        let socket = self.socket(address)?;
        socket.connect_timeout(&address.into(), CONNECT).map(|()| socket.into())
    }

    /// The addresses at which something listens for TCP.
    pub fn listeners(&self) -> io::Result<Vec<SocketAddr>> {
        let table = |path| {
            let open = || Ok(rustix::fs::open(path, OFlags::CLOEXEC, Mode::empty())?);
            io::read_to_string(File::from(self.network.visit(&open)?))
        };
        // A system may have no IPv6.
        let tables = table(c"/proc/self/net/tcp")? + &table(c"/proc/self/net/tcp6").unwrap_or_default();
        Ok(tables.lines().filter_map(listener_in).collect())
    }
}

/// An address is written as words of 32 bits, each in the machine's byte order.
fn listener_in(line: &str) -> Option<SocketAddr> {
    let [_, local, _, LISTENING, ..] = line.split_whitespace().collect::<Vec<_>>()[..] else { return None };
    let (address, port) = local.split_once(':')?;
    let word = |start| Some(u32::from_str_radix(address.get(start..start + 8)?, 16).ok()?.to_ne_bytes());
    let bytes = (0..address.len()).step_by(8).map(word).collect::<Option<Vec<_>>>()?.concat();
    let short = <[u8; 4]>::try_from(&bytes[..]).map(IpAddr::from);
    let address = short.or_else(|_| <[u8; 16]>::try_from(&bytes[..]).map(IpAddr::from)).ok()?;
    Some(SocketAddr::new(address, u16::from_str_radix(port, 16).ok()?))
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "rustix does not offer the requests for an interface's flags")]
mod system {
    use std::os::fd::{AsRawFd, BorrowedFd};
    use std::{io, mem};

    /// A new namespace has its loopback switched off. The requests are those of netdevice(7).
    pub fn bring_up(socket: BorrowedFd) -> io::Result<()> {
        const UP: libc::c_short = libc::IFF_UP as libc::c_short;
        // SAFETY: zero is a value of each field.
        let mut request: libc::ifreq = unsafe { mem::zeroed() };
        request.ifr_name[..2].copy_from_slice(&[b'l' as libc::c_char, b'o' as libc::c_char]);
        // SAFETY: both requests use one structure of this type, and its flags are the field that they use.
        unsafe {
            check(libc::ioctl(socket.as_raw_fd(), libc::SIOCGIFFLAGS as _, &raw mut request))?;
            if request.ifr_ifru.ifru_flags & UP == 0 {
                request.ifr_ifru.ifru_flags |= UP;
                check(libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request))?;
            }
        }
        Ok(())
    }

    fn check(result: libc::c_int) -> io::Result<()> {
        if result == -1 { Err(io::Error::last_os_error()) } else { Ok(()) }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::io::{self, ErrorKind};
    use std::os::fd::BorrowedFd;

    pub fn bring_up(_: BorrowedFd) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }
}
