//! Reading a session as people do.

use serde::{Deserialize, Serialize};

use crate::transcript::{Item, RevertPoint};
use crate::{Sequence, SessionId};

/// Asks for the last items of a session, or for those before a page that the client has.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Transcript {
    pub session_id: SessionId,
    /// The `position` of the first item of the page after this one.
    pub before_position: Option<Sequence>,
    /// The items are given as they stood at this event. The default is the last event.
    pub at_sequence: Option<Sequence>,
    pub limit: Option<usize>,
}

impl Transcript {
    pub fn latest(session_id: SessionId) -> Self {
        Self { session_id, before_position: None, at_sequence: None, limit: None }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct TranscriptPage {
    /// The items are in the order of their positions.
    pub items: Vec<Item>,
    /// There are earlier items.
    pub has_more: bool,
    /// The items are as they stood at this event.
    pub sequence: Sequence,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct RevertPoints {
    pub session_id: SessionId,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct RevertPointList {
    /// The latest point comes first.
    pub points: Vec<RevertPoint>,
}
