//! The proxy of one sandboxed command, which listens in its session's loopback.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::{env, fs, io};

use sidekeep_host::os::loopback::Loopback;

use crate::address::{Target, may_be_listening};
use crate::certificates::{BUNDLE_VARIABLES, NODE_VARIABLE, NPM_VARIABLE};
use crate::client::Client;
use crate::end::Buffered;
use crate::gate::{Gate, Purpose};
use crate::server::Server;
use crate::{proxy, proxy_logins, variables};

/// The sandbox must put this script at that path.
pub const NODE_SCRIPT: &str = include_str!("node-proxy.cjs");
pub const NODE_SCRIPT_PATH: &str = "/dev/sidekeep-proxy.cjs";

pub struct CommandProxy {
    pub gate: Arc<Gate>,
    address: SocketAddr,
    /// Java heeds no variable that adds an authority, so no TLS is opened at this one.
    address_for_java: SocketAddr,
    _servers: Vec<Server>,
}

impl CommandProxy {
    pub fn start(gate: Gate, loopback: &Loopback, is_background: bool) -> io::Result<Self> {
        let gate = Arc::new(gate);
        let mut servers = Vec::new();
        let mut start_proxy = |trusts_the_proxy| {
            let listener = listen(loopback, (Loopback::SPARE_ADDRESS, 0).into(), false)?;
            let (address, gate) = (listener.local_addr()?, gate.clone());
            servers.push(Server::start(listener, move |stream| {
                let mut client = Client::new(&stream);
                client.trusts_the_proxy = trusts_the_proxy;
                proxy::serve(&gate, client, None);
            })?);
            io::Result::Ok(address)
        };
        let address = start_proxy(true)?;
        let address_for_java = if gate.authority.is_some() { start_proxy(false)? } else { address };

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
                    proxy::join(&gate, Buffered { reader: reader.into(), socket: &client }, &connection);
                }
            })?);
        }
        Ok(Self { gate, address, address_for_java, _servers: servers })
    }

    /// Has the command trust the proxy for the registries whose logins it adds, if there are any. The files go in
    /// `spare`, and `show` gives the path at which the command sees one.
    pub fn lend_trust(
        &self,
        command: &mut Command,
        spare: &Path,
        mut show: impl FnMut(&mut Command, &Path) -> PathBuf,
    ) -> io::Result<()> {
        let Some(authority) = &self.gate.authority else { return Ok(()) };
        let certificates = &self.gate.settings().certificates;
        let [more, all] = certificates.for_a_command(authority);
        let mut provide = |name: &str, text: String| {
            fs::write(spare.join(name), text).map(|()| show(command, &spare.join(name)))
        };
        let (more, all) = (provide("sidekeep-more.pem", more)?, provide("sidekeep-all.pem", all)?);
        command.env(NODE_VARIABLE, more).envs(BUNDLE_VARIABLES.map(|name| (name, &all)));
        if certificates.npm_has_its_own {
            command.env(NPM_VARIABLE, &all).env(NPM_VARIABLE.to_uppercase(), &all);
        }
        Ok(())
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
        let variables = variables::variables(self.address, self.address_for_java, self.gate.settings(), own);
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
