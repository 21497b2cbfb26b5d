//! `sidekeep mcp`.

mod login;

use std::path::Path;
use std::time::Duration;

use clap::Subcommand;
use futures_util::future::join_all;
use serde_json::json;
use sidekeep_config::Config;
use sidekeep_domain::McpServer;
use sidekeep_mcp::{Checked, PromptCache, Surroundings};
use sidekeep_service::mcp_surroundings;

use super::arguments::Format;
use super::failure::{Exit, Failure};
use super::output;
use super::workspace::Workspace;
use crate::show::words;

/// A server has this long to start and list its tools.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Subcommand)]
pub enum Command {
    /// Try each MCP server, and say what it offers
    List(Format),
    /// Log in to a server, or give it the inputs that its file asks for
    Login {
        /// The server's name
        name: String,
        /// Only print the address to visit
        #[arg(long)]
        no_browser: bool,
    },
    /// Forget a server's login and its inputs
    Logout {
        /// The server's name
        name: String,
    },
}

/// What came of starting a server. Both texts follow its name.
pub struct Tried<'a> {
    pub server: &'a McpServer,
    /// There is no offer if the server did not start.
    pub offer: Option<String>,
    pub problem: Option<String>,
}

pub async fn execute(workspace: &Workspace, command: Command) -> Result<Exit, Failure> {
    let (folders, root) = (&workspace.target.folders, &workspace.target.workspace);
    let config = workspace.target.loader().load(root)?;
    let surroundings = Surroundings {
        prompts: Some(PromptCache::in_state(&folders.state, root)),
        ..mcp_surroundings(&config, &crate::client::environment(), folders)
    };
    match command {
        Command::List(format) => {
            output::warn(&config.warnings);
            list(&try_servers(&config, root, &surroundings).await, format)?;
        }
        Command::Login { name, no_browser } => {
            let server = named(&config, &name)?;
            login::log_in(server, root, &surroundings, !no_browser).await?;
            let tried = try_server(server, root, &surroundings).await;
            if tried.offer.is_none() {
                return Err(Failure::failed(tried.sentence()));
            }
            output::line(tried.sentence())?;
        }
        Command::Logout { name } => {
            let forgotten = sidekeep_mcp::log_out(named(&config, &name)?, root, &surroundings).await;
            output::line(match forgotten.map_err(Failure::failed)? {
                true => format!("Logged out of {name}"),
                false => format!("There was no login for {name}"),
            })?;
        }
    }
    Ok(Exit::Done)
}

pub async fn try_servers<'a>(config: &'a Config, root: &Path, surroundings: &Surroundings) -> Vec<Tried<'a>> {
    join_all(config.settings.mcp.iter().map(|server| try_server(server, root, surroundings))).await
}

/// The result ends a sentence about the server.
pub fn origin(server: &McpServer) -> String {
    match &server.imported {
        Some(imported) => format!(" (from {})", imported.file.display()),
        None => " (from config.toml)".to_owned(),
    }
}

async fn try_server<'a>(server: &'a McpServer, root: &Path, surroundings: &Surroundings) -> Tried<'a> {
    match sidekeep_mcp::check(server, root, surroundings, PATIENCE).await {
        Ok(Checked { tools, prompts, has_resources, complaint }) => {
            let mut parts = vec![words::count(tools, "tool")];
            parts.extend((prompts > 0).then(|| words::count(prompts, "prompt")));
            parts.extend(has_resources.then(|| "resources".to_owned()));
            Tried { server, offer: Some(format!("offers {}", parts.join(", "))), problem: complaint }
        }
        Err(problem) => Tried { server, offer: None, problem: Some(problem) },
    }
}

impl Tried<'_> {
    fn sentence(&self) -> String {
        let said: Vec<_> = self.offer.iter().chain(&self.problem).map(String::as_str).collect();
        format!("{} {}{}", self.server.name, said.join(", and "), origin(self.server))
    }
}

fn list(servers: &[Tried], format: Format) -> Result<(), Failure> {
    if format.json {
        let row = |Tried { server, offer, problem }: &Tried| {
            let file = server.imported.as_ref().map(|imported| imported.file.to_string_lossy());
            json!({"name": server.name, "file": file, "ready": offer.is_some(), "offer": offer, "problem": problem})
        };
        output::json(json!({"servers": servers.iter().map(row).collect::<Vec<_>>()}))?;
    } else if servers.is_empty() {
        output::line("No MCP server is in use. `sidekeep doctor` lists any that were passed over.")?;
    } else {
        servers.iter().try_for_each(|tried| output::line(tried.sentence()).map(drop))?;
    }
    Ok(())
}

fn named<'a>(config: &'a Config, name: &str) -> Result<&'a McpServer, Failure> {
    let servers = &config.settings.mcp;
    servers.iter().find(|server| server.name == name).ok_or_else(|| {
        let names: Vec<_> = servers.iter().map(|server| server.name.as_str()).collect();
        let known = if names.is_empty() {
            String::new()
        } else {
            format!(" Those in use are: {}.", names.join(", "))
        };
        Failure::usage(format!(
            "no MCP server {name} is in use.{known} A project's servers count only after `sidekeep trust`"
        ))
    })
}
