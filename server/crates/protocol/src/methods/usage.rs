//! Where the tokens and the money went.

use serde::{Deserialize, Serialize};

use crate::{Sequence, SessionId, Timestamp, TokenTotals};

/// Asks about the whole workspace, or about one session with its subsessions.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct GetUsage {
    pub session_id: Option<SessionId>,
    /// Only requests from this time on are counted.
    pub since: Option<Timestamp>,
    /// The IANA name of the zone whose days are meant. The default is the system's.
    pub time_zone: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct UsageReport {
    pub total: UsageRow,
    /// Each list has its rows in the order of their first requests.
    pub days: Vec<UsageRow>,
    pub sessions: Vec<UsageRow>,
    /// The turns are listed only for one session.
    pub turns: Vec<UsageRow>,
    pub models: Vec<UsageRow>,
    /// The keys are `replies`, `subsessions`, `summaries`, `cut replies` and `assist`.
    pub purposes: Vec<UsageRow>,
    /// What fills one session's window now, the largest part first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub window: Vec<WindowPart>,
    /// The requests of one session that the provider's cache should have served, and did not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cache_misses: Vec<CacheMiss>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct UsageRow {
    /// A date such as `2026-01-31`, an id, or a name.
    pub key: String,
    /// A session's title, or the start of a turn's prompt.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub label: String,
    pub requests: u64,
    /// The requests whose cost is not known, and so is not in `usage`.
    pub unpriced_requests: u64,
    pub usage: TokenTotals,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct WindowPart {
    pub label: String,
    /// The size is our estimate.
    pub tokens: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct CacheMiss {
    pub session_id: SessionId,
    /// The reply to the request.
    pub sequence: Sequence,
    pub time: Timestamp,
    pub cause: MissCause,
    /// The tokens that had been sent before, and were read again.
    pub tokens: u64,
    /// What they cost, in US dollars, beyond the price of reading them from the cache.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

/// Of several causes, the one that comes first here is named.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum MissCause {
    Model,
    Tools,
    /// The system prompt, the project's instructions, the pins or plan mode changed.
    Instructions,
    Compaction,
    Revert,
    /// The effort or another parameter changed.
    Parameters,
    /// More time passed than providers keep a prompt for.
    Idle,
    /// Nothing changed on our side.
    #[serde(other)]
    Provider,
}
