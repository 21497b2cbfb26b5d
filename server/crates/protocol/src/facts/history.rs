//! Checkpoints, and going back.

use serde::{Deserialize, Serialize};

use super::Changes;
use crate::{Digest, Sequence, SnapshotId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Checkpoint {
    pub snapshot_id: SnapshotId,
    /// The last event that the snapshot includes.
    pub base_sequence: Sequence,
    pub trigger: Trigger,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
}

/// Why a checkpoint was taken. Only those taken on request are never pruned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Trigger {
    Request,
    Interval,
    Events,
    Unload,
    /// The latest one could not be used.
    Repair,
    #[serde(other)]
    Unknown,
}

/// A file's way from one version to another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct FileDelta {
    pub path: String,
    /// Absent if it did not exist.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Digest>,
    /// Absent if it was deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<Digest>,
    /// The permission bits to give it, if it has to be created again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<u32>,
}

/// What changed between a turn's first command and its end, and was not done by `write` or `edit`. It may
/// be someone else's work. This is of format 1: a call's result now has its own changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct FilesChanged {
    pub files: Vec<CommandChange>,
    /// Why the list may lack some files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub incomplete: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct CommandChange {
    #[serde(flatten)]
    pub delta: FileDelta,
    /// The result of the last command that could have made it.
    pub at: Sequence,
}

/// Announces a revert. If it has `files` or `changes`, a `FilesRestored` follows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Reverted {
    pub to_sequence: Sequence,
    /// Whether the conversation goes back too.
    pub conversation: bool,
    /// The first of the files that go back, outside git's folder.
    pub files: Vec<FileDelta>,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub more_files: usize,
    /// What goes back in git's folder, as in the answer to the request.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub git: Vec<String>,
    /// All that the revert does. In format 1 it is absent, and `files` has all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<Changes>,
    /// The first of the files that keep their later changes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left: Vec<String>,
    /// It leaves something undone.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub incomplete: bool,
    /// It takes back only this. `to_sequence` is then the session's latest event before it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hunk: Option<RevertedHunk>,
    /// It takes back what a person rejected in a review, and these are the first of the files. `to_sequence` is as
    /// for a hunk.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rejected: Vec<RevertedHunk>,
}

impl Reverted {
    pub fn changes_files(&self) -> bool {
        self.changes.is_some() || !self.files.is_empty()
    }
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct RevertedHunk {
    pub path: String,
    /// The hunk as the session had made it. A long one is cut.
    pub diff: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct FilesRestored {
    /// The first of the files that were left as they were after all.
    pub failed: Vec<Unrestored>,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub more_failed: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Unrestored {
    pub path: String,
    pub reason: String,
}

/// A person has kept changes, which therefore leave the review.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Kept {
    /// Without one, all changes so far are kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// Without one, all of the file's changes so far are kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub part: Option<KeptPart>,
}

/// How a file stood once one of its hunks was kept. What differs between the two versions is still to review.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct KeptPart {
    pub reviewed: Digest,
    pub current: Digest,
    /// How many changes the session and its subsessions had made to the file by then.
    pub steps: usize,
}
