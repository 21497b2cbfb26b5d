//! The proxy of one sandboxed command. It listens in its session's loopback, or else on the machine's with a password.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::{env, fs, io};

use base64::prelude::{BASE64_STANDARD, Engine};
use sidekeep_host::os::loopback::Loopback;
use sidekeep_host::random_id;

use crate::address::{Target, may_be_listening};
use crate::certificates::{BUNDLE_VARIABLES, NODE_VARIABLE, NPM_VARIABLE};
use crate::client::Client;
use crate::gate::{Gate, Purpose};
use crate::server::Server;
use crate::variables::{ProxyAccess, USER};
use crate::{java, proxy, proxy_logins, variables};

const JAVA_OPTIONS: &str = "JAVA_TOOL_OPTIONS";

/// The sandbox must show the command this script.
pub const NODE_SCRIPT: &str = include_str!("node-proxy.cjs");

pub struct CommandProxy {
    pub gate: Arc<Gate>,
    address: SocketAddr,
    /// Where Java cannot be made to trust the proxy, no TLS is opened at this one.
    address_for_java: SocketAddr,
    /// Every program on the machine can reach a port of the machine's, so only this command knows it.
    password: Option<String>,
    servers: Vec<Server>,
}

impl CommandProxy {
    pub fn start(gate: Gate, loopback: Option<&Loopback>, is_background: bool) -> io::Result<Self> {
        let gate = Arc::new(gate);
        let password = loopback.is_none().then(|| random_id(32));
        let login = |password| format!("Basic {}", BASE64_STANDARD.encode(format!("{USER}:{password}")));
        let mut servers = Vec::new();
        let mut start_proxy = |trusts_the_proxy| {
            let listener = match loopback {
                Some(loopback) => listen(loopback, (Loopback::SPARE_ADDRESS, 0).into(), false)?,
                None => TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?,
            };
            let (address, gate, login) = (listener.local_addr()?, gate.clone(), password.as_ref().map(login));
            servers.push(Server::start(listener, move |stream| {
                let mut client = Client::new(&stream);
                client.trusts_the_proxy = trusts_the_proxy;
                proxy::serve(&gate, client, login.as_deref());
            })?);
            io::Result::Ok(address)
        };
        let address = start_proxy(true)?;
        let is_distrusted = gate.authority.is_some() && gate.settings().certificates.of_java.is_none();
        let address_for_java = if is_distrusted { start_proxy(false)? } else { address };

        let Some(loopback) = loopback else {
            return Ok(Self { gate, address, address_for_java, password, servers });
        };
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
                    proxy::join(&gate, io::BufReader::new(reader), &connection, Purpose::Mirror);
                }
            })?);
        }
        Ok(Self { gate, address, address_for_java, password, servers })
    }

    /// Closes the listeners, and says whether no connection is left. Each of those holds the gate.
    pub fn stop(self) -> bool {
        self.servers.into_iter().for_each(Server::stop);
        Arc::strong_count(&self.gate) == 1
    }

    pub fn ports(&self) -> Vec<u16> {
        let mut ports = vec![self.address.port(), self.address_for_java.port()];
        ports.dedup();
        ports
    }

    /// Has the command trust the proxy for the registries whose logins it adds, if there are any. The files go in
    /// `spare`, and `show` gives the path at which the command sees one. It comes after [`Self::announce_to`].
    pub fn provide_certificates(
        &self,
        command: &mut Command,
        spare: &Path,
        mut show: impl FnMut(&mut Command, &Path) -> PathBuf,
    ) -> io::Result<()> {
        let Some(authority) = &self.gate.authority else { return Ok(()) };
        let certificates = &self.gate.settings().certificates;
        let [more, all] = certificates.for_a_command(authority);
        let mut provide = |name: &str, bytes: Vec<u8>| {
            fs::write(spare.join(name), bytes).map(|()| show(command, &spare.join(name)))
        };
        let store =
            certificates.for_java(&more).map(|store| provide("sidekeep-all.jks", store)).transpose()?;
        let (more, all) =
            (provide("sidekeep-more.pem", more.into())?, provide("sidekeep-all.pem", all.into())?);
        if let Some(store) = store {
            let (_, options) = command.get_envs().find(|(name, _)| *name == JAVA_OPTIONS).unwrap_or_default();
            let options = options.unwrap_or_default().to_string_lossy();
            let quote = if store.to_string_lossy().contains(' ') { "\"" } else { "" };
            let options = format!("{options} -D{}={quote}{}{quote}", java::PROPERTY, store.display());
            command.env(JAVA_OPTIONS, options);
        }
        command.env(NODE_VARIABLE, more).envs(BUNDLE_VARIABLES.map(|name| (name, &all)));
        command.env(NPM_VARIABLE.to_uppercase(), &all);
        Ok(())
    }

    /// For a command that inherits the environment of this process, and finds [`NODE_SCRIPT`] at `node_script`.
    pub fn announce_to(&self, command: &mut Command, node_script: &Path) {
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
        let password = self.password.as_deref();
        let access =
            ProxyAccess { proxy: self.address, for_java: self.address_for_java, password, node_script };
        let variables = variables::variables(&access, self.gate.settings(), own);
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
