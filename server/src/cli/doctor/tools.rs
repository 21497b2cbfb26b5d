//! What the agent's calls run in: the sandbox, the recorder and MCP servers. Work goes on without them.

use std::path::Path;
use std::time::Duration;

use futures_util::future::join_all;
use sidekeep_config::Config;
use sidekeep_domain::{Environment, McpServer};
use sidekeep_sandbox::probe;
use sidekeep_service::{McpChecked, check_mcp_server, check_recording};

use super::finding::{Check, Finding};
use crate::show::words;

/// For a server to start and list its tools.
const PATIENCE: Duration = Duration::from_secs(30);

pub fn sandbox(config: &Config, root: &Path, environment: &Environment) -> Finding {
    let settings = &config.settings.sandbox;
    if !settings.enabled {
        return Check::Sandbox
            .warning("it is switched off, so commands run with all your rights")
            .remedy("Remove `sandbox.enabled = false` from your settings.");
    }
    match probe(root, environment.get("PATH")) {
        Ok(bubblewrap) => {
            let network = if settings.network { "with the network" } else { "with a private network" };
            Check::Sandbox.ok(format!("commands run in {}, {network}", bubblewrap.program.display()))
        }
        Err(reason) => Check::Sandbox.warning(format!("commands run with all your rights: {reason}")),
    }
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

pub async fn servers(config: &Config, root: &Path, environment: &Environment) -> Vec<Finding> {
    let check = async |server: &McpServer| {
        let name = &server.name;
        match check_mcp_server(config, server, root, environment, PATIENCE).await {
            Ok(McpChecked { tools, left_out }) => {
                let offer = format!("{name} offers {}", words::count(tools, "tool"));
                match left_out {
                    None => Check::Mcp.ok(offer),
                    Some(left_out) => Check::Mcp.warning(format!("{offer}, and {left_out}")),
                }
            }
            Err(problem) => Check::Mcp.warning(format!("{name} {problem}")).remedy(format!(
                "Mend or remove [mcp.{name}] in your settings. Work goes on without its tools."
            )),
        }
    };
    join_all(config.settings.mcp.iter().map(check)).await
}
