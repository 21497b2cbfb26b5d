//! Chooses what a request says of the servers' tools.
//!
//! While they are few, each is described. Beyond that, the largest servers are offered on demand: two tools
//! find and call the rest. What the model finds comes as a call's result, so the request's tools never change
//! for it, and the prompt cache holds with any provider.

use std::sync::Arc;

use serde_json::json;
use sidekeep_domain::{McpHelper, McpRule, McpTool};

use crate::Server;
use crate::listing::Listing;

/// Descriptions may take about a tenth of the window, at four bytes a token, and never more than this.
const MOST_BYTES: usize = 32 << 10;
/// Models choose badly among more.
const MOST_DESCRIBED: usize = 64;
/// OpenAI takes 128 tools in a request, and some are our own.
const MOST_TOOLS: usize = 96;
/// What a request spends on a tool besides its name, description and schema.
const WRAPPING_BYTES: usize = 80;
/// The two tools that stand in for a server's own take about this much, without the list of names.
const HELPER_BYTES: usize = 900;

pub struct Offer {
    pub tools: Vec<McpTool>,
    /// What the user should know, in whole sentences.
    pub troubles: Vec<String>,
}

struct Share<'a> {
    name: &'a str,
    listing: Option<&'a Listing>,
    /// These are the server's tools that the session may use.
    usable: Vec<&'a McpTool>,
    bytes: usize,
    /// These are the server's tools that the last request offered.
    earlier: Vec<&'a McpTool>,
    is_on_demand: bool,
}

/// `known` is what the last request offered, and `rules` name the tools that the session may use.
pub fn offer(servers: &[Arc<Server>], known: &[McpTool], rules: &[String], window_tokens: u64) -> Offer {
    let listings: Vec<_> = servers.iter().map(|server| server.listing()).collect();
    let shares = servers.iter().zip(&listings);
    let mut shares: Vec<_> = shares
        .map(|(server, listing)| Share::new(&server.settings.name, listing.as_deref(), known, rules))
        .collect();
    let room = MOST_BYTES.min((window_tokens / 10 * 4) as usize);
    loop {
        let described = || shares.iter().filter(|share| !share.is_on_demand);
        let bytes: usize = described().map(|share| share.bytes).sum();
        let count: usize = described().map(|share| share.usable.len()).sum();
        let is_worth_it = |share: &&mut Share| {
            let saves = share.bytes > 2 * HELPER_BYTES || count > MOST_DESCRIBED && share.usable.len() > 2;
            saves && !share.is_on_demand && share.listing.is_some()
        };
        match shares.iter_mut().filter(is_worth_it).max_by_key(|share| share.bytes) {
            Some(largest) if bytes > room || count > MOST_DESCRIBED => largest.is_on_demand = true,
            _ => break,
        }
    }

    let room_for_names = room / 4 / shares.iter().filter(|share| share.is_on_demand).count().max(1);
    let mut offer = Offer { tools: Vec::new(), troubles: Vec::new() };
    for (share, server) in shares.iter().zip(servers) {
        let tools = share.tools(rules, room_for_names);
        let trouble =
            if offer.tools.len() + tools.len() > MOST_TOOLS {
                Some(format!("is left out, since a model is offered {MOST_TOOLS} MCP tools at most"))
            } else {
                let is_starting = share.listing.is_none() && tools.is_empty();
                offer.tools.extend(tools);
                server.trouble().or(is_starting
                    .then(|| "is still starting. Its tools are offered once it is ready".to_owned()))
            };
        offer.troubles.extend(trouble.map(|trouble| format!("the MCP server {} {trouble}", share.name)));
    }
    offer
}

impl<'a> Share<'a> {
    fn new(name: &'a str, listing: Option<&'a Listing>, known: &'a [McpTool], rules: &[String]) -> Self {
        let earlier: Vec<_> = known.iter().filter(|tool| tool.server == name).collect();
        let sized: Vec<(&McpTool, usize)> = match listing {
            Some(listing) => listing.tools.usable.iter().map(|(tool, bytes)| (tool, *bytes)).collect(),
            None => {
                let size = |tool: &McpTool| {
                    tool.tool.len() + tool.spec.description.len() + tool.spec.parameters.to_string().len()
                };
                let own = earlier.iter().filter(|tool| McpHelper::named(&tool.spec.name).is_none());
                own.map(|tool| (*tool, size(tool))).collect()
            }
        };
        let usable: Vec<_> =
            sized.into_iter().filter(|(tool, _)| McpRule::any_matches(rules, name, &tool.tool)).collect();
        Self {
            name,
            listing,
            bytes: usable.iter().map(|(_, bytes)| bytes + WRAPPING_BYTES).sum(),
            usable: usable.into_iter().map(|(tool, _)| tool).collect(),
            // Going back and forth would cost the cache each time.
            is_on_demand: earlier.iter().any(|tool| tool.tool.is_empty()),
            earlier,
        }
    }

    fn tools(&self, rules: &[String], room_for_names: usize) -> Vec<McpTool> {
        // A server that has listed nothing since a restart keeps what it had, so that the request stays the same.
        let mut tools: Vec<McpTool> = match self.listing {
            None => self.earlier.iter().copied().cloned().collect(),
            Some(_) if self.is_on_demand => vec![self.finder(room_for_names), self.caller()],
            Some(_) => self.usable.iter().copied().cloned().collect(),
        };
        if let Some(listing) = self.listing {
            let may_read =
                listing.has_resources && McpRule::any_matches(rules, self.name, McpTool::RESOURCES);
            tools.extend(may_read.then(|| self.reader()));
            tools.iter_mut().for_each(|tool| tool.instructions.clone_from(&listing.instructions));
        }
        tools.iter_mut().filter(|tool| tool.tool.is_empty()).for_each(|tool| tool.within = rules.to_vec());
        tools
    }

    fn finder(&self, room: usize) -> McpTool {
        let (server, count) = (self.name, self.usable.len());
        let bytes: usize = self.usable.iter().map(|tool| tool.tool.len() + 2).sum();
        // Names from all over the list say more of a server than the start of the alphabet does.
        let step = bytes.div_ceil(room.max(1)).max(1);
        let names: Vec<_> = self.usable.iter().step_by(step).map(|tool| tool.tool.as_str()).collect();
        let lead = if step == 1 { "They are" } else { "Some of them are" };
        let description = format!(
            "Find tools of the MCP server {server}, which has {count}, and get their descriptions and parameters. {lead}: {}",
            names.join(", ")
        );
        let query = json!({"type": "string", "description": "Names of tools, or words for what you need"});
        let parameters = json!({"type": "object", "properties": {"query": query}, "required": ["query"]});
        McpHelper::Find.tool(server, description, parameters)
    }

    fn caller(&self) -> McpTool {
        let description =
            format!("Call a tool of the MCP server {}. Find it first, to learn its parameters.", self.name);
        let arguments = json!({"type": "object", "description": "As the tool's parameters describe them", "additionalProperties": true});
        let properties = json!({"tool": {"type": "string"}, "arguments": arguments});
        let parameters =
            json!({"type": "object", "properties": properties, "required": ["tool", "arguments"]});
        McpHelper::Call.tool(self.name, description, parameters)
    }

    fn reader(&self) -> McpTool {
        let description = format!(
            "Read a resource of the MCP server {}. Without a uri, list its resources and templates.",
            self.name
        );
        let filter = json!({"type": "string", "description": "List only those that mention this"});
        let parameters =
            json!({"type": "object", "properties": {"uri": {"type": "string"}, "filter": filter}});
        McpHelper::Read.tool(self.name, description, parameters)
    }
}
