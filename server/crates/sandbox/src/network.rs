//! Gives a command its session's loopback and a proxy in it, or under Seatbelt a proxy on the machine's.

use std::io::{self, PipeReader, Write};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use rustix::io::{FdFlags, fcntl_setfd};
use serde::{Deserialize, Serialize};
use sidekeep_host::os::BackEnds;
use sidekeep_host::os::loopback::Loopback;
use sidekeep_host::resolved;
use sidekeep_network::{CommandProxy, Gate, NODE_SCRIPT, Order};

use super::{Mount, Mounts};

/// Where bubblewrap puts the script that has Node use the proxy.
const NODE_SCRIPT_PATH: &str = "/dev/sidekeep-proxy.cjs";

/// What a runner needs to know to give its command the network, host by host.
#[derive(Clone, Serialize, Deserialize)]
pub struct NetworkOrder {
    /// The workspace's store, and the folder in which the session's loopback is registered.
    pub store: PathBuf,
    pub loopback: PathBuf,
    pub gate: Order,
}

/// It must outlive the command.
pub struct Network {
    pub loopback: Option<Arc<Loopback>>,
    proxy: CommandProxy,
}

impl Network {
    /// `gate` makes the gate from its order and the loopback. `earlier` is the loopback of the session's last command.
    pub fn start(
        order: &NetworkOrder,
        is_background: bool,
        earlier: Option<Arc<Loopback>>,
        gate: impl FnOnce(Order, Option<Arc<Loopback>>) -> Gate,
    ) -> io::Result<Self> {
        let earlier = earlier.filter(|loopback| loopback.is_registered());
        let loopback = match BackEnds::current() {
            BackEnds::Linux if earlier.is_some() => earlier,
            BackEnds::Linux => Some(Arc::new(Loopback::share(&order.store, &order.loopback)?)),
            BackEnds::Portable => None,
        };
        let gate = gate(order.gate.clone(), loopback.clone());
        let proxy = CommandProxy::start(gate, loopback.as_deref(), is_background)?;
        Ok(Self { loopback, proxy })
    }

    pub fn gate(&self) -> &Gate {
        &self.proxy.gate
    }

    /// Says whether nothing of the proxy is left.
    pub fn stop(self) -> bool {
        self.proxy.stop()
    }

    /// Offers the proxy under Seatbelt, where a command reads its files in place. It gives the ports to allow.
    pub(crate) fn offer(
        &self,
        command: &mut Command,
        mounts: &mut Mounts,
        node_script: &Path,
        spare: &Path,
    ) -> io::Result<Vec<u16>> {
        self.proxy.announce_to(command, node_script);
        self.proxy.provide_certificates(command, spare, |_, file| {
            mounts.set(resolved(file), Mount::ReadOnly);
            resolved(file)
        })?;
        Ok(self.proxy.ports())
    }

    /// This comes after bubblewrap's mounts.
    pub(crate) fn connect(&self, bubblewrap: &mut Command, spare: &Path) -> io::Result<()> {
        self.proxy.announce_to(bubblewrap, Path::new(NODE_SCRIPT_PATH));
        self.proxy.provide_certificates(bubblewrap, spare, |bubblewrap, file| {
            let inside = Path::new("/dev").join(file.file_name().unwrap_or_default());
            bubblewrap.arg("--ro-bind").arg(file).arg(&inside);
            inside
        })
    }

    /// It gives a pipe that must stay open until bubblewrap has started.
    pub(crate) fn give_node_script(bubblewrap: &mut Command) -> io::Result<PipeReader> {
        // The script fits the smallest pipe, and a copy costs bubblewrap less than a mount.
        const { assert!(NODE_SCRIPT.len() <= 4096) };
        let (script, mut writer) = io::pipe()?;
        writer.write_all(NODE_SCRIPT.as_bytes())?;
        fcntl_setfd(&script, FdFlags::empty())?;
        bubblewrap.args(["--file", &script.as_raw_fd().to_string(), NODE_SCRIPT_PATH]);
        Ok(script)
    }
}
