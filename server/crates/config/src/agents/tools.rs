//! An agent's tools, from Claude Code's names for them. They go by effect, so that the role suits a model whose
//! tools for one job have other names.

use sidekeep_domain::{Catalog, Descriptor, Effect, McpRule, Role, RoleTools};

use crate::front_matter::FrontMatter;

/// Each name in lower case, with the tool of ours that has its effect. None of them delegates.
const COUNTERPARTS: [(&str, &str); 10] = [
    ("read", "read"),
    ("grep", "grep"),
    ("glob", "glob"),
    ("ls", "glob"),
    ("write", "write"),
    ("edit", "edit"),
    ("multiedit", "edit"),
    ("notebookedit", "edit"),
    ("bash", "shell"),
    ("webfetch", "fetch"),
];
/// These share their effect with a more general tool, which forbidding them must not take away.
const LESSER: [&str; 5] = ["grep", "glob", "ls", "multiedit", "notebookedit"];

/// `pass_over` hears what of the lists cannot be kept.
pub(super) fn leaf_with_tools(
    front: &FrontMatter,
    catalog: Catalog,
    pass_over: &mut dyn FnMut(String),
) -> Role {
    let effect_of = |name: &str| {
        let (_, ours) = COUNTERPARTS.iter().find(|(theirs, _)| *theirs == name)?;
        catalog.named(ours).map(|tool| tool.effect)
    };
    let (mut effects, mut mcp_tools, mut lacking) = (Vec::new(), Vec::new(), Vec::new());
    match front.list("tools").filter(|entries| !entries.iter().any(|entry| entry == "*")) {
        None => {
            effects.extend(COUNTERPARTS.iter().filter_map(|(name, _)| effect_of(name)));
            mcp_tools.push(McpRule::EVERY_TOOL.to_owned());
        }
        Some(entries) => {
            for entry in entries {
                match (effect_of(&tool_in(&entry)), mcp_tool(&entry)) {
                    (Some(effect), _) => {
                        if entry.contains('(') {
                            pass_over(format!("it has the whole tool for {entry}, within your own rules"));
                        }
                        effects.push(effect);
                    }
                    (None, Some((server, tool))) => mcp_tools.push(McpRule::text_for(server, tool)),
                    (None, None) => lacking.push(entry.clone()),
                }
            }
        }
    }
    if !lacking.is_empty() {
        pass_over(format!("it does without {}", lacking.join(", ")));
    }
    // A rule cannot leave out a part of a tool or of a server, so the whole goes.
    for entry in front.list("disallowedTools").unwrap_or_default() {
        let name = tool_in(&entry);
        if !LESSER.contains(&name.as_str()) {
            effects.retain(|effect| Some(*effect) != effect_of(&name));
        }
        if let Some((server, _)) = mcp_tool(&entry) {
            mcp_tools.retain(|text| {
                server != "*" && McpRule::parse(text).is_some_and(|rule| !rule.reaches(server))
            });
        }
    }
    let mut distinct: Vec<Effect> = Vec::new();
    for effect in effects {
        if !distinct.contains(&effect) {
            distinct.push(effect);
        }
    }
    let role = Role { mcp_tools, ..Role::leaf(RoleTools::ByEffect(distinct)) };
    Role { read_only: !role.has_a_tool_that_changes_files(catalog), ..role }
}

/// The name in an entry such as `Bash(git diff:*)`, in lower case.
fn tool_in(entry: &str) -> String {
    entry.split('(').next().unwrap_or(entry).trim().to_lowercase()
}

/// The server and the tool of `mcp__SERVER__TOOL`, or of `mcp__SERVER`.
fn mcp_tool(entry: &str) -> Option<(&str, &str)> {
    let rest = entry.strip_prefix("mcp__")?;
    Some(rest.split_once("__").unwrap_or((rest, "*")))
}

/// Words what the role can do, for the user's trust. It names only the tools of the table above, so that a release
/// with more tools lapses no trust.
pub(super) fn names(role: &Role, catalog: Catalog) -> String {
    let is_named =
        |tool: &&Descriptor| role.allows(tool) && COUNTERPARTS.iter().any(|(_, ours)| *ours == tool.name());
    let built_in = catalog.iter().filter(is_named).map(|tool| tool.name().to_owned());
    let names: Vec<_> = built_in.chain(role.mcp_tools.iter().cloned()).collect();
    if names.is_empty() { "no tools".to_owned() } else { format!("the tools {}", names.join(", ")) }
}
