//! Going through the agent's changes, a hunk at a time.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::FileStatus;
use crate::SessionId;
use crate::facts::Delivery;

/// Asks for the changes of a session and its subsessions that are neither kept nor rejected.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct GetReview {
    pub session_id: SessionId,
    /// Files, or folders.
    pub paths: Option<Vec<String>>,
    /// The last path of the page before.
    pub after_path: Option<String>,
    /// The hunks of this file are placed in this text, and not in the file on disk.
    pub buffer: Option<BufferText>,
}

impl GetReview {
    pub fn all(session_id: SessionId) -> Self {
        Self { session_id, paths: None, after_path: None, buffer: None }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct BufferText {
    pub path: String,
    pub text: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ReviewPage {
    /// In the order of their paths.
    pub files: Vec<ReviewFile>,
    pub has_more: bool,
    /// Both totals are of all pages. A file without hunks counts as one.
    pub total_files: usize,
    pub total_hunks: usize,
    /// The totals in words.
    pub summary: String,
    /// Why nothing can be rejected at the moment.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cannot_reject: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ReviewFile {
    pub path: String,
    pub status: FileStatus,
    /// Both are numbers of lines.
    pub added: usize,
    pub removed: usize,
    pub hunks: Vec<ReviewHunk>,
    /// Why some or all of the change is in no hunk. It is then kept or rejected with the file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ReviewHunk {
    /// It holds for as long as the hunk's own lines stay as they are.
    pub id: String,
    /// The first line of `newText` in the file as it is now, from 1. A deletion stood just before this line.
    pub line: usize,
    pub line_count: usize,
    /// Both texts are whole lines with their ends.
    pub old_text: String,
    pub new_text: String,
    /// The hunk in unified form, with its header and three lines of context.
    pub diff: String,
    /// Its size in words, such as "+3 -1".
    pub label: String,
}

/// Marks a hunk, a file, or with neither all changes as reviewed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Keep {
    pub session_id: SessionId,
    pub path: Option<String>,
    pub hunk: Option<String>,
}

/// Takes a hunk, the unreviewed hunks of a file, or with neither all of them out of the files, and tells the model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Reject {
    pub session_id: SessionId,
    pub path: Option<String>,
    pub hunk: Option<String>,
}

/// Sends one prompt, to which each comment is attached with its hunk.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Comment {
    pub session_id: SessionId,
    pub comments: Vec<HunkComment>,
    pub text: Option<String>,
    /// As for `prompt`. They follow the comments.
    pub attachments: Option<Vec<Value>>,
    pub delivery: Option<Delivery>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct HunkComment {
    pub path: String,
    /// Without one, the comment is on the whole file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hunk: Option<String>,
    pub text: String,
}
