//! What a person can choose for a session. A choice holds from the next request on, also in a running turn.

use serde::{Deserialize, Serialize};

use crate::SessionId;
use crate::facts::Mode;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct SetModel {
    pub session_id: SessionId,
    pub model: Option<String>,
    /// `low`, `medium`, `high`, `xhigh`, `max`, or `default` for that of the settings.
    pub effort: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct SetMode {
    pub session_id: SessionId,
    pub mode: Mode,
}

/// Asks each provider that is set up.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Models {}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ModelList {
    /// Each as `provider/model`.
    pub models: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<String>,
    /// Why a provider's list is missing.
    pub warnings: Vec<String>,
}
