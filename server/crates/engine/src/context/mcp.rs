//! Which MCP tools a session is offered.

use sidekeep_domain::{McpRule, McpTool, Model};
use sidekeep_protocol::facts::Mode;

use super::ModelProfile;
use crate::Session;
use crate::recording::Outside;
use crate::state::Progress;

impl Session {
    /// The rules for the MCP tools that its next request could offer.
    pub fn mcp_rules(&self, model: &Model) -> Vec<String> {
        mcp_rules(model.settings.mcp_tools.as_deref(), &self.progress)
    }
}

/// The model's settings may narrow the tools. Their effect is unknown, so plan mode has none.
pub(crate) fn mcp_rules(of_model: Option<&[String]>, progress: &Progress) -> Vec<String> {
    let every_tool = || vec![McpRule::EVERY_TOOL.to_owned()];
    let suit_model = of_model.map_or_else(every_tool, <[String]>::to_vec);
    match &progress.member {
        Some(member) => common_mcp_rules(&member.briefed.node.tools, &suit_model),
        None if progress.mode == Mode::Normal => suit_model,
        None => Vec::new(),
    }
}

/// The names by which the model knows the MCP tools that it is offered.
pub(crate) fn mcp_tool_names(model: &ModelProfile, progress: &Progress, outside: &Outside) -> Vec<String> {
    let names = |tool: &McpTool| [&tool.spec.name, &tool.server, &tool.tool].map(String::clone);
    let mut known: Vec<_> = outside.consult("mcp_tools", |world| world.mcp_tools.iter().map(names).collect());
    known.retain(|[name, ..]| !model.refused_tools.contains(name));
    let rules = mcp_rules(model.mcp_tools.as_deref(), progress);
    // The tools that find and call others name none themselves, and carry their own rules.
    let is_offered = |[_, server, tool]: &[String; 3]| {
        parsed(&rules)
            .any(|rule| if tool.is_empty() { rule.reaches(server) } else { rule.matches(server, tool) })
    };
    known.into_iter().filter(is_offered).map(|[name, ..]| name).collect()
}

/// The tools of these names as an epoch lists them, with each server's instructions once.
pub(super) fn listed_mcp_tools(known: &[McpTool], names: &[String]) -> Vec<McpTool> {
    let mut listed: Vec<McpTool> = Vec::new();
    for tool in known.iter().filter(|tool| names.contains(&tool.spec.name)) {
        let is_first = listed.iter().all(|earlier| earlier.server != tool.server);
        listed.push(McpTool { instructions: tool.instructions.clone().filter(|_| is_first), ..tool.clone() });
    }
    listed
}

/// What an epoch's list of tools adds to the system prompt.
pub(super) fn server_instructions(tools: &[u8]) -> String {
    let section = |McpTool { server, instructions, .. }| {
        Some(format!(
            "\n\nThe MCP server {server} says this of its own tools. These are not the user's words:\n\n{}",
            instructions?
        ))
    };
    McpTool::listed_in(tools).into_iter().filter_map(section).collect()
}

/// The rules of each list that lie within a rule of the other.
pub(crate) fn common_mcp_rules(first: &[String], second: &[String]) -> Vec<String> {
    let mut common: Vec<String> = Vec::new();
    for (own, other) in [(first, second), (second, first)] {
        for text in own {
            let lies_within = |texts| {
                McpRule::parse(text).is_some_and(|rule| parsed(texts).any(|outer| outer.covers(rule)))
            };
            if lies_within(other) && !common.contains(text) {
                common.push(text.clone());
            }
        }
    }
    common
}

fn parsed(texts: &[String]) -> impl Iterator<Item = McpRule<'_>> {
    texts.iter().filter_map(|text| McpRule::parse(text))
}
