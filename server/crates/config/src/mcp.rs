//! The `[mcp.NAME]` sections.

mod entries;
mod files;
mod personal;

use sidekeep_domain::{Environment, McpEndpoint, McpOauth, McpRule, McpServer, McpTransport, Secret};
use sidekeep_protocol::Refusal;

pub(crate) use self::files::apply_project_files;
pub(crate) use self::personal::PersonalFile;
use crate::Config;
use crate::entry::{Entry, Table};
use crate::providers::timeout;

/// A section takes the place of an earlier file's of the same name. One that only says `enabled = false`
/// removes it, and keeps out another agent's of that name.
pub(crate) fn apply(config: &mut Config, sections: &Entry) -> Result<(), Refusal> {
    let servers = &mut config.settings.mcp;
    for section in sections.entries()? {
        config.mcp_sections.push(section.key.to_owned());
        servers.retain(|server| server.name != section.key);
        servers.extend(server(&section)?);
        if servers.len() > McpServer::MOST {
            return Err(section.error(format!("is past the limit of {} servers", McpServer::MOST)));
        }
    }
    Ok(())
}

fn server(section: &Entry) -> Result<Option<McpServer>, Refusal> {
    let table =
        section.table(&["command", "env", "cwd", "url", "headers", "oauth", "timeout", "wait", "enabled"])?;
    if table.read("enabled", Entry::boolean)? == Some(false) {
        return Ok(None);
    }
    let url = table.read("url", |entry| entry.string().map(str::to_owned))?;
    let (misplaced, problem) = match url {
        Some(_) => (&["command", "env", "cwd"][..], "is not for a server that has a url"),
        None => (&["headers", "oauth"][..], "is only for a server that has a url"),
    };
    if let Some(entry) = misplaced.iter().find_map(|key| table.get(key)) {
        return Err(entry.error(problem));
    }
    let transport = match url {
        Some(url) => {
            let oauth = table.read("oauth", oauth)?.unwrap_or_default();
            McpTransport::Http(McpEndpoint { url, headers: pairs(&table, "headers")?, oauth })
        }
        None => McpTransport::Stdio(table.read("command", Entry::strings)?.unwrap_or_default()),
    };
    let mut server = McpServer::new(section.key, transport, pairs(&table, "env")?)
        .map_err(|problem| section.error(problem))?;
    server.cwd = table.read("cwd", |entry| entry.string().map(Into::into))?;
    table.set("timeout", &mut server.timeout, timeout)?;
    table.set("wait", &mut server.wait, Entry::duration)?;
    Ok(Some(server))
}

fn pairs(table: &Table, key: &str) -> Result<Environment, Refusal> {
    let entries = table.read(key, Entry::entries)?.unwrap_or_default();
    entries.iter().map(|entry| Ok((entry.key, entry.string()?))).collect()
}

fn oauth(section: &Entry) -> Result<McpOauth, Refusal> {
    let table = section.table(&["client_id", "client_secret", "scopes", "callback_port"])?;
    Ok(McpOauth {
        client_id: table.read("client_id", |entry| entry.string().map(str::to_owned))?,
        client_secret: table.read("client_secret", |entry| entry.string().map(Secret::new))?,
        scopes: table.read("scopes", Entry::strings)?.unwrap_or_default(),
        callback_port: table
            .read("callback_port", |entry| entry.number(1..=u16::MAX.into()))?
            .map(|port| port as u16),
    })
}

/// Gives `None` for an item of a list of tools that is no MCP rule.
pub(crate) fn rule(item: &Entry) -> Result<Option<String>, Refusal> {
    match item.string()? {
        text if !text.starts_with(McpRule::PREFIX) => Ok(None),
        text => {
            McpRule::parse(text).map(|_| Some(text.to_owned())).ok_or_else(|| item.error(McpRule::MALFORMED))
        }
    }
}

/// Gives the MCP rules in a list of tools.
pub(crate) fn rules(list: &Entry) -> Result<Vec<String>, Refusal> {
    Ok(list.list(rule)?.into_iter().flatten().collect())
}
