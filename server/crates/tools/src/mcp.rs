//! A tool of an MCP server.

use std::sync::Arc;

use serde_json::Value;
use sidekeep_domain::{Descriptor, Headline, Intent, McpTool, ToolSpec};
use sidekeep_protocol::facts::{Access, ToolStarted};
use sidekeep_protocol::transcript::{BlockKind, Topic};

use crate::headline::{Recorded, block, headline};
use crate::tool::{Call, Pending, Step, Tool, failed};

/// The arguments in a headline are cut here. The body has all of them.
const ARGUMENT_BYTES: usize = 1000;

impl Tool for McpTool {
    /// Its server checks the arguments, and nothing vouches for its effect.
    fn descriptor(&self) -> Descriptor {
        let ToolSpec { name, description, parameters } = &self.spec;
        Descriptor::new::<Value>(name, description, parameters.clone())
    }

    fn headline(&self, call: Recorded) -> Headline {
        call_headline(&format!("{}/{}", self.server, self.tool), call)
    }

    fn examine(&self, call: Call) -> Result<Step, String> {
        let arguments = Arc::new(call.params.clone());
        let access = Access::Mcp { server: self.server.clone(), tool: self.tool.clone(), arguments };
        Ok(Step::Needs(Intent::of(access)))
    }

    fn perform<'a>(&'a self, call: Call<'a>, started: &'a ToolStarted) -> Pending<'a> {
        match &started.access {
            Access::Mcp { server, tool, arguments } => call.host.call_server(server, tool, arguments),
            _ => failed("the journal does not say which server this call was for"),
        }
    }
}

/// A transcript outlives the list of tools, so it has only the name. This gives `None` for any other tool's.
pub fn headline_by_name(call: Recorded) -> Option<Headline> {
    McpTool::readable_name(call.name).map(|tool| call_headline(&tool, call))
}

fn call_headline(tool: &str, call: Recorded) -> Headline {
    let arguments = call.arguments.as_object().into_iter().flatten();
    let arguments: String = arguments.map(|(name, value)| format!(" {name}={value}")).collect();
    let shown = &arguments[..arguments.floor_char_boundary(ARGUMENT_BYTES)];
    let ellipsis = if shown.len() < arguments.len() { "…" } else { "" };
    Headline {
        body: call.arguments_block().into_iter().chain(block(BlockKind::Quote, call.output())).collect(),
        ..headline(Topic::Other, "Call", format!("{tool}{shown}{ellipsis}"))
    }
}
