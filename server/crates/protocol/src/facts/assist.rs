//! Session Assist's recap and suggestion.

use serde::{Deserialize, Serialize};

use super::Usage;
use crate::EventId;

/// A field that was switched off is absent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct AssistGenerated {
    /// The answer that it is about.
    pub for_message_id: EventId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recap: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suggestion: Option<String>,
    pub model: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SuggestionDismissed {
    pub for_message_id: EventId,
}
