//! What a session's next request is made of.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use sidekeep_domain::{Frame, McpHelper, Message};
use sidekeep_engine::{message_tokens, tokens};
use sidekeep_protocol::methods::WindowPart;

/// The largest part comes first. Each tool's calls and results are a part, as are each MCP server's descriptions.
pub fn window_parts(frame: &Frame, messages: &[Message]) -> Vec<WindowPart> {
    let mut parts = BTreeMap::<String, u64>::new();
    let mut add = |label: String, tokens: u64| *parts.entry(label).or_default() += tokens;
    add("The system prompt and your instructions".to_owned(), tokens(&frame.system));
    for tool in &frame.tools {
        let own = tool.name.strip_prefix("mcp__").and_then(|rest| Some(rest.split_once("__")?.0));
        let label = match own.or(McpHelper::named(&tool.name).map(|(_, server)| server)) {
            Some(server) => format!("Descriptions of the tools of {server}"),
            None => "Descriptions of the built-in tools".to_owned(),
        };
        add(label, tokens(&serde_json::json!(tool).to_string()));
    }
    let mut tool_names = HashMap::new();
    for message in messages {
        let size = message_tokens(message);
        match message {
            Message::User { .. } => add("Prompts, reports and summaries".to_owned(), size),
            Message::Assistant { calls, .. } => {
                let mut rest = size;
                for call in calls {
                    let arguments = tokens(&call.params.to_string());
                    add(format!("Calls of {}", call.name), arguments);
                    rest = rest.saturating_sub(arguments);
                    tool_names.insert(&call.id, call.name.as_str());
                }
                add("Replies and reasoning".to_owned(), rest);
            }
            Message::Tool { call_id, .. } => {
                add(format!("Results of {}", tool_names.get(call_id).unwrap_or(&"tools")), size);
            }
        }
    }
    let mut parts: Vec<_> = parts.into_iter().map(|(label, tokens)| WindowPart { label, tokens }).collect();
    parts.sort_by_key(|part| Reverse(part.tokens));
    parts
}
