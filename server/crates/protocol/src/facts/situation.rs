//! Where and when a session works.

use serde::{Deserialize, Serialize};

/// What the model is told of its surroundings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Situation {
    /// The absolute path of the workspace's root.
    pub workspace: String,
    /// The folder that the person is in, if that is below the root.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    /// The person's date, as in `2026-03-09`.
    pub date: String,
    /// The operating system and the processor.
    pub system: String,
    /// It is absent outside a repository.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// It is absent if git did not say in time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub modified: Option<ModifiedFiles>,
}

/// The files that had uncommitted changes at a session's first prompt.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ModifiedFiles {
    pub paths: Vec<String>,
    /// How many were left out.
    pub more: u64,
}
