//! Requests that pass only between a front and its service. They are not public, but a front can meet
//! a service of another release, so they may only grow.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::methods::{Interrupt, Method};
use crate::{Digest, Sequence, SessionId};

/// A connection's first request.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Connect {
    /// The front's command, such as `lsp`.
    pub client: String,
    pub version: String,
    /// Where the workspace is now. It may have been renamed under a running service.
    pub workspace: PathBuf,
    /// The front's environment. A front that only reads sends none, and so resumes no turn.
    pub environment: Option<BTreeMap<String, String>>,
    /// The front is about to ask for these, so the turns that they end are not resumed first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub interrupts: Vec<Interrupt>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Connected {
    pub version: String,
    /// The service is older than the front and idle, so it exits to make way.
    pub yielding: bool,
    #[serde(default)]
    pub link_version: u32,
}

/// Raise it when a front can no longer work with the services before it. It then takes over from them.
pub const LINK_VERSION: u32 = 1;

impl Method for Connect {
    const NAME: &'static str = "link/connect";
    type Result = Connected;
}

/// Takes up an attachment after a reconnect, with no event of its own.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Reattach {
    pub session_id: SessionId,
    pub after_sequence: Sequence,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub transcript: bool,
}

impl Method for Reattach {
    const NAME: &'static str = "link/reattach";
    type Result = ();
}

/// What a service says to a front that holds an editor's buffers: one line on a connection of its own. The
/// answer is one line too, a list of `UnsavedBuffer`. Paths are absolute, and free of symbolic links.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum ToEditor {
    /// Asks for the modified buffers of this file, or in this folder.
    Unsaved { under: PathBuf },
    /// The buffer's file is about to become `after`, which holds its text as it was `taken`. This comes
    /// first, so that the front can tell what happened even if the service dies.
    Saving { buffer: String, taken: String, after: Digest, session: SessionId },
    /// The session has edited or reverted these files.
    Changed { paths: Vec<PathBuf>, session: SessionId },
    /// Asks what the editor's language servers say of these files. The answer is a list of `FileProblems`, which
    /// is empty from an editor that does not tell.
    Diagnostics { paths: Vec<PathBuf>, wait_ms: u64 },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileProblems {
    pub path: PathBuf,
    pub problems: Vec<Problem>,
    /// The editor answered before its time was up, so its language servers have seen the file.
    pub is_settled: bool,
}

/// An error or a warning.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Problem {
    /// It counts from 1.
    pub line: u32,
    pub is_error: bool,
    pub message: String,
    pub source: Option<String>,
}

/// What the person changed is the way from `base` to `text`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UnsavedBuffer {
    /// The editor's own. Through links, one file can have several buffers.
    pub name: String,
    pub path: PathBuf,
    pub base: String,
    pub text: String,
    /// Absent if it differed from the file when it was opened, and has not changed since.
    pub changed_at: Option<SystemTime>,
}
