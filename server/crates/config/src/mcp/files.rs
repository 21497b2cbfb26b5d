//! The servers in other agents' files: `.mcp.json`, `.vscode/mcp.json` and `~/.claude.json`.
//!
//! The first to have a name keeps it. Our own settings come first, then what the person set up for this project,
//! then the project's servers if they are trusted, and last the person's servers for every project.

use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use sidekeep_domain::McpServer;

use super::entries;
use super::personal::{Personal, PersonalFile};
use crate::Config;
use crate::reading::Reading;

const PROJECT_FILES: [&str; 2] = [".mcp.json", ".vscode/mcp.json"];

#[derive(Clone, Copy, PartialEq)]
enum Owner {
    PersonForThisProject,
    Project,
    Person,
}

struct Found {
    file: PathBuf,
    owner: Owner,
    servers: Value,
    inputs: Value,
}

/// A fault in a file or an entry costs only that file or entry.
pub(crate) fn apply_project_files(config: &mut Config, reading: &mut Reading, parsed: &PersonalFile) {
    let personal_file = reading.home.map(|home| home.join(".claude.json")).unwrap_or_default();
    let personal = reading.home.map(|_| parsed.read(&personal_file, reading)).unwrap_or_default();
    let nothing = Personal::default();
    let here = personal.projects.get(reading.root).and_then(Option::as_ref).unwrap_or(&nothing);
    // Where the workspace holds the home folder, the agent can write that file as it can any other.
    let personal_file_is_in_workspace =
        personal_file.canonicalize().is_ok_and(|file| file.starts_with(reading.root));
    let is_in =
        |names: &Value, name: &str| names.as_array().is_some_and(|names| names.iter().any(|it| it == name));

    let own = |owner, servers: &Value| Found {
        file: personal_file.clone(),
        owner,
        servers: servers.clone(),
        inputs: Value::Null,
    };
    let mut found = vec![own(Owner::PersonForThisProject, &here.mcp_servers)];
    found.extend(PROJECT_FILES.into_iter().filter_map(|name| read_project(name, reading)));
    found.push(own(Owner::Person, &personal.mcp_servers));

    for Found { file, owner, servers, inputs } in &found {
        if !servers.is_object() && !servers.is_null() {
            reading.warn(file, "its MCP servers must be an object, with each under its name");
        }
        for (name, entry) in servers.as_object().into_iter().flatten() {
            let about = |predicate: &str| format!("the MCP server {name:.64} {predicate}");
            let is_off = entry["disabled"] == true
                || is_in(&here.disabled_mcp_servers, name)
                || *owner == Owner::Project && is_in(&here.disabled_mcpjson_servers, name);
            let earlier = config.settings.mcp.iter().find(|server| server.name == *name);
            let passed_over = match earlier.and_then(|server| server.imported.as_ref()) {
                Some(earlier) => Some(format!("gives way to the one in {}", earlier.file.display())),
                None if config.mcp_sections.contains(name) => {
                    Some("gives way to its section in config.toml".to_owned())
                }
                None => is_off.then(|| "is switched off".to_owned()),
            };
            if let Some(why) = passed_over {
                reading.pass_over(file, about(&why));
                continue;
            }
            let mut server = match entries::server(name, entry, inputs, file) {
                Ok(_) if config.settings.mcp.len() >= McpServer::MOST => {
                    reading.warn(file, about(&format!("is past the limit of {} servers", McpServer::MOST)));
                    continue;
                }
                Ok(server) => server,
                Err(problem) => {
                    reading.warn(file, about(&problem));
                    continue;
                }
            };
            if *owner == Owner::Project || personal_file_is_in_workspace {
                let replaces = *owner == Owner::Project && personal.mcp_servers.get(name).is_some();
                let replaces = if replaces { ", in place of your own of that name" } else { "" };
                let env_file = match entries::env_file_allowance(&server, reading) {
                    Ok(allowance) => allowance,
                    Err(problem) => {
                        reading.warn(file, about(problem));
                        continue;
                    }
                };
                if !reading.allows(file, entries::allowance(&server) + &env_file + replaces) {
                    continue;
                }
            }
            // A server for every project must not start where a clone has put programs, until that is trusted.
            if *owner != Owner::Person || config.is_trusted {
                server.cwd.get_or_insert_default();
            }
            config.settings.mcp.push(server);
        }
    }
}

fn read_project(name: &str, reading: &mut Reading) -> Option<Found> {
    let file = reading.root.join(name);
    let source = reading.project_file(&file)?;
    let mut top: Map<String, Value> = match parse(&source.text) {
        Ok(top) => top?,
        Err(problem) => {
            reading.warn(&file, problem);
            return None;
        }
    };
    // People copy entries between the two files, each with its key.
    let servers = top.remove("mcpServers").or_else(|| top.remove("servers"));
    let inputs = top.remove("inputs").unwrap_or_default();
    if servers.is_none() && !top.is_empty() {
        reading.warn(&file, r#"it has neither "mcpServers" nor "servers""#);
    }
    Some(Found { file, owner: Owner::Project, servers: servers?, inputs })
}

/// It takes comments and trailing commas, as VS Code does. An empty file gives `None`.
pub(super) fn parse<T: DeserializeOwned>(text: &str) -> Result<Option<T>, String> {
    let parsed = jsonc_parser::parse_to_serde_value(text, &Default::default());
    parsed.map_err(|error| format!("it is not valid: {error}"))
}
