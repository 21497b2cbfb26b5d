//! Delegation. The `Node…` events are in the root's stream, and the others in the child's own.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Access, Usage};
use crate::{EventId, SessionId};

/// All that a child is told. It has one spelling, in methods, tools and events.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Brief {
    pub brief_version: u32,
    pub role: String,
    pub mission: String,
    /// Globs for the files that it may change.
    pub scope: Vec<String>,
    pub token_cap: u64,
    /// The levels of children that it may have below it.
    pub depth: u32,
    pub report: ReportSpec,
    /// Commands that must pass before it may report `done`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub verify: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub continues: Option<SessionId>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub allow_overlap: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ReportSpec {
    pub sections: Vec<String>,
    pub max_tokens: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Report {
    pub kind: ReportKind,
    /// In a final one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<ReportOutcome>,
    pub summary: String,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub sections: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blockers: Vec<String>,
}

impl Report {
    /// Words the summary, each section and each blocker for a person, on lines of their own.
    pub fn text(&self) -> String {
        let sections = self.sections.iter().map(|(name, text)| format!("{name}: {text}"));
        let blockers = self.blockers.iter().map(|blocker| format!("blocker: {blocker}"));
        [self.summary.clone()].into_iter().chain(sections).chain(blockers).collect::<Vec<_>>().join("\n")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum ReportKind {
    Progress,
    Final,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum ReportOutcome {
    Done,
    Failed,
    Blocked,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum NodeStatus {
    Running,
    Done,
    Failed,
    Blocked,
    /// It was interrupted, or its root was.
    Retired,
    /// Its parent closed first.
    Orphaned,
}

impl NodeStatus {
    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Done => "done",
            Self::Failed => "failed",
            Self::Blocked => "blocked",
            Self::Retired => "retired",
            Self::Orphaned => "orphaned",
        }
    }
}

/// Its timestamp is the node's claim time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct NodeSpawned {
    pub node_id: SessionId,
    pub parent_id: SessionId,
    pub brief: Brief,
    pub tools: Vec<String>,
    /// It changes nothing, so it owns no files.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub read_only: bool,
    /// The siblings whose scope `allowOverlap` let it share.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub overlaps: Vec<SessionId>,
    /// Rules that a person allowed for this node alone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub grant: Vec<String>,
}

/// A progress report.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct NodeReported {
    pub node_id: SessionId,
    pub report: Report,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct NodeCheckpointed {
    pub node_id: SessionId,
    /// The child's `SubsessionCheckpoint`.
    pub event_id: EventId,
    pub phase: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct NodeClosed {
    pub node_id: SessionId,
    pub status: NodeStatus,
    pub report: Report,
    /// Absent unless the provider counted them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens_used: Option<u64>,
    /// As its providers reported it, resent history included.
    #[serde(default)]
    pub usage: Usage,
    /// The tokens that it sent at no known price, which count against `turn.max_tokens`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unpriced_tokens: Option<u64>,
    /// The grant that would have let a blocked node go on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub needs: Option<String>,
    /// The first of the files that it and its closed children changed. Ignored files and git's own are left out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_more_files: bool,
}

/// Makes a session a child, and fixes its limits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Briefed {
    pub root_id: SessionId,
    #[serde(flatten)]
    pub node: NodeSpawned,
    /// What a person had approved with `always` in the root.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inherited: Vec<Access>,
    /// Its predecessor's last checkpoint, which stands until it records one of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub handed_over: Option<SubsessionCheckpoint>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SubsessionCheckpoint {
    pub phase: String,
    pub status: String,
    pub decisions: Vec<String>,
    pub next: Vec<String>,
}
