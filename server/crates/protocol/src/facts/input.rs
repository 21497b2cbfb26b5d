//! What is said to the model.

use serde::{Deserialize, Serialize};

use super::Attachment;
use crate::EventId;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct UserInput {
    pub content: String,
    pub origin: Origin,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    /// Set when the session was busy. An `InputDelivered` then marks where the model first saw it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delivery: Option<Delivery>,
    #[serde(flatten)]
    pub options: TurnOptions,
}

impl UserInput {
    pub fn new(origin: Origin, content: impl Into<String>, delivery: Option<Delivery>) -> Self {
        Self {
            content: content.into(),
            origin,
            attachments: Vec::new(),
            delivery,
            options: TurnOptions::default(),
        }
    }
}

/// What a prompt asks of its own turn.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct TurnOptions {
    /// The session's model from this turn on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_approval: Option<OnApproval>,
    /// Counted from the prompt, so time in the queue counts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,
    /// The turn succeeds only once this command has passed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verify: Option<String>,
    /// A script waits for the turn's end, so by default the turn does not wait long for its model.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub blocking: bool,
    /// The folder that the person was in, if that was below the workspace's root.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Person,
    /// What a child starts from.
    Brief,
    /// A child's final report.
    Report,
    Service,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    /// Joins the running turn before its next request.
    #[default]
    Steer,
    /// Becomes a turn of its own afterwards.
    Queue,
}

/// What a turn does with a call that needs approval.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum OnApproval {
    #[default]
    Wait,
    Allow,
    Deny,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct InputDelivered {
    pub input_event_id: EventId,
}

/// The project's instructions changed within an epoch. They are appended, so the request only grows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct InstructionsChanged {
    /// Empty if they were removed.
    pub content: String,
    /// If they only grew, the model has the bytes before this place, and is sent the rest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub added_at: Option<usize>,
}

/// The constraints that a person has pinned. They reach the model with the next epoch, which they begin.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct PinsChanged {
    pub pins: Vec<String>,
}
