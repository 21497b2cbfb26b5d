//! Requests. Each type is a method's params, and names the method and its result.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::facts::{Decision, Delivery, OnApproval, Outcome, Reason};
use crate::{
    Approval, ApprovalId, Event, Sequence, SessionId, SessionState, SessionSummary, Timestamp, TurnId,
};

pub trait Method: Serialize + DeserializeOwned {
    const NAME: &'static str;
    type Result: Serialize + DeserializeOwned;
}

/// What a method needs of the service.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Can be answered from the journal alone, so it never starts a stopped service.
    Reads,
    /// Follows live work.
    Follows,
    /// Changes something, and takes a `requestId`.
    Changes,
}

macro_rules! methods {
    ($($name:literal: $params:ident => $result:ty, $kind:ident;)*) => {
        $(impl Method for $params {
            const NAME: &'static str = concat!("sidekeep/", $name);
            type Result = $result;
        })*

        /// Every public method.
        pub const ALL: &[(&str, Kind)] = &[$(($params::NAME, Kind::$kind)),*];
    };
}

methods! {
    "hello": Hello => Greeting, Reads;
    "createSession": CreateSession => Created, Changes;
    "sessions": Sessions => SessionList, Reads;
    "state": State => StateAt, Reads;
    "events": Events => EventPage, Reads;
    "attach": Attach => Attached, Follows;
    "detach": Detach => (), Reads;
    "wait": Wait => Waited, Follows;
    "prompt": Prompt => Accepted, Changes;
    "resume": Resume => Accepted, Changes;
    "interrupt": Interrupt => (), Changes;
    "approve": Approve => (), Changes;
}

/// `None` for a name that is not a public method.
pub fn kind(name: &str) -> Option<Kind> {
    ALL.iter().find(|(known, _)| *known == name).map(|(_, kind)| *kind)
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hello {}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Greeting {
    pub version: String,
    pub protocol_version: u32,
    pub capabilities: Capabilities,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Capabilities {
    pub methods: Vec<String>,
    pub event_types: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CreateSession {
    pub title: Option<String>,
    pub model: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Created {
    pub session_id: SessionId,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sessions {}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SessionList {
    /// The most recently updated comes first.
    pub sessions: Vec<SessionSummary>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct State {
    pub session_id: SessionId,
    pub at_sequence: Option<Sequence>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StateAt {
    pub sequence: Sequence,
    pub state: SessionState,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Events {
    pub session_id: SessionId,
    pub after_sequence: Option<Sequence>,
    pub types: Option<Vec<String>>,
    pub since: Option<Timestamp>,
    pub limit: Option<usize>,
}

impl Events {
    pub fn after(session_id: SessionId, sequence: Sequence) -> Self {
        Self { session_id, after_sequence: Some(sequence), types: None, since: None, limit: None }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EventPage {
    pub events: Vec<Event>,
    pub has_more: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attach {
    pub session_id: SessionId,
    pub after_sequence: Option<Sequence>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attached {
    pub session_id: SessionId,
    pub sequence: Sequence,
    pub state: SessionState,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Detach {
    pub session_id: SessionId,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Wait {
    pub session_id: SessionId,
    pub turn_id: Option<TurnId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Waited {
    pub outcome: Outcome,
    pub turn_id: TurnId,
    /// The answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    /// Why it did not succeed, for people.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approvals: Vec<Approval>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Prompt {
    pub session_id: SessionId,
    pub text: String,
    pub attachments: Option<Vec<Value>>,
    pub delivery: Option<Delivery>,
    pub model: Option<String>,
    pub on_approval: Option<OnApproval>,
    pub timeout_ms: Option<u64>,
}

impl Prompt {
    pub fn new(session_id: SessionId, text: String) -> Self {
        Self {
            session_id,
            text,
            attachments: None,
            delivery: None,
            model: None,
            on_approval: None,
            timeout_ms: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Accepted {
    pub sequence: Sequence,
    pub turn_id: TurnId,
}

/// Continues a turn that is paused, was interrupted or failed.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Resume {
    pub session_id: SessionId,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Interrupt {
    pub session_id: SessionId,
    /// Ends only this turn. Without it, queued turns end too.
    pub turn_id: Option<TurnId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Approve {
    pub session_id: SessionId,
    pub approval_id: ApprovalId,
    pub decision: Decision,
    /// Passed to the model with a denial.
    pub reason: Option<String>,
}
