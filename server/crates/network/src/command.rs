//! The proxy of one sandboxed command, which listens in its session's loopback.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::process::Command;
use std::sync::Arc;
use std::{env, io};

use sidekeep_host::os::loopback::Loopback;

use crate::address::{Target, may_be_listening};
use crate::client::Client;
use crate::gate::{Gate, Purpose};
use crate::server::{Server, copy, relay};
use crate::{proxy, proxy_logins, variables};

/// The sandbox must put this script at that path.
pub const NODE_SCRIPT: &str = include_str!("node-proxy.cjs");
pub const NODE_SCRIPT_PATH: &str = "/dev/sidekeep-proxy.cjs";

pub struct CommandProxy {
    pub gate: Arc<Gate>,
    address: SocketAddr,
    _servers: Vec<Server>,
}

impl CommandProxy {
    pub fn start(gate: Gate, loopback: &Loopback, is_background: bool) -> io::Result<Self> {
        let gate = Arc::new(gate);
        let listener = listen(loopback, (Loopback::SPARE_ADDRESS, 0).into(), false)?;
        let (address, its_gate) = (listener.local_addr()?, gate.clone());
        let mut servers =
            vec![Server::start(listener, move |client| proxy::serve(&its_gate, &client, None))?];

        // Programs use no proxy for the loopback, so a registry on the machine's gets a stand-in on the session's.
        // The more exact address wins, so a command in the foreground takes it over from those in the background.
        let stand_in = if is_background { Ipv4Addr::UNSPECIFIED } else { Ipv4Addr::LOCALHOST };
        let ports = gate.settings().loopback_ports.iter().copied();
        for port in ports.filter(|port| may_be_listening((Ipv4Addr::LOCALHOST, *port).into())) {
            // The agent may run a server of its own there.
            let Ok(listener) = listen(loopback, (stand_in, port).into(), true) else { continue };
            let (gate, target) = (gate.clone(), Target { name: Ipv4Addr::LOCALHOST.to_string(), port });
            servers.push(Server::start(listener, move |client| {
                let mut reader = Client::new(&client);
                if let Ok(connection) = gate.connect(&target, Purpose::Mirror, &mut reader) {
                    relay(&client, &connection.stream, || copy(reader, &connection.stream));
                }
            })?);
        }
        Ok(Self { gate, address, _servers: servers })
    }

    /// For a command that inherits the environment of this process.
    pub fn announce_to(&self, command: &mut Command) {
        let mut own: BTreeMap<_, _> = env::vars_os().map(|(name, value)| (name, Some(value))).collect();
        own.extend(command.get_envs().map(|(name, value)| (name.to_owned(), value.map(ToOwned::to_owned))));
        for (name, value) in &mut own {
            let Some(value) = value else { continue };
            if let Some(clean) = proxy_logins::without(&name.to_string_lossy(), &value.to_string_lossy()) {
                command.env(name, &clean);
                *value = clean.into();
            }
        }
        let own = |name: &str| own.get(OsStr::new(name))?.as_ref()?.to_str().map(str::to_owned);
        let variables = variables::variables(self.address, self.gate.settings(), own);
        command.envs(variables);
    }
}

fn listen(loopback: &Loopback, address: SocketAddr, is_shared: bool) -> io::Result<TcpListener> {
    let socket = loopback.socket(address)?;
    socket.set_reuse_address(is_shared)?;
    socket.set_reuse_port(is_shared)?;
    socket.bind(&address.into())?;
    socket.listen(1024)?;
    Ok(socket.into())
}
