//! What a subsession may be, and how many there may be.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Tool;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SubsessionSettings {
    /// Running children of one parent.
    pub max_concurrent: u32,
    /// Running nodes in one tree.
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
    /// Besides `recall`, `subsession_checkpoint` and `subsession_report`, which every child has.
    pub tools: Vec<Tool>,
    /// The `mcp:` rules in the same list.
    pub mcp_tools: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    Main,
    Small,
}

impl Role {
    /// A tool that a leaf must not have.
    pub fn unsafe_tool(&self) -> Option<Tool> {
        self.tools.iter().copied().find(|tool| self.depth_cap == 0 && tool.starts_children())
    }
}

impl Default for SubsessionSettings {
    fn default() -> Self {
        use Tool::{Edit, Glob, Grep, Read, Shell, SubsessionSpawn, SubsessionSucceed, Write};
        let role = |name: &str, tier, depth_cap, tools: &[Tool]| {
            (name.to_owned(), Role { tier, depth_cap, tools: tools.into(), mcp_tools: Vec::new() })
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
                    &[Read, Write, Edit, Shell, Grep, Glob, SubsessionSpawn, SubsessionSucceed],
                ),
                role("worker", Tier::Main, 0, &[Read, Write, Edit, Shell, Grep, Glob]),
                role("explorer", Tier::Small, 0, &[Read, Grep, Glob]),
                role("reviewer", Tier::Main, 0, &[Read, Grep, Glob]),
            ]),
        }
    }
}
