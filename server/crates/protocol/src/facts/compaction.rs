//! Making room in the model's window.

use serde::{Deserialize, Serialize};

use super::{FileSeen, Usage};
use crate::Sequence;

/// A person asks for a compaction. It is a turn of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct CompactionRequested {}

/// Says all that the conversation holds from here on, so nothing earlier need be read to rebuild it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Compacted {
    pub cause: CompactionCause,
    /// The earlier events that the conversation is still made of, as inclusive ranges in order.
    pub kept: Vec<(Sequence, Sequence)>,
    /// The kept results whose output is left out, in order.
    pub trimmed: Vec<Sequence>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<Summary>,
    /// The versions of files that the model last saw, the oldest first.
    pub seen: Vec<FileSeen>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum CompactionCause {
    /// The provider's count of tokens neared the window.
    Usage,
    /// Our own estimate did.
    Estimate,
    /// The provider refused a request as too long.
    Overflow,
    Request,
}

/// Stands in for what was dropped.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Summary {
    /// Empty if the model gave none.
    pub text: String,
    /// It takes the place of the message that entered the conversation here.
    pub through: Sequence,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
}
