//! What the service says unasked.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::methods::Inbox;
use crate::transcript::Item;
use crate::{Assist, ErrorCode, Event, EventId, ReplyId, Sequence, SessionId, SessionState};

pub trait Notification: Serialize + DeserializeOwned {
    const NAME: &'static str;
}

macro_rules! notifications {
    ($($name:literal: $params:ident;)*) => {
        $(impl Notification for $params {
            const NAME: &'static str = concat!("sidekeep/", $name);
        })*

        pub const ALL: &[&str] = &[$($params::NAME),*];

        #[cfg(test)]
        pub(crate) fn describe(catalog: &mut crate::schema::Catalog) {
            $(catalog.notification::<$params>($name);)*
        }
    };
}

notifications! {
    "event": Event;
    "items": Items;
    "delta": Delta;
    "output": LiveOutput;
    "inbox": Inbox;
    "reviewChanged": ReviewChanged;
    "assist": Assist;
    "treeChanged": TreeChanged;
    "notice": Notice;
    "stopping": Stopping;
}

/// The items that some events added or changed, for a client that attached with `transcript`. It comes just
/// before those events.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Items {
    pub session_id: SessionId,
    /// The items are as they stood at this event.
    pub sequence: Sequence,
    /// Each one replaces the item with its id. They are in the order of their positions.
    pub items: Vec<Item>,
    /// A revert has changed which earlier items are `reverted`, so a client that can redraw them reads them again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub earlier_changed: bool,
    /// The state at `sequence`, without a draft, once the client has caught up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<Box<SessionState>>,
}

/// A piece of the reply that is arriving.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Delta {
    pub session_id: SessionId,
    pub reply_id: ReplyId,
    /// The UTF-8 bytes of this reply and kind that came before `text`.
    pub offset: usize,
    pub kind: DeltaKind,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum DeltaKind {
    Text,
    Reasoning,
}

/// The last lines of a command that is running. They take the place of those that came before.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct LiveOutput {
    pub session_id: SessionId,
    /// The id of the command's item.
    pub step_id: EventId,
    pub text: String,
    /// How much the command has printed so far.
    pub total_bytes: u64,
}

/// `review` may have a new answer for this root and its subsessions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ReviewChanged {
    pub session_id: SessionId,
}

/// A passing trouble that is not an event: a retry, an ignored setting, a journal that cannot be written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Notice {
    pub session_id: SessionId,
    pub code: ErrorCode,
    pub message: String,
}

/// `tree` has a new answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct TreeChanged {
    /// The session that the client is attached to.
    pub session_id: SessionId,
}

/// The service was stopped on purpose.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Stopping {}
