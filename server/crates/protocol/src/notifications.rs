//! What the service says unasked.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Assist, ErrorCode, Event, ReplyId, SessionId};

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
    "delta": Delta;
    "assist": Assist;
    "treeChanged": TreeChanged;
    "notice": Notice;
    "stopping": Stopping;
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
