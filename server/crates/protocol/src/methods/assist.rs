//! Session Assist.

use serde::{Deserialize, Serialize};

use crate::{EventId, SessionId};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct GetAssist {
    pub session_id: SessionId,
}

/// Asks a model now, and answers when it has.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct GenerateAssist {
    pub session_id: SessionId,
    pub model: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct DismissSuggestion {
    pub session_id: SessionId,
    /// With it, a suggestion for any other answer stays.
    #[serde(rename = "forMessageID")]
    pub for_message_id: Option<EventId>,
}
