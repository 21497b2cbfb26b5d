//! Looking at a session's past, and going back to it.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::facts::Trigger;
use crate::{Digest, Event, EventId, Sequence, SessionId, SessionState, SnapshotId, Timestamp, TurnId};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Events {
    pub session_id: SessionId,
    pub after_sequence: Option<Sequence>,
    pub before_sequence: Option<Sequence>,
    pub types: Option<Vec<String>>,
    /// Inclusive.
    pub since: Option<Timestamp>,
    /// Exclusive.
    pub until: Option<Timestamp>,
    /// Text that some value in the payload holds, in any case.
    pub grep: Option<String>,
    pub newest_first: Option<bool>,
    pub limit: Option<usize>,
    /// Asks for a line in words for each event.
    pub gists: Option<bool>,
}

impl Events {
    pub fn after(session_id: SessionId, sequence: Sequence) -> Self {
        Self {
            session_id,
            after_sequence: Some(sequence),
            before_sequence: None,
            types: None,
            since: None,
            until: None,
            grep: None,
            newest_first: None,
            limit: None,
            gists: None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct EventPage {
    pub events: Vec<Event>,
    pub has_more: bool,
    /// One for each event, if they were asked for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gists: Vec<Gist>,
}

/// What an event says, in one line.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Gist {
    pub text: String,
    /// An event that only keeps the books has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tone: Option<crate::transcript::Tone>,
}

/// An event, then its source, and so on back to what a client did.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Why {
    pub session_id: SessionId,
    pub event_id: EventId,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct State {
    pub session_id: SessionId,
    pub at_sequence: Option<Sequence>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct StateAt {
    pub sequence: Sequence,
    pub state: SessionState,
    /// Checkpoints that could not be used. The state is whole all the same.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Context {
    pub session_id: SessionId,
    pub at_sequence: Option<Sequence>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ContextAt {
    /// The body, byte for byte.
    pub request: Box<RawValue>,
    /// Whether it has the hash that the reply recorded.
    pub exact: bool,
    /// Of the `ModelReply` that it produced.
    pub sequence: Sequence,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct CreateCheckpoint {
    pub session_id: SessionId,
    pub label: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct CheckpointCreated {
    pub snapshot_id: SnapshotId,
    pub base_sequence: Sequence,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Checkpoints {
    pub session_id: SessionId,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct CheckpointList {
    /// The oldest comes first.
    pub checkpoints: Vec<CheckpointSummary>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct CheckpointSummary {
    pub snapshot_id: SnapshotId,
    pub base_sequence: Sequence,
    pub trigger: Trigger,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    pub created_at: Timestamp,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Fork {
    pub session_id: SessionId,
    pub at_sequence: Option<Sequence>,
    pub title: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Diff {
    pub session_id: SessionId,
    pub turn_id: Option<TurnId>,
    /// Files, or folders.
    pub paths: Option<Vec<String>>,
    /// The last path of the page before.
    pub after_path: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct DiffPage {
    /// In the order of their paths.
    pub files: Vec<FileDiff>,
    pub has_more: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct FileDiff {
    pub path: String,
    pub status: FileStatus,
    /// It changed while commands ran, so the change may be someone else's.
    pub uncertain: bool,
    /// A unified diff with its headers, or one line on why there is none.
    pub diff: String,
    /// An id for each hunk that `diff` shows whole, in order, for `revertHunk`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hunks: Vec<String>,
    /// The version before the first change, for `fileVersion`. Absent if the file did not exist.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Digest>,
    /// The version after the last change. Absent if the file was deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<Digest>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct FileVersion {
    pub digest: Digest,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct FileText {
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum FileStatus {
    Added,
    Modified,
    Deleted,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Revert {
    pub session_id: SessionId,
    pub to_sequence: Sequence,
    pub dry_run: Option<bool>,
    /// Files, or folders. Choosing some leaves the conversation as it is.
    pub paths: Option<Vec<String>>,
    pub files_only: Option<bool>,
    /// Whether the uncertain files go back too. Without it, a revert that meets any changes nothing.
    pub include_commands: Option<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct RevertHunk {
    pub session_id: SessionId,
    pub path: String,
    /// One of the `hunks` that a diff gave for this file.
    pub hunk: String,
    pub dry_run: Option<bool>,
}

impl Revert {
    pub fn takes_conversation(&self) -> bool {
        self.files_only != Some(true) && self.paths.is_none()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Restoration {
    /// The files that go back. A folder is listed, with a slash at its end, if nothing in it is.
    pub restored: Vec<String>,
    /// Those of `restored` that go back to not existing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub deleted: Vec<String>,
    /// Those of `restored` that keep someone else's changes to other lines.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub merged: Vec<String>,
    /// The refs, indexes and settings that go back in git's folder, or else that folder itself.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub git: Vec<String>,
    pub conflicts: Vec<String>,
    pub uncertain: Vec<String>,
    /// How many paths each list has no room for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub more: Option<MorePaths>,
    /// There are uncertain files and the request has no `includeCommands`, so nothing is done.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_answer: bool,
    /// Something is left undone: a conflict, an uncertain file, or a change that was not recorded.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub incomplete: bool,
    /// Why each conflict is one, and whatever else a person should know.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// Reverting to this undoes the revert. Absent if nothing was done.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undo_sequence: Option<Sequence>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct MorePaths {
    pub restored: usize,
    pub conflicts: usize,
    pub uncertain: usize,
}
