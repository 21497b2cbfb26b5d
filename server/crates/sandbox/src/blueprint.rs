//! Turns a plan into bubblewrap's command line, and says whether a sandbox that stands already is the same one.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::PathBuf;
use std::process::Command;

use sidekeep_host::{FileId, Stamp, os};

use super::{
    Bubblewrap, Enclosure, Lookout, Network, Sandbox, Survey, Variables, Writes, broker, mount_points,
    settings,
};

/// With no network, these tools would try again for a minute or more.
const NO_RETRIES: [&str; 4] =
    ["CARGO_NET_RETRY", "PIP_RETRIES", "UV_HTTP_RETRIES", "npm_config_fetch_retries"];

pub struct Blueprint {
    /// The sandbox's first process is added to this command line. Neither gets any variable.
    pub bubblewrap: Command,
    pub shape: Shape,
    pub mount_points: Vec<PathBuf>,
    /// The variables for the command.
    pub variables: BTreeMap<String, String>,
    /// This must stay open until bubblewrap has started.
    pub node_script: Option<io::PipeReader>,
}

/// All that bubblewrap would build a sandbox from.
#[derive(PartialEq)]
pub struct Shape {
    command_line: Vec<OsString>,
    /// The files that its paths lead to.
    sources: Vec<Option<FileId>>,
    namespaces: [Option<String>; 2],
    overlays: Vec<Option<Stamp>>,
}

impl Sandbox {
    pub(crate) fn prepare_for_bubblewrap(
        &self,
        bubblewrap: &Bubblewrap,
        Survey { root, environment, spare, mut mounts, guard }: Survey,
        script: &str,
        network: Option<&Network>,
    ) -> io::Result<(Blueprint, Enclosure)> {
        let variables = Variables(&environment);
        settings::keep_pnpms_store_at_home(&mounts, variables);
        let writes = Writes::watch(&self.layer, &mounts, variables, script);
        let references = self.watch_references(&root);
        let layer = self.layer.lay(&mut mounts, variables)?;
        layer.refresh();
        mount_points::clear_the_way(&mounts)?;

        let mut command = bubblewrap.command(self.network || network.is_some());
        command.arg("--as-pid-1").env_clear().envs(environment.iter());
        self.broker.iter().for_each(|folder| broker::offer(&mut mounts, &mut command, variables, folder));
        let loopback = network.and_then(|network| network.loopback.as_ref());
        // The loopback brings the user namespace with it, which must be entered only once.
        if let Some(loopback) = loopback {
            loopback.enter_before_exec(&mut command);
        } else if layer.namespace().is_some() {
            self.layer.user_namespace()?.iter().for_each(|user| user.enter_before_exec(&mut command));
        }
        layer.namespace().iter().for_each(|namespace| namespace.enter_before_exec(&mut command));
        if self.network {
            os::shut_abstract_sockets(&mut command)?;
        }
        command.args(mounts.arguments()).arg("--chdir").arg(&root);
        network.iter().try_for_each(|network| network.connect(&mut command, &spare))?;
        command.env("TMPDIR", "/tmp").env_remove("XDG_RUNTIME_DIR");
        if !self.network && network.is_none() {
            command.envs(NO_RETRIES.map(|name| (name, "0")));
        }

        let command_line = [command.get_program()].into_iter().chain(command.get_args());
        let namespaces = [loopback.map(|it| it.id()), layer.namespace().map(|it| it.id())];
        let shape = Shape {
            command_line: command_line.map(OsStr::to_owned).collect(),
            sources: mounts.sources().map(|source| Some(Stamp::of(source)?.file)).collect(),
            namespaces: namespaces.map(|id| id.map(str::to_owned)),
            overlays: layer.stamps(),
        };
        let node_script = network.map(|_| Network::give_node_script(&mut command)).transpose()?;
        let variables = take_variables(&mut command);
        command.arg("--");
        let blueprint =
            Blueprint { bubblewrap: command, shape, mount_points: mounts.points(), variables, node_script };
        Ok((blueprint, Enclosure { guard, lookout: Lookout { writes, references, _layer: layer } }))
    }
}

/// Bubblewrap runs outside the sandbox, where a variable such as `LD_PRELOAD` would have it load a command's file.
fn take_variables(bubblewrap: &mut Command) -> BTreeMap<String, String> {
    let text = |text: &OsStr| text.to_str().map(str::to_owned);
    let variables = bubblewrap.get_envs().filter_map(|(name, value)| Some((text(name)?, text(value?)?)));
    let variables = variables.collect();
    bubblewrap.env_clear();
    variables
}
