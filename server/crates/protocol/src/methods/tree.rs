//! Subsessions.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::facts::{NodeStatus, Report};
use crate::{EventId, SessionId, Timestamp, TokenTotals};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Spawn {
    pub session_id: SessionId,
    /// Checked by the first gate, which names the field at fault.
    #[serde(default)]
    pub brief: Value,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Succeed {
    pub node_id: SessionId,
    /// Fields that replace those of the old brief.
    pub patch: Option<Value>,
    pub grant: Option<Grant>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "a rule, or a list of rules")]
pub enum Grant {
    Rule(String),
    Rules(Vec<String>),
}

impl Grant {
    pub fn into_rules(self) -> Vec<String> {
        match self {
            Self::Rule(rule) => vec![rule],
            Self::Rules(rules) => rules,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Spawned {
    pub node_id: SessionId,
}

/// Any session of a tree names the whole.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Tree {
    pub session_id: SessionId,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct TreeView {
    pub root_id: SessionId,
    /// In the order of their spawns, so a parent comes before its children.
    pub nodes: Vec<NodeView>,
    /// The blocked nodes that have no successor.
    pub blocked: Vec<SessionId>,
    /// The root's and every node's.
    pub usage: TokenTotals,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct NodeView {
    pub node_id: SessionId,
    pub parent_id: SessionId,
    pub role: String,
    /// The start of its mission.
    pub title: String,
    pub scope: Vec<String>,
    pub status: NodeStatus,
    /// It is running, but stands still until its root or the service goes on.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub held: bool,
    pub claimed_at: Timestamp,
    pub token_cap: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens_used: Option<u64>,
    pub usage: TokenTotals,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub continues: Option<SessionId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub successor: Option<SessionId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkpoint: Option<CheckpointPointer>,
    /// The latest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub report: Option<Report>,
    /// The latest ones, oldest first.
    pub reports: Vec<Report>,
    /// The rules that a person granted it. A successor has only those that it is granted again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub grant: Vec<String>,
    /// The rule that would have let a blocked node go on, on top of its `grant`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub needs: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub overlaps: Vec<SessionId>,
}

/// Names a `SubsessionCheckpoint` in the node's own events.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct CheckpointPointer {
    pub event_id: EventId,
    pub phase: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Handover {
    pub node_id: SessionId,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct HandoverNote {
    pub text: String,
}
