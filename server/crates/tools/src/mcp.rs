//! A tool of an MCP server.

mod on_demand;

use std::sync::Arc;

use serde_json::Value;
use sidekeep_domain::{Descriptor, Headline, Intent, McpHelper, McpTool, ToolSpec};
use sidekeep_protocol::facts::{Access, ToolStarted};
use sidekeep_protocol::transcript::{BlockKind, Topic};

use crate::headline::{Recorded, block, headline};
use crate::tool::{Call, Pending, Step, Tool, failed};

/// The arguments in a headline are cut here. The body has all of them.
const ARGUMENT_BYTES: usize = 1000;

impl Tool for McpTool {
    /// Its server checks the arguments, and nothing vouches for its effect.
    fn descriptor(&self) -> Descriptor {
        let ToolSpec { name, description, parameters, .. } = &self.spec;
        Descriptor::new::<Value>(name, description, parameters.clone())
    }

    fn headline(&self, call: Recorded) -> Headline {
        helper_headline(call)
            .unwrap_or_else(|| call_headline(&format!("{}/{}", self.server, self.tool), call))
    }

    fn examine(&self, call: Call) -> Result<Step, String> {
        let (tool, arguments) = match McpHelper::named(&self.spec.name) {
            Some((McpHelper::Find, _)) => return on_demand::find(self, call).map(Step::Done),
            Some((McpHelper::Call, _)) => on_demand::target(self, call)?,
            Some((McpHelper::Read, _)) | None => (self.tool.clone(), call.params.clone()),
        };
        let access = Access::Mcp { server: self.server.clone(), tool, arguments: Arc::new(arguments) };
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
    helper_headline(call).or_else(|| McpTool::readable_name(call.name).map(|tool| call_headline(&tool, call)))
}

fn helper_headline(call: Recorded) -> Option<Headline> {
    let (helper, server) = McpHelper::named(call.name)?;
    let folded =
        |verb, object| Headline { body: call.folded_output(), ..headline(Topic::Other, verb, object) };
    Some(match helper {
        McpHelper::Find => folded("Find", format!("tools of {server}: {}", call.text("/query"))),
        McpHelper::Read if call.text("/uri").is_empty() => folded("List", format!("resources of {server}")),
        McpHelper::Read => folded("Read", format!("{} from {server}", call.text("/uri"))),
        McpHelper::Call => {
            let arguments =
                on_demand::inner_arguments(call.arguments).unwrap_or_else(|| call.arguments.clone());
            call_headline(
                &format!("{server}/{}", call.text("/tool")),
                Recorded { arguments: &arguments, ..call },
            )
        }
    })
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
