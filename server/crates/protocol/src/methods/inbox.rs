//! What needs a person in the whole workspace.

use serde::{Deserialize, Serialize};

use crate::transcript::{Action, Tone};
use crate::{Sequence, SessionId, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct GetInbox {}

/// From now on the client is sent `inbox` and `reviewChanged`, whether or not a service runs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Watch {}

/// Says that the person has had the session before their eyes, as it stands now.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct MarkSeen {
    pub session_id: SessionId,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Inbox {
    pub project: Project,
    /// A session has at most one, and the most urgent comes first.
    pub entries: Vec<InboxEntry>,
    /// How many entries need the person.
    pub count: usize,
    /// How many sessions are at work.
    pub running: usize,
    /// A few words for a status line, such as "2 need you · 1 running". It is empty if there are no entries.
    pub summary: String,
    /// The session to go to: the first that needs the person, or else the first that runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<SessionId>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Project {
    pub name: String,
    pub path: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct InboxEntry {
    /// It is always a root.
    pub session_id: SessionId,
    pub kind: InboxKind,
    pub needs_you: bool,
    pub title: String,
    /// The kind in words, such as "Needs an answer".
    pub label: String,
    /// One line, such as the question or the reason for a stop.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recap: Option<String>,
    pub tone: Tone,
    pub time: Timestamp,
    /// They are not counted while the session is at work.
    pub unreviewed_files: usize,
    /// It changes when the entry is news again.
    pub sequence: Sequence,
    /// The first one opens the session.
    pub actions: Vec<Action>,
}

/// From the most urgent to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum InboxKind {
    Question,
    Blocked,
    Stopped,
    Finished,
    Running,
    /// The session has been seen, and has changes that are neither kept nor rejected.
    Review,
}
