//! A call asks a person to choose, or to write something. A permission has events of its own.

use serde::{Deserialize, Serialize};

use crate::{CallId, QuestionId, QuestionOption, Timestamp};

/// What a call wants to know.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Inquiry {
    /// The key names the question within its call, which gets the same answer whenever it asks again.
    pub key: String,
    /// The question itself.
    pub title: String,
    /// What a person should read before they answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<QuestionOption>,
    /// Words of the person's own are an answer too. A question with no options always takes them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub takes_text: bool,
    /// The call can go on without an answer, so the question expires, and a new prompt closes it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_optional: bool,
}

impl Inquiry {
    pub fn accepts_text(&self) -> bool {
        self.takes_text || self.options.is_empty()
    }

    pub fn option(&self, id: &str) -> Option<&QuestionOption> {
        self.options.iter().find(|option| option.id == id)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct QuestionAsked {
    pub question_id: QuestionId,
    pub call_id: CallId,
    #[serde(flatten)]
    pub inquiry: Inquiry,
    /// An optional question is closed at this time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct QuestionAnswered {
    pub question_id: QuestionId,
    pub outcome: QuestionOutcome,
    /// The id of the option that was chosen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub option: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

impl QuestionAnswered {
    pub fn without_answer(question_id: QuestionId, outcome: QuestionOutcome) -> Self {
        Self { question_id, outcome, option: None, text: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum QuestionOutcome {
    Answered,
    /// Nobody could be asked, because the session is a child or its turn does not wait for approvals.
    Unattended,
    Expired,
    /// The person sent a prompt instead.
    Superseded,
    /// The turn was interrupted, or the call ended first.
    #[serde(other)]
    Withdrawn,
}
