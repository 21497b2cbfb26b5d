//! The `[mcp.NAME]` sections.

use sidekeep_domain::{McpRule, McpServer};
use sidekeep_protocol::Refusal;

use crate::entry::Entry;
use crate::providers::timeout;

/// A section takes the place of an earlier file's of the same name. One that only says `enabled = false`
/// removes it.
pub(crate) fn apply(servers: &mut Vec<McpServer>, sections: &Entry) -> Result<(), Refusal> {
    for section in sections.entries()? {
        servers.retain(|server| server.name != section.key);
        servers.extend(server(&section)?);
        if servers.len() > McpServer::MOST {
            return Err(section.error(format!("is past the limit of {} servers", McpServer::MOST)));
        }
    }
    Ok(())
}

fn server(section: &Entry) -> Result<Option<McpServer>, Refusal> {
    let table = section.table(&["command", "env", "cwd", "timeout", "wait", "enabled"])?;
    if table.read("enabled", Entry::boolean)? == Some(false) {
        return Ok(None);
    }
    let command = table.read("command", Entry::strings)?;
    let variables = table.read("env", Entry::entries)?.unwrap_or_default();
    let env =
        variables.iter().map(|entry| Ok((entry.key, entry.string()?))).collect::<Result<_, Refusal>>()?;
    let mut server = McpServer::new(section.key, command.unwrap_or_default(), env)
        .map_err(|problem| section.error(problem))?;
    server.cwd = table.read("cwd", |entry| entry.string().map(Into::into))?;
    table.set("timeout", &mut server.timeout, timeout)?;
    table.set("wait", &mut server.wait, Entry::duration)?;
    Ok(Some(server))
}

/// `None` for an item of a list of tools that is no MCP rule.
pub(crate) fn rule(item: &Entry) -> Result<Option<String>, Refusal> {
    match item.string()? {
        text if !text.starts_with(McpRule::PREFIX) => Ok(None),
        text => {
            McpRule::parse(text).map(|_| Some(text.to_owned())).ok_or_else(|| item.error(McpRule::MALFORMED))
        }
    }
}

/// Those in a list of tools.
pub(crate) fn rules(list: &Entry) -> Result<Vec<String>, Refusal> {
    Ok(list.list(rule)?.into_iter().flatten().collect())
}
