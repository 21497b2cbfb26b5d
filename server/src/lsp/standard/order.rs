//! What a person asks for: by a workspace command, by a code action, or by `/name` in the prompt.

use lsp_types::{ExecuteCommandParams, Url};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sidekeep_protocol::facts::{Attachment, Lines};
use sidekeep_protocol::{QuestionId, Refusal, SessionId};

use super::invalid;

const PREFIX: &str = "sidekeep.";

macro_rules! verbs {
    ($($verb:ident $name:literal,)*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum Verb { $($verb),* }

        impl Verb {
            pub const ALL: &[Self] = &[$(Self::$verb),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$verb => $name),* }
            }
        }
    };
}

verbs! {
    Prompt "prompt",
    Send "send",
    Queue "queue",
    Image "image",
    Unattach "unattach",
    Interrupt "interrupt",
    Resume "resume",
    Stop "stop",
    Allow "allow",
    Always "always",
    Deny "deny",
    Answer "answer",
    Accept "accept",
    Dismiss "dismiss",
    Transcript "transcript",
    Diff "diff",
    New "new",
    Sessions "sessions",
    Switch "switch",
    Folder "folder",
    Model "model",
    Effort "effort",
    Plan "plan",
    Commands "commands",
    Compact "compact",
    History "history",
    Checkpoint "checkpoint",
    Fork "fork",
    Revert "revert",
    Undo "undo",
    Events "events",
    Tree "tree",
    Handover "handover",
    Succeed "succeed",
}

impl Verb {
    pub fn command(self) -> String {
        format!("{PREFIX}{}", self.name())
    }

    pub fn takes_text(self) -> bool {
        use Verb::*;
        ![
            Unattach, Interrupt, Resume, Allow, Always, Accept, Dismiss, New, Sessions, Plan, Commands,
            Compact, History, Tree,
        ]
        .contains(&self)
    }

    fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|verb| verb.name() == name)
    }
}

/// What a code action was offered for.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Subject {
    /// An answer names its question, so that it cannot answer a later one.
    Option {
        question: QuestionId,
        option: String,
    },
    /// The session whose events a list numbers.
    Session(SessionId),
    /// Every rule that the successor gets.
    Grant(Vec<String>),
    Code {
        uri: Url,
        lines: Lines,
        diagnostics: String,
    },
}

#[derive(Clone)]
pub struct Order {
    pub verb: Verb,
    pub text: String,
    pub subject: Option<Subject>,
    pub attachments: Vec<Attachment>,
}

/// An entry of the editor's menu of code actions.
#[derive(Clone)]
pub struct Action {
    pub title: String,
    order: Order,
}

impl Order {
    pub fn new(verb: Verb, text: impl ToString) -> Self {
        Self { verb, text: text.to_string(), subject: None, attachments: Vec::new() }
    }

    pub fn about(self, subject: Subject) -> Self {
        Self { subject: Some(subject), ..self }
    }

    pub fn titled(self, title: impl Into<String>) -> Action {
        Action { title: title.into(), order: self }
    }

    pub fn from_editor(
        ExecuteCommandParams { command, arguments, .. }: ExecuteCommandParams,
    ) -> Result<Self, Refusal> {
        let verb = command.strip_prefix(PREFIX).and_then(Verb::named);
        let verb = verb.ok_or_else(|| invalid(format!("there is no command {command:?}")))?;
        let (mut words, mut subject) = (Vec::new(), None);
        for argument in arguments {
            match argument {
                Value::String(text) => words.push(text),
                Value::Number(number) => words.push(number.to_string()),
                other => {
                    let misfit = |_| invalid(format!("{command} takes text, in double quotes"));
                    subject = Some(serde_json::from_value(other).map_err(misfit)?);
                }
            }
        }
        Ok(Self { subject, ..Self::new(verb, words.join(" ").trim()) })
    }

    /// `None` for a prompt, which may be a slash command of the user's own.
    pub fn from_prompt(text: &str) -> Option<Self> {
        let text = text.trim().strip_prefix('/')?;
        let (name, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        Some(Self::new(Verb::named(name)?, rest.trim()))
    }
}

impl Action {
    pub fn to_lsp(&self) -> lsp_types::CodeAction {
        let Order { verb, text, subject, .. } = &self.order;
        let arguments = Some([json!(text)].into_iter().chain(subject.iter().map(|it| json!(it))).collect());
        let command = Some(lsp_types::Command::new(self.title.clone(), verb.command(), arguments));
        lsp_types::CodeAction { title: self.title.clone(), command, ..Default::default() }
    }
}
