//! The life of a session and its turns.

use serde::{Deserialize, Serialize};

use super::{Effort, Mode, NodeStatus, Repair, WindowSource};
use crate::{ErrorCode, Sequence, SessionId, Timestamp};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum SessionEvent {
    Created {
        #[serde(skip_serializing_if = "Option::is_none")]
        title: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        model: Option<String>,
    },
    Attached {
        client: String,
    },
    Detached {
        client: String,
    },
    TurnStarted {
        #[serde(skip_serializing_if = "Option::is_none")]
        branch: Option<String>,
    },
    /// The turn goes on under another branch: it switched by itself, or a person agreed.
    BranchChanged {
        #[serde(skip_serializing_if = "Option::is_none")]
        branch: Option<String>,
    },
    /// The turn is ending, and waits only for a started call's result.
    Interrupting {
        reason: Reason,
    },
    /// The service was stopped on purpose. The turn goes on at the next start.
    Suspended,
    /// The turn stays open, but goes on only when a person says so.
    Paused {
        reason: Reason,
        message: String,
    },
    Resumed {
        reason: Reason,
    },
    /// The turn has nothing to do until a child reports.
    Awaiting,
    /// A request failed in a way that may pass, so the turn waits and then asks again.
    Delayed {
        model: String,
        error_code: ErrorCode,
        message: String,
        /// The number of the wait since the model last answered, from 1.
        attempt: u32,
        retry_at: Timestamp,
        /// The server failed without saying why, so the request may be to blame.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_unexplained: bool,
    },
    /// In a root: one of its subsessions has begun to wait for its model.
    NodeDelayed {
        node_id: SessionId,
        model: String,
        message: String,
        retry_at: Timestamp,
    },
    /// The wait is over.
    Retrying,
    /// A request was refused, and is sent again at once: with the repairs in `trial`, or else as it first was.
    Refused {
        message: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        trial: Vec<Repair>,
    },
    /// An abridged request was accepted. If the whole one is refused once more, it is too long.
    SizeSuspected,
    /// A request with these repairs was accepted, so they hold until the model changes or is chosen again.
    Repaired {
        model: String,
        /// What the provider had said.
        message: String,
        repairs: Vec<Repair>,
    },
    /// For the open turn's next request, and for later turns.
    ModelChosen {
        model: String,
    },
    /// The model's window is smaller than was assumed, or small enough that a person may want to raise it.
    WindowLearned {
        model: String,
        tokens: u64,
        source: WindowSource,
    },
    /// Without one, the session follows the settings.
    EffortChosen {
        #[serde(skip_serializing_if = "Option::is_none")]
        effort: Option<Effort>,
    },
    /// Without a command, turns are no longer checked.
    VerifyChosen {
        #[serde(skip_serializing_if = "Option::is_none")]
        command: Option<String>,
    },
    ModeChosen {
        mode: Mode,
    },
    /// A command runs on after its call's result: until it ends, or the session is archived or closed.
    BackgroundStarted {
        id: String,
        command: String,
    },
    /// What such a command has changed since its last batch. After a crash, a batch can come twice.
    BackgroundChanged {
        id: String,
        batch: u32,
        /// The changes were made before this event, though they are told after it.
        #[serde(skip_serializing_if = "Option::is_none")]
        before: Option<Sequence>,
        changes: Box<super::Changes>,
    },
    BackgroundEnded {
        id: String,
        /// How it ended.
        message: String,
    },
    /// The command or the `fetch` with this id may connect to the host. This comes before its first connection.
    HostAllowed {
        id: String,
        host: super::Host,
    },
    HostRefused {
        id: String,
        host: super::Host,
        message: String,
        /// Only a person could have allowed it, so the child whose command it is ends blocked.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_blocked: bool,
    },
    /// A child has given no sign of life for `subsessions.retire_timeout`.
    Silent,
    /// A child needs an approval. It gets one more step, for its checkpoint, and then closes as blocked.
    Blocking {
        blocker: String,
        /// The grant that would have let it go on.
        #[serde(skip_serializing_if = "Option::is_none")]
        needs: Option<String>,
    },
    /// A child takes no more input, for good.
    Closed {
        status: NodeStatus,
    },
    /// The turn is over, and waits only for the list of files that its commands changed.
    Closing(Ending),
    TurnEnded(Ending),
    Renamed {
        title: String,
    },
    Archived,
    Unarchived,
    /// The events before this one are copies.
    Forked {
        from: SessionId,
        at: Sequence,
        /// The fork's own title, which tells it from its original.
        #[serde(skip_serializing_if = "Option::is_none")]
        title: Option<String>,
    },
    /// The events before this one came from a file, so what they allowed is allowed no longer.
    Imported,
    /// A state from a later release.
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Ending {
    pub outcome: Outcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

impl Ending {
    pub const SUCCESS: Self = Self { outcome: Outcome::Succeeded, reason: None, message: None };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Succeeded,
    Failed,
    Interrupted,
    /// Only in the answer to `wait`: the turn needs an approval.
    Waiting,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    User,
    Timeout,
    BranchChanged,
    /// See the `SystemError` that caused this event.
    Error,
    /// After a stop.
    Restart,
    Crash,
    RepeatedCrashes,
    LongAbsence,
    /// The settings or the environment give no model to call.
    NoModel,
    /// The session was forked or exported in the middle of the turn.
    Copied,
    /// The turn succeeded, and its check passed.
    Verified,
    /// The turn failed, since its check did not pass.
    Unverified,
    /// A subsession closed without being done. Its final report says why.
    Tree,
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SystemError {
    pub error_code: ErrorCode,
    pub message: String,
}
