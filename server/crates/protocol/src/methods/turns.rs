//! Following and driving a session's turns.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::facts::{Decision, Delivery, OnApproval, Outcome, Reason};
use crate::{Approval, ApprovalId, Question, QuestionId, Sequence, SessionId, SessionState, TurnId};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Attach {
    pub session_id: SessionId,
    pub after_sequence: Option<Sequence>,
    /// The client is also sent `items`.
    pub transcript: Option<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Attached {
    pub session_id: SessionId,
    pub sequence: Sequence,
    pub state: SessionState,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Detach {
    pub session_id: SessionId,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Wait {
    pub session_id: SessionId,
    pub turn_id: Option<TurnId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Waited {
    pub outcome: Outcome,
    pub turn_id: TurnId,
    /// The answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    /// Whether its check passed, if the check decided the outcome.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verified: Option<bool>,
    /// Why it did not succeed, for people.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approvals: Vec<Approval>,
    /// The questions that are open, permissions included.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub questions: Vec<Question>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Prompt {
    pub session_id: SessionId,
    pub text: String,
    pub attachments: Option<Vec<Value>>,
    pub delivery: Option<Delivery>,
    pub model: Option<String>,
    pub on_approval: Option<OnApproval>,
    pub timeout_ms: Option<u64>,
    /// The turn succeeds only once this command has passed.
    pub verify: Option<String>,
    /// A script waits for the turn's end, so `turn.max_wait` is 15 minutes unless the settings say otherwise.
    pub blocking: Option<bool>,
    /// The folder that the person is in, relative to the workspace's root. By default it is the client's own.
    pub folder: Option<String>,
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
            verify: None,
            blocking: None,
            folder: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Accepted {
    pub sequence: Sequence,
    pub turn_id: TurnId,
}

/// Continues a turn that is paused, was interrupted or failed.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Resume {
    pub session_id: SessionId,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Interrupt {
    pub session_id: SessionId,
    /// Ends only this turn. Without it, queued turns end too.
    pub turn_id: Option<TurnId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Approve {
    pub session_id: SessionId,
    pub approval_id: ApprovalId,
    pub decision: Decision,
    /// Passed to the model with a denial.
    pub reason: Option<String>,
}

/// Answers a question of any kind.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct AnswerQuestion {
    pub session_id: SessionId,
    pub question_id: QuestionId,
    /// The id of one of the question's options.
    pub option: Option<String>,
    pub text: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Compact {
    pub session_id: SessionId,
}

/// Keeps a constraint before the model, word for word, whatever is compacted or reverted.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Pin {
    pub session_id: SessionId,
    pub text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Unpin {
    pub session_id: SessionId,
    pub text: String,
}

/// Ends a command that runs in the background.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct StopCommand {
    pub session_id: SessionId,
    pub id: String,
}
