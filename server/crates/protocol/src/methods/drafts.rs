//! What a person has written and not yet sent. The front keeps it, with no service.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Front, HunkComment};
use crate::SessionId;

/// Replaces this front's draft. One with nothing in it deletes that.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct SaveDraft {
    /// Without one, the draft is for the session that the next prompt begins.
    pub session_id: Option<SessionId>,
    pub front: Option<Front>,
    pub text: String,
    pub attachments: Option<Vec<Value>>,
    pub comments: Option<Vec<HunkComment>>,
}

/// A front that has no draft of its own for the session takes over the latest of another front.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ReadDraft {
    pub session_id: Option<SessionId>,
    pub front: Option<Front>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct PromptDraft {
    pub text: String,
    pub attachments: Vec<Value>,
    pub comments: Vec<HunkComment>,
}
