//! What a person is asked. A client draws any question, and answers it, without knowing what it is about.

use serde::{Deserialize, Serialize};

use crate::facts::Caution;
use crate::transcript::{Block, Tone};
use crate::{QuestionId, Timestamp};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Question {
    pub question_id: QuestionId,
    pub kind: QuestionKind,
    /// The question itself, with its question mark.
    pub title: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cautions: Vec<Caution>,
    /// All that an answer would agree to. A client shows it whole, with nothing cut or hidden.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub body: Vec<Block>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<QuestionOption>,
    /// The question takes words of the person's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<TextAnswer>,
    /// If nobody has answered by then, the agent goes on without an answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum QuestionKind {
    /// The ids of its options are `once`, `always` and `deny`.
    Permission,
    Text,
    /// A kind from a later release is drawn as this one.
    #[serde(other)]
    Choice,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct QuestionOption {
    pub id: String,
    pub label: String,
    /// What choosing it does, where the label does not say all. A client shows it before the choice is made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    pub tone: Tone,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct TextAnswer {
    /// What to write, such as "Say what to do instead".
    pub label: String,
    /// The option that the words go with, as a reason goes with `deny`. Without one they answer by themselves.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub option: Option<String>,
}
