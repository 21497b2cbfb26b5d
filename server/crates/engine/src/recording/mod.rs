//! What a commit records of the decisions in it, so that a replay can make them again.
//!
//! Nothing here lists the kinds of input or the outside values. An input is recorded through its serde
//! derive, and an outside value by the very call that reads it, `Outside::consult`.

mod outside;
mod packing;
mod unpacking;

use std::collections::BTreeMap;

pub(crate) use outside::Outside;
pub use outside::Recording;
pub use packing::{PackedInputs, Packer};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sidekeep_protocol::{Digest, SessionId, Timestamp};
pub use unpacking::unpack;

use crate::{Chore, Input};

/// All that a round of decisions depended on, besides the sessions' earlier events.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RecordedInput {
    #[serde(flatten)]
    pub given: Given,
    /// There is one for each time that a session decided, in order. The first is of the session that was
    /// given the input, and the others are of those that got mail. A chore has none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub readings: Vec<Reading>,
    /// For a model's reply, this is `Conversation::outline` of what it answered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outline: Option<Digest>,
}

/// What the engine was asked to decide on.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Given {
    Input(Input),
    Chore(Chore),
}

/// What one decision read of the world.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reading {
    pub session: SessionId,
    pub now: Timestamp,
    /// The outside values that it consulted, by name.
    pub values: BTreeMap<String, Value>,
}
