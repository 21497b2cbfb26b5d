//! Names for things, kept apart by type.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

macro_rules! text_ids {
    ($($(#[$doc:meta])* $name:ident),* $(,)?) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[cfg_attr(test, derive(schemars::JsonSchema))]
        pub struct $name(pub String);

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.to_owned())
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    )*};
}

text_ids! {
    SessionId,
    EventId,
    TurnId,
    /// A tool call. The model's own id where it gave a usable one.
    CallId,
    ApprovalId,
    /// A permission has the id of its approval.
    QuestionId,
    SnapshotId,
    /// One attempt at a model's reply.
    ReplyId,
    /// Names content by its hash.
    Digest,
}

impl EventId {
    /// Ids are derived, not drawn, so that a decision needs no randomness and a look-up needs no index.
    pub fn new(session: &SessionId, sequence: Sequence) -> Self {
        Self(format!("{session}-{sequence}"))
    }

    pub fn sequence(&self) -> Option<Sequence> {
        self.0.rsplit_once('-')?.1.parse().ok().map(Sequence)
    }
}

impl TurnId {
    /// A turn is named after the input that asked for it.
    pub fn new(session: &SessionId, input: Sequence) -> Self {
        Self(format!("{session}-t{input}"))
    }

    /// The event that asked for the turn.
    pub fn input(&self) -> Option<Sequence> {
        self.0.rsplit_once("-t")?.1.parse().ok().map(Sequence)
    }

    pub fn is_named_after(&self, input: Sequence) -> bool {
        self.input() == Some(input)
    }
}

/// An event's place in its session, from 1. Zero is before the first event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Sequence(pub u64);

impl Sequence {
    pub fn previous(self) -> Self {
        Self(self.0.saturating_sub(1))
    }

    pub fn next(self) -> Self {
        Self(self.0.saturating_add(1))
    }
}

impl fmt::Display for Sequence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Milliseconds since the Unix epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Timestamp(pub i64);

impl Timestamp {
    pub fn plus(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(duration.as_millis().try_into().unwrap_or(i64::MAX)))
    }

    /// Zero if `earlier` is not earlier: clocks can be set back.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0).try_into().unwrap_or(0))
    }
}
