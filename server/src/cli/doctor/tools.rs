//! What the agent's calls run in: the sandbox, the recorder and MCP servers. Work goes on without them.

use std::io;
use std::path::Path;

use sidekeep_config::Config;
use sidekeep_domain::Environment;
use sidekeep_host::os::loopback::Loopback;
use sidekeep_host::{Folders, Store};
use sidekeep_sandbox::{Confiner, Layer, Reach, probe};
use sidekeep_service::{check_recording, mcp_surroundings};

use super::finding::{Check, Finding};
use crate::cli::mcp::{Tried, origin, try_servers};
use crate::cli::workspace::Workspace;

pub fn sandbox(config: &Config, root: &Path, environment: &Environment) -> Finding {
    let settings = &config.settings.sandbox;
    if !settings.enabled {
        return Check::Sandbox
            .warning("it is switched off, so commands run with all your rights")
            .remedy("Remove `sandbox.enabled = false` from your settings.");
    }
    let path = Reach::of(root, &settings.writable, environment).trusted_path(environment);
    match probe(root, path.as_deref()) {
        Ok(Confiner::Seatbelt(seatbelt)) => {
            let network = if settings.network { "with the network" } else { "with a proxy that asks" };
            Check::Sandbox.ok(format!("commands run in {}, {network}", seatbelt.program.display()))
        }
        Ok(Confiner::Bubblewrap(bubblewrap)) => {
            let network = if settings.network {
                "with the network"
            } else {
                "with a private network and a proxy that asks"
            };
            let program = bubblewrap.program.display();
            let overlays = try_overlays();
            if !settings.network
                && let Err(error) = try_loopback()
            {
                let also =
                    overlays.err().map(|error| format!(", and no overlays ({error})")).unwrap_or_default();
                return Check::Sandbox
                    .warning(format!(
                        "commands run in {program}, but get no proxy and no shared loopback ({error}){also}"
                    ))
                    .remedy(
                        "They then reach no host, nor each other's servers, unless they ask for `network: true`. \
                         Let sidekeep make user and network namespaces, which AppArmor may forbid.",
                    );
            }
            match overlays {
                Ok(()) => Check::Sandbox.ok(format!("commands run in {program}, {network}")),
                Err(error) => Check::Sandbox
                    .warning(format!("commands run in {program}, but get no overlays ({error})"))
                    .remedy("Toolchains are then read-only, and each workspace fetches its packages anew."),
            }
        }
        Err(reason) => Check::Sandbox.warning(format!("commands run with all your rights: {reason}")),
    }
}

fn try_loopback() -> io::Result<()> {
    let folder = trial_folder()?;
    let loopback = Loopback::share(folder.path(), &folder.path().join("loopback"))?;
    // A system may let the namespace be made, and then not let it be used.
    loopback.socket((Loopback::SPARE_ADDRESS, 0).into()).map(drop)
}

fn try_overlays() -> io::Result<()> {
    let folder = trial_folder()?;
    Layer::of(&Store::at(folder.path().to_owned())).try_overlays()
}

/// The trial is made where the state is, since not every file system can hold an overlay's files.
fn trial_folder() -> io::Result<tempfile::TempDir> {
    let state = Folders::from_environment()?.state;
    let folder = state.ancestors().find_map(|folder| tempfile::tempdir_in(folder).ok());
    Ok(folder.ok_or(io::ErrorKind::PermissionDenied)?)
}

pub fn undo(config: &Config, root: &Path, environment: &Environment) -> Finding {
    match check_recording(config, root, environment) {
        Ok(()) => Check::Undo
            .ok("sandboxed commands are recorded, so a revert takes back exactly what they changed"),
        Err(reason) => Check::Undo
            .warning(format!("it compares the workspace before and after each command, since {reason}"))
            .remedy("It cannot tell your saves from a command's changes, and keeps no large files."),
    }
}

pub async fn servers(workspace: &Workspace, config: &Config, environment: &Environment) -> Vec<Finding> {
    let surroundings = mcp_surroundings(config, environment, &workspace.target.folders);
    let finding = |Tried { server, offer, problem }| {
        match (offer, problem) {
        (Some(offer), None) => Check::Mcp.ok(format!("{} {offer}{}", server.name, origin(server))),
        (Some(offer), Some(problem)) => Check::Mcp.warning(format!("{} {offer}, and {problem}{}", server.name, origin(server))),
        (None, problem) => Check::Mcp
            .warning(format!("{} {}{}", server.name, problem.unwrap_or_default(), origin(server)))
            .remedy(format!("Work goes on without its tools. `enabled = false` under [mcp.{}] in your settings switches it off.", server.name)),
    }
    };
    try_servers(config, &workspace.target.workspace, &surroundings).await.into_iter().map(finding).collect()
}
