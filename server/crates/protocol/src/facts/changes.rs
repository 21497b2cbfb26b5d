//! What a command, or a call of an MCP tool, did to the workspace.

use serde::{Deserialize, Serialize};

use crate::Digest;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Changes {
    /// The first changes, with source files ahead of the others. A path comes twice if someone else changed it in between.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<PathChange>,
    /// The rest, as versions in the undo store. Each holds a JSON array of changes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub more: Vec<Digest>,
    #[serde(default)]
    pub counts: ChangeCounts,
    /// They were found by comparing, so some may be someone else's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub uncertain: bool,
    /// Why some changes may be missing, or cannot be undone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub incomplete: Option<String>,
    /// The size of the versions from earlier turns that were dropped to make room.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evicted_bytes: Option<u64>,
}

impl Changes {
    /// A recorded change of this file is listed first.
    pub const GIT_HEAD: &str = ".git/HEAD";

    /// Whether it is certain that the call wrote the file that names the git branch.
    pub fn wrote_git_head(&self) -> bool {
        !self.uncertain && self.files.iter().any(|change| change.path == Self::GIT_HEAD)
    }

    /// Whether there is nothing to tell.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.incomplete.is_none() && self.evicted_bytes.is_none()
    }
}

/// How many changes each area has, listed or not. A folder does not count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ChangeCounts {
    pub source: u64,
    pub ignored: u64,
    pub git: u64,
}

/// A rename is two of these: a deletion and a creation with the same version.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct PathChange {
    pub path: String,
    pub area: Area,
    /// Absent if nothing had this name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Entry>,
    /// Absent if it was deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<Entry>,
}

impl PathChange {
    /// Whether only a folder came, went or changed its mode.
    pub fn is_of_a_folder(&self) -> bool {
        self.before.iter().chain(&self.after).all(|entry| entry.kind == EntryKind::Folder)
    }
}

/// The parts of a workspace that undo tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Area {
    Source,
    /// An ignore file leaves it out.
    Ignored,
    /// It is a `.git`, or lies in one.
    Git,
}

/// What a name holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Entry {
    pub kind: EntryKind,
    /// The content of a file or the target of a link. It is absent for a file whose content is not known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<Digest>,
    /// The permission bits. A link has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum EntryKind {
    File,
    Link,
    Folder,
    /// A FIFO.
    Pipe,
}
