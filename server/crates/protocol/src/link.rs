//! Requests that pass only between a front and its service. They are not public, but a front can meet
//! a service of another release, so they may only grow.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::methods::{Interrupt, Method};
use crate::{Sequence, SessionId};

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
}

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
}

impl Method for Reattach {
    const NAME: &'static str = "link/reattach";
    type Result = ();
}
