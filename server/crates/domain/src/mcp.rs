//! MCP servers, their tools, and the rules that name them.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Environment, Secret, ToolSpec, digest};

/// The longest name of a tool that every provider accepts.
const LONGEST_NAME: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub struct McpServer {
    pub name: String,
    pub transport: McpTransport,
    /// These variables are added to the client's environment.
    pub env: Environment,
    /// The path is relative to the workspace's root. Without it, the server starts in the user's home folder.
    pub cwd: Option<PathBuf>,
    /// The longest that one call may take.
    pub timeout: Duration,
    /// How long a request to the model waits for the server's first start.
    pub wait: Duration,
    pub imported: Option<McpImport>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum McpTransport {
    /// The program and its arguments.
    Stdio(Vec<String>),
    Http(McpEndpoint),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct McpEndpoint {
    pub url: String,
    /// They are held as variables are, since they must not show in a log either.
    pub headers: Environment,
    pub oauth: McpOauth,
}

/// What a login cannot find out for itself from some servers.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct McpOauth {
    pub client_id: Option<String>,
    pub client_secret: Option<Secret>,
    pub scopes: Vec<String>,
    pub callback_port: Option<u16>,
}

/// What comes with a server from another agent's file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct McpImport {
    pub file: PathBuf,
    /// A file of further variables, from the workspace's root.
    pub env_file: Option<String>,
    pub inputs: Vec<McpInput>,
}

/// A value that the person gives once, for `${input:ID}`.
#[derive(Clone, Debug, PartialEq)]
pub struct McpInput {
    pub id: String,
    pub description: String,
    pub default: Option<String>,
    pub is_password: bool,
}

impl McpServer {
    /// The most servers that the settings may name. One session may add as many again.
    pub const MOST: usize = 32;

    /// The error is a phrase to print after the server's name.
    pub fn new(name: &str, transport: McpTransport, env: Environment) -> Result<Self, &'static str> {
        if !(1..=LONGEST_NAME).contains(&name.len())
            || name.contains(|c: char| "/*".contains(c) || c.is_control())
        {
            return Err("needs another name: up to 64 bytes, without / and *");
        }
        let can_begin_a_url = |url: &str| {
            ["http://", "https://", "${"].iter().any(|start| url.to_ascii_lowercase().starts_with(start))
        };
        match &transport {
            McpTransport::Stdio(command) if command.first().is_none_or(String::is_empty) => {
                return Err(r#"needs a command, such as ["docs-server", "--stdio"], or a url"#);
            }
            McpTransport::Http(endpoint) if !can_begin_a_url(&endpoint.url) => {
                return Err("needs a url that starts with http:// or https://");
            }
            _ => {}
        }
        let (timeout, wait) = (Duration::from_mins(5), Duration::from_secs(5));
        Ok(Self { name: name.to_owned(), transport, env, cwd: None, timeout, wait, imported: None })
    }

    pub fn endpoint(&self) -> Option<&McpEndpoint> {
        match &self.transport {
            McpTransport::Stdio(_) => None,
            McpTransport::Http(endpoint) => Some(endpoint),
        }
    }

    pub fn inputs(&self) -> &[McpInput] {
        self.imported.as_ref().map_or(&[], |imported| &imported.inputs)
    }
}

/// An epoch's list of tools holds an MCP tool in this form, so the journal alone says where a call goes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct McpTool {
    #[serde(flatten)]
    pub spec: ToolSpec,
    pub server: String,
    /// The server's own name for it. It is empty for the two that stand for tools on demand.
    pub tool: String,
    /// What the server says of its use. An epoch keeps it with the first of the server's tools alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instructions: Option<Arc<str>>,
    /// For the two that stand for tools on demand: the rules for the tools that they may find and call.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub within: Vec<String>,
}

/// A tool that Sidekeep makes for a server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum McpHelper {
    /// It searches the tools that are not in the request.
    Find,
    /// It calls one of those.
    Call,
    /// It lists and reads resources.
    Read,
}

impl McpHelper {
    /// The helper that a model knows by this name, and its server as nearly as the name tells.
    pub fn named(name: &str) -> Option<(Self, &str)> {
        let all = [Self::Find, Self::Call, Self::Read];
        all.into_iter().find_map(|helper| Some((helper, name.strip_prefix(helper.prefix())?)))
    }

    pub fn tool(self, server: &str, description: String, parameters: Value) -> McpTool {
        let mut name = format!("{}{server}", self.prefix());
        if name.len() > LONGEST_NAME || !name.chars().all(is_accepted) {
            name = accepted(&format!("{}{server:.32}_{}", self.prefix(), short_hash(server)));
        }
        let tool = if self == Self::Read { McpTool::RESOURCES } else { "" };
        let plain = McpTool::new(server, tool, description, parameters);
        McpTool { spec: ToolSpec { name, ..plain.spec }, ..plain }
    }

    fn prefix(self) -> &'static str {
        match self {
            Self::Find => "mcp_find_",
            Self::Call => "mcp_call_",
            Self::Read => "mcp_read_",
        }
    }
}

impl McpTool {
    /// Rules know the reading of a server's resources as a tool of this name.
    pub const RESOURCES: &'static str = "resources/read";

    pub fn new(server: &str, tool: &str, description: String, parameters: Value) -> Self {
        let spec = ToolSpec { name: name_for_models(server, tool), description, parameters, grammar: None };
        Self {
            spec,
            server: server.to_owned(),
            tool: tool.to_owned(),
            instructions: None,
            within: Vec::new(),
        }
    }

    /// Whether a name that a model was offered is an MCP tool's.
    pub fn is_name(name: &str) -> bool {
        name.starts_with("mcp_")
    }

    /// Turns a name that a model was offered into `server/tool`, or as near to that as a hashed name allows.
    pub fn readable_name(name: &str) -> Option<String> {
        Some(name.strip_prefix("mcp_")?.trim_start_matches('_').replacen("__", "/", 1))
    }

    /// Returns the MCP tools in an epoch's list of tools.
    pub fn listed_in(blob: &[u8]) -> Vec<Self> {
        let tools: Vec<Value> = serde_json::from_slice(blob).unwrap_or_default();
        tools.into_iter().filter_map(|tool| serde_json::from_value(tool).ok()).collect()
    }
}

/// The name is `mcp__SERVER__TOOL` where providers accept that and it reads only one way. Any other has a hash where
/// that has its second underscore.
fn name_for_models(server: &str, tool: &str) -> String {
    let plain = format!("mcp__{server}__{tool}");
    let is_ambiguous = server.contains("__") || server.ends_with('_');
    if plain.len() <= LONGEST_NAME && plain.chars().all(is_accepted) && !is_ambiguous {
        return plain;
    }
    accepted(&format!("mcp_{}_{server:.16}_{tool}", short_hash(&format!("{server}/{tool}"))))
}

fn is_accepted(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

fn accepted(name: &str) -> String {
    name.chars().map(|c| if is_accepted(c) { c } else { '_' }).take(LONGEST_NAME).collect()
}

fn short_hash(text: &str) -> String {
    let hash = digest(text.as_bytes()).0;
    hash[hash.len() - 12..].to_owned()
}

/// `mcp:SERVER/TOOL`, where `*` stands for any text in either name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct McpRule<'a> {
    server: &'a str,
    tool: &'a str,
}

impl<'a> McpRule<'a> {
    pub const PREFIX: &'static str = "mcp:";
    pub const EVERY_TOOL: &'static str = "mcp:*/*";
    /// This phrase is printed after a text that has the prefix and is no rule.
    pub const MALFORMED: &'static str = "must have the form mcp:SERVER/TOOL, where either name may hold *";

    pub fn parse(text: &'a str) -> Option<Self> {
        let (server, tool) = text.strip_prefix(Self::PREFIX)?.split_once('/')?;
        (!server.is_empty() && !tool.is_empty()).then_some(Self { server, tool })
    }

    /// The rule for just this tool.
    pub fn text_for(server: &str, tool: &str) -> String {
        format!("{}{server}/{tool}", Self::PREFIX)
    }

    pub fn matches(self, server: &str, tool: &str) -> bool {
        self.reaches(server) && crate::fits(self.tool, '*', tool)
    }

    /// Whether one of the rules in `texts` matches the tool.
    pub fn any_matches(texts: &[String], server: &str, tool: &str) -> bool {
        texts.iter().filter_map(|text| McpRule::parse(text)).any(|rule| rule.matches(server, tool))
    }

    pub fn reaches(self, server: &str) -> bool {
        crate::fits(self.server, '*', server)
    }

    /// Whether it matches all that `other` does.
    pub fn covers(self, other: Self) -> bool {
        self.matches(other.server, other.tool)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn names_suit_every_provider_and_no_two_tools_share_one() {
        let long = "t".repeat(100);
        let parts = ["a", "a_", "_a", "a__a", "a_a", "a.a", "a a", "é", "è", &long, &format!("{long}2")];
        let pairs = parts.iter().flat_map(|server| parts.iter().map(move |tool| (server, tool)));
        let names: BTreeSet<_> = pairs.map(|(server, tool)| name_for_models(server, tool)).collect();
        assert_eq!(names.len(), parts.len() * parts.len());
        for name in names {
            assert!(McpTool::is_name(&name) && name.len() <= 64, "{name}");
            assert!(name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_'), "{name}");
        }
        assert_eq!(name_for_models("docs", "get-page"), "mcp__docs__get-page");
    }

    #[test]
    fn a_star_stands_for_any_text_within_one_name() {
        let matches = |rule, tool| McpRule::parse(rule).unwrap().matches("docs", tool);
        for rule in ["mcp:docs/get_page", "mcp:*/*", "mcp:d*/get_*", "mcp:docs/*_*e", "mcp:docs/get_page**"] {
            assert!(matches(rule, "get_page"), "{rule}");
        }
        for rule in ["mcp:docs/get", "mcp:doc/*", "mcp:docs/get_p*page", "mcp:docs/*page*get*"] {
            assert!(!matches(rule, "get_page"), "{rule}");
        }
        assert!(!matches("mcp:*/read", "delete/read"));
        assert_eq!(["mcp:*", "mcp:docs/", "docs/*"].map(McpRule::parse), [None; 3]);
    }
}
