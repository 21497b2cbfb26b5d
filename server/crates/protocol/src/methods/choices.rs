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

/// Names the command that must pass before any of the session's turns can succeed.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct SetVerify {
    pub session_id: SessionId,
    /// Without one, turns are no longer checked.
    pub command: Option<String>,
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
    /// What is known of each of the models, in the same order.
    #[serde(default)]
    pub details: Vec<ModelDetails>,
    /// Why a provider's list is missing.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ModelDetails {
    pub name: String,
    /// The provider lists it. Otherwise only the settings name it.
    pub is_listed: bool,
    /// The window is in tokens.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_window: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub price: Option<ListPrice>,
}

/// US dollars for a million tokens of a short request, without the cache.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ListPrice {
    pub input: f64,
    pub output: f64,
}
