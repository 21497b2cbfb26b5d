//! The editor's MCP servers, as the service takes them.

use sidekeep_protocol::methods::ClientMcpServer;

use super::schema::{McpServer, McpServerStdio};

const LONGEST_NAME: usize = 64;

/// Gives the servers that can be used, and a warning for each of the others.
pub fn usable_and_warnings(servers: Vec<McpServer>) -> (Vec<ClientMcpServer>, Vec<String>) {
    let (mut usable, mut warnings) = (Vec::new(), Vec::new());
    let left_out = |name| format!("The MCP server {name} is left out: only stdio servers are supported.");
    for server in servers {
        match server {
            McpServer::Stdio(server) => usable.push(convert(server)),
            McpServer::Http(server) => warnings.push(left_out(server.name)),
            McpServer::Sse(server) => warnings.push(left_out(server.name)),
            _ => warnings.push(left_out("of an unknown kind".to_owned())),
        }
    }
    (usable, warnings)
}

fn convert(McpServerStdio { name, command, args, env, .. }: McpServerStdio) -> ClientMcpServer {
    ClientMcpServer {
        // A slash and a star have a meaning in permission rules.
        name: name[..name.floor_char_boundary(LONGEST_NAME)].replace(['/', '*'], "_"),
        command: [command.to_string_lossy().into_owned()].into_iter().chain(args).collect(),
        env: Some(env.into_iter().map(|variable| (variable.name, variable.value)).collect()),
    }
}
