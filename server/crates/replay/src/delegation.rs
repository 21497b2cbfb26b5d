//! What a root's events tell of the round that they were made in.

use sidekeep_domain::{McpRule, Model, Role, Settings, Tier, Tool};
use sidekeep_engine::{Input, SpawnRequest};
use sidekeep_protocol::facts::{NodeClosed, NodeSpawned, NodeStatus, SessionEvent};
use sidekeep_protocol::{Fact, Record, SessionId, limits};

use crate::names::Names;
use crate::round::{Cause, Part};

/// No event records the settings for subsessions. These are loose enough for what was admitted, so the gates
/// that depend on a brief and the tree alone are still put to the test.
#[derive(Default)]
pub struct Delegation {
    role: Option<(String, Role)>,
    /// The new node's.
    model: Option<String>,
    retire_timeout: Option<std::time::Duration>,
}

impl Delegation {
    pub fn of(parts: &[Part]) -> Self {
        let mut found = Self::default();
        for record in parts.iter().flat_map(|part| part.records) {
            match &record.fact {
                Fact::NodeSpawned(NodeSpawned { brief, tools, .. }) => {
                    let mcp_tools =
                        tools.iter().filter(|name| name.starts_with(McpRule::PREFIX)).cloned().collect();
                    let tools = tools.iter().filter_map(|name| Tool::named(name)).collect();
                    let role = Role { tier: Tier::Small, depth_cap: limits::TREE_DEPTH, tools, mcp_tools };
                    found.role = Some((brief.role.clone(), role));
                }
                Fact::SessionEvent(SessionEvent::Created { model, .. }) => found.model.clone_from(model),
                Fact::NodeClosed(closed) => {
                    let limit = silent_for(closed).and_then(|limit| humantime::parse_duration(limit).ok());
                    found.retire_timeout = found.retire_timeout.or(limit);
                }
                _ => {}
            }
        }
        found
    }

    /// The root had the new node's tools, though it may have left plan mode since its tools were last recorded.
    pub fn widen(&self, roots_model: &mut Model) {
        if let Some((tools, (_, role))) = roots_model.settings.tools.as_mut().zip(self.role.as_ref()) {
            tools.extend(&role.tools);
        }
    }

    pub fn set(&self, settings: &mut Settings) {
        let rules = &mut settings.subsessions;
        (rules.max_concurrent, rules.max_total, rules.tree_budget) = (u32::MAX, u32::MAX, u64::MAX);
        rules.retire_timeout = self.retire_timeout.unwrap_or(rules.retire_timeout);
        rules.roles.extend(self.role.clone());
        settings.small_model.clone_from(&self.model);
    }
}

/// The inputs that show in the root's events alone.
pub fn causes(at_root: &[Record], names: &Names) -> Option<Cause> {
    let first = at_root.first()?;
    let input = match &first.fact {
        Fact::NodeSpawned(NodeSpawned { parent_id, brief, grant, .. }) if first.source.is_none() => {
            Input::Spawn {
                parent: Some(parent_id.clone()),
                request: SpawnRequest::Brief(serde_json::to_value(brief).ok()?),
                grant: grant.clone(),
            }
        }
        Fact::SessionEvent(SessionEvent::Paused { message, .. }) => {
            return Some((names.in_file(&paused_for(message)?.0)?.clone(), Input::Recover));
        }
        _ => {
            let silent = |record: &Record| match &record.fact {
                Fact::NodeClosed(closed) => silent_for(closed).map(|_| closed.node_id.clone()),
                _ => None,
            };
            Input::Sweep(
                Some(at_root.iter().filter_map(silent).collect::<Vec<_>>()).filter(|ids| !ids.is_empty())?,
            )
        }
    };
    Some((names.root.clone(), input))
}

/// The child that had its root pause, and its own message.
pub fn paused_for(message: &str) -> Option<(SessionId, &str)> {
    let (child, message) = message.strip_prefix("in subsession ")?.split_once(", ")?;
    Some((child.into(), message))
}

fn silent_for(closed: &NodeClosed) -> Option<&str> {
    let (_, rest) = closed
        .report
        .summary
        .split_once("no sign of life for ")
        .filter(|_| closed.status == NodeStatus::Failed)?;
    rest.split(" (").next()
}
