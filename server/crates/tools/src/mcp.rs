//! A tool of an MCP server.

use sidekeep_domain::{Headline, McpTool};
use sidekeep_protocol::transcript::{BlockKind, Topic};

use crate::headline::{Recorded, block, headline};

/// The arguments in a headline are cut here. The body has all of them.
const ARGUMENT_BYTES: usize = 1000;

/// Gives `None` if the name is not that of an MCP tool.
pub fn headline_by_name(call: Recorded) -> Option<Headline> {
    let tool = McpTool::readable_name(call.name)?;
    let arguments = call.arguments.as_object().into_iter().flatten();
    let arguments: String = arguments.map(|(name, value)| format!(" {name}={value}")).collect();
    let shown = &arguments[..arguments.floor_char_boundary(ARGUMENT_BYTES)];
    let ellipsis = if shown.len() < arguments.len() { "…" } else { "" };
    Some(Headline {
        body: call.arguments_block().into_iter().chain(block(BlockKind::Quote, call.output())).collect(),
        ..headline(Topic::Other, "Call", format!("{tool}{shown}{ellipsis}"))
    })
}
