//! Finding text in all of a workspace's sessions.

use serde::{Deserialize, Serialize};

use crate::{Sequence, SessionId, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Search {
    /// Each word must occur, in any case. The last may be only the start of one.
    pub text: String,
    pub limit: Option<usize>,
    /// The `cursor` of the page before.
    pub cursor: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct SearchPage {
    /// The newest comes first.
    pub hits: Vec<SearchHit>,
    /// It is there if more hits may follow.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct SearchHit {
    pub session_id: SessionId,
    pub title: String,
    /// The text is in the last item at or before this position.
    pub position: Sequence,
    pub time: Timestamp,
    /// Whose text it is, such as "You" or "Output".
    pub label: String,
    /// One line around the match.
    pub snippet: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub archived: bool,
}
