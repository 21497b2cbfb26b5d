//! Makes a port of a session's loopback reachable on the machine's.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::sync::Arc;

use sidekeep_host::os::loopback::Loopback;

use crate::address::may_be_listening;
use crate::server::{Server, splice};
use crate::settings::UserSettings;

const LOOPBACK: [IpAddr; 2] = [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];

/// Dropping it frees the machine's port.
pub struct Forward {
    pub outer_port: u16,
    _server: Server,
}

impl Forward {
    /// It takes the `wanted` port of the machine if that is free, and otherwise any.
    pub fn start(loopback: Arc<Loopback>, port: u16, wanted: u16) -> io::Result<Self> {
        // A browser that is sent to `localhost` must not find another server at the other of its addresses.
        let is_free = !LOOPBACK.into_iter().any(|address| may_be_listening((address, wanted).into()));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, if is_free { wanted } else { 0 }))?;
        let outer_port = listener.local_addr()?.port();
        let server = Server::start(listener, move |client| {
            if let Some(server) =
                LOOPBACK.into_iter().find_map(|address| loopback.connect((address, port).into()).ok())
            {
                splice(&client, &server);
            }
        })?;
        Ok(Self { outer_port, _server: server })
    }
}

/// The ports on which the session's own commands listen.
pub fn servers_in(loopback: &Loopback, settings: &UserSettings) -> io::Result<Vec<u16>> {
    let is_a_stand_in = |port: u16| {
        settings.loopback_ports.contains(&port) && may_be_listening((Ipv4Addr::LOCALHOST, port).into())
    };
    let is_a_server = |address: &SocketAddr| {
        let (ip, port) = (address.ip().to_canonical(), address.port());
        (ip.is_unspecified() || LOOPBACK.contains(&ip)) && !is_a_stand_in(port)
    };
    let mut ports: Vec<_> =
        loopback.listeners()?.into_iter().filter(is_a_server).map(|address| address.port()).collect();
    ports.sort_unstable();
    ports.dedup();
    Ok(ports)
}
