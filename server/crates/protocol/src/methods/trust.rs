//! Trusting a workspace. The front answers this itself, so it starts no service.

use serde::{Deserialize, Serialize};

/// With no params, it only says what trust would allow.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Trust {
    /// Gives trust, if this is still the `digest` of what it would allow.
    pub accept: Option<String>,
    /// Takes all trust back.
    pub revoke: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct TrustState {
    pub status: TrustStatus,
    /// All that trust allows, for a person to read.
    pub allows: Vec<String>,
    pub digest: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum TrustStatus {
    /// The workspace asks for nothing that needs it.
    NotNeeded,
    NotGiven,
    /// The workspace asks for something else than what was trusted.
    Outdated,
    Given,
}
