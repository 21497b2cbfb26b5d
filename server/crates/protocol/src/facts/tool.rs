//! What the model does, and what comes of it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Access, Caution, Changes, Opaque};
use crate::{CallId, Digest};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct AgentAction {
    /// Present for a tool call, absent for text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call_id: Option<CallId>,
    /// A tool's name, or `respond`.
    pub action_type: String,
    pub params: Arc<Value>,
    /// The arguments as they came, if they were not a JSON object. `params` is then empty.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub malformed: Option<String>,
    /// The call is the person's check, which Sidekeep added to the model's reply.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_check: bool,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub opaque: Opaque,
}

impl AgentAction {
    pub fn respond(content: &str) -> Self {
        Self {
            call_id: None,
            action_type: "respond".to_owned(),
            params: Arc::new(json!({ "content": content })),
            malformed: None,
            is_check: false,
            opaque: Opaque::new(),
        }
    }

    /// The model's text, unless this is a tool call.
    pub fn text(&self) -> Option<&str> {
        self.call_id.is_none().then(|| self.params["content"].as_str())?
    }
}

/// Announces a call that changes something, before it does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ToolStarted {
    pub call_id: CallId,
    pub access: Access,
    /// Events of format 1 do not have these.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cautions: Option<Vec<Caution>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<FileChange>,
    /// The changes that follow `change`, for a patch of several files.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub more_changes: Vec<FileChange>,
}

impl ToolStarted {
    pub fn changes(&self) -> impl Iterator<Item = &FileChange> {
        self.change.iter().chain(&self.more_changes)
    }

    /// Leaves out the files in the sandbox's own folders, which are no part of the work and are not undone.
    pub fn changes_to_the_work(&self) -> impl Iterator<Item = &FileChange> {
        let is_in_the_sandbox = matches!(self.access, Access::Write { place: super::Place::Sandbox, .. });
        self.changes().filter(move |change| !(is_in_the_sandbox && change.path.starts_with('/')))
    }
}

/// The two hashes let a restarted service tell, from the file alone, whether the change was made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct FileChange {
    /// With symbolic links resolved. Relative inside the workspace, else absolute.
    pub path: String,
    /// Absent for a new file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Digest>,
    /// Absent for a file that is deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<Digest>,
    /// The permission bits of a file that is deleted, or that is made by moving another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<u32>,
    /// Unified hunks, for people. A long one is cut.
    pub diff: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ToolResult {
    pub call_id: CallId,
    pub tool_name: String,
    pub status: ToolStatus,
    pub output: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seen: Option<FileSeen>,
    /// The other files of a patch.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also_seen: Vec<FileSeen>,
    /// The picture that a `read` found, or those that an MCP tool gave, in base64.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<String>,
    /// What a command or an MCP tool changed in the workspace, and what undo dropped to make room for the call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<Box<Changes>>,
    /// What the person should know of what the call did, in whole sentences. The model reads them in `output`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// What the rules denied.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub access: Option<Access>,
}

/// The version of a file that the model now knows. A `write` over any other version is refused.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct FileSeen {
    pub path: String,
    pub hash: Digest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum ToolStatus {
    Ok,
    Error,
    Denied,
    Interrupted,
    NotStarted,
    /// It started, and nobody saw how it ended.
    Unknown,
}
