//! What a subsession may be, and how many there may be.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Catalog, Descriptor, Effect, Offer};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SubsessionSettings {
    /// The most children of one parent that may run at once.
    pub max_concurrent: u32,
    /// The most nodes of one tree that may run at once.
    pub max_total: u32,
    /// What the caps of a root's running children may add up to.
    pub tree_budget: u64,
    pub retire_timeout: Duration,
    pub roles: BTreeMap<String, Role>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Role {
    pub tier: Tier,
    pub depth_cap: u32,
    /// A child also has the tools that report, and those that it inherits.
    pub tools: RoleTools,
    /// The `mcp:` rules in the same list.
    pub mcp_tools: Vec<String>,
    /// Whatever its tools, it changes nothing, so it owns no files and runs only commands that read.
    #[serde(default)]
    pub read_only: bool,
    /// It tells a parent what the role is for, and may be empty. No gate reads it, so a spawn does not record it.
    #[serde(skip)]
    pub description: String,
    /// It follows a child's system prompt, and may be empty.
    #[serde(skip)]
    pub prompt: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RoleTools {
    /// A built-in role has any tool with one of these effects, so a new tool needs no change here.
    ByEffect(Vec<Effect>),
    /// The settings list a role's tools by name.
    #[serde(untagged)]
    Named(Vec<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    Main,
    Small,
}

impl Role {
    /// Makes a role on the main model that cannot delegate.
    pub fn leaf(tools: RoleTools) -> Self {
        let (mcp_tools, description, prompt) = Default::default();
        Self { tier: Tier::Main, depth_cap: 0, tools, mcp_tools, read_only: false, description, prompt }
    }

    pub fn allows(&self, tool: &Descriptor) -> bool {
        match &self.tools {
            RoleTools::ByEffect(effects) => tool.offer == Offer::ByRole && effects.contains(&tool.effect),
            RoleTools::Named(names) => names.iter().any(|name| name == tool.name()),
        }
    }

    /// Nothing vouches for an MCP tool, so it counts as one that changes files.
    pub fn has_a_tool_that_changes_files(&self, tools: Catalog) -> bool {
        !self.mcp_tools.is_empty()
            || tools.iter().any(|tool| self.allows(tool) && tool.effect.may_change_files())
    }

    /// Names a tool that a leaf must not have, if the role is a leaf and has one.
    pub fn unsafe_tool(&self, tools: Catalog) -> Option<&'static str> {
        let delegates = |tool: &&Descriptor| tool.effect == Effect::Delegates && self.allows(tool);
        tools.iter().find(delegates).filter(|_| self.depth_cap == 0).map(Descriptor::name)
    }
}

impl Default for SubsessionSettings {
    fn default() -> Self {
        use Effect::{Delegates, EditsFile, Fetches, Reads, ReplacesFile, RunsCommands};
        let role = |name: &str, tier, depth_cap, effects: &[Effect]| {
            let tools = RoleTools::ByEffect(effects.into());
            let read_only = !effects.contains(&EditsFile);
            (name.to_owned(), Role { tier, depth_cap, read_only, ..Role::leaf(tools) })
        };
        Self {
            max_concurrent: 4,
            max_total: 16,
            tree_budget: 2_000_000,
            retire_timeout: Duration::from_mins(10),
            roles: BTreeMap::from([
                role(
                    "lead",
                    Tier::Main,
                    1,
                    &[Reads, Fetches, ReplacesFile, EditsFile, RunsCommands, Delegates],
                ),
                role("worker", Tier::Main, 0, &[Reads, Fetches, ReplacesFile, EditsFile, RunsCommands]),
                role("explorer", Tier::Small, 0, &[Reads, Fetches, RunsCommands]),
                role("reviewer", Tier::Main, 0, &[Reads, Fetches, RunsCommands]),
            ]),
        }
    }
}
