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
    /// The ids of its options are `once`, `always` and `deny`, and for a change of a file also `edits`.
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

impl Question {
    /// Whether its options are shown and named by number. A number would be ambiguous beside a label that is one,
    /// and too easy a way to give a permission.
    pub fn is_numbered(&self) -> bool {
        self.kind != QuestionKind::Permission && !self.options.iter().any(|option| is_number(&option.label))
    }

    /// Finds the option that a person means by its label, its number or its id.
    pub fn option_named(&self, name: &str) -> Option<&QuestionOption> {
        let labelled = self.options.iter().find(|option| option.label.to_lowercase() == name.to_lowercase());
        labelled.or_else(|| match name.parse::<usize>() {
            Ok(number) => self.options.get(number.checked_sub(1)?).filter(|_| self.is_numbered()),
            Err(_) => self.options.iter().find(|option| option.id == name),
        })
    }

    /// How it takes words that name no option. A permission takes words only as the reason of a denial, which
    /// "yes please" does not mean.
    pub fn words_alone(&self) -> Option<&TextAnswer> {
        self.text.as_ref().filter(|_| self.kind != QuestionKind::Permission)
    }
}

fn is_number(text: &str) -> bool {
    text.trim().parse::<usize>().is_ok()
}
