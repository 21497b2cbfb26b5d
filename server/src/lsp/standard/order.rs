//! What a person asks for by a workspace command or a code action: a command's line, and what it is about.

use lsp_types::{CodeActionKind, ExecuteCommandParams, Url};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sidekeep_protocol::facts::{Attachment, Lines};
use sidekeep_protocol::methods::Front;
use sidekeep_protocol::{QuestionId, Refusal, SessionId};

use super::invalid;
use super::marks::Target;

pub const PREFIX: &str = "sidekeep.";

/// The names under which the editor runs the table's commands.
pub fn workspace_commands() -> Vec<String> {
    let rows = sidekeep_commands::built_in(Some(Front::Lsp)).into_iter();
    rows.flat_map(|row| [row.name].into_iter().chain(row.aliases))
        .map(|name| format!("{PREFIX}{name}"))
        .collect()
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
    /// A row of a list. If the row numbers an event, the session is the one that has that event.
    Row {
        session: Option<SessionId>,
    },
    Code {
        uri: Url,
        lines: Lines,
        diagnostics: String,
    },
    /// Something that is being reviewed.
    Change(Target),
}

#[derive(Clone)]
pub struct Order {
    /// The command as a person would type it.
    pub line: String,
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
    pub fn new(line: impl Into<String>) -> Self {
        Self { line: line.into(), subject: None, attachments: Vec::new() }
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
        let name = command.strip_prefix(PREFIX).filter(|name| sidekeep_commands::is_built_in(name));
        let name = name.ok_or_else(|| invalid(format!("there is no command {command:?}")))?;
        let (mut words, mut subject) = (vec![format!("/{name}")], None);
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
        Ok(Self { subject, ..Self::new(words.join(" ")) })
    }
}

impl Action {
    pub fn to_lsp(&self) -> lsp_types::CodeAction {
        let Order { line, subject, .. } = &self.order;
        let line = line.trim_start_matches('/');
        let (name, text) = line.split_once(' ').unwrap_or((line, ""));
        let arguments = Some([json!(text)].into_iter().chain(subject.iter().map(|it| json!(it))).collect());
        let command = Some(lsp_types::Command::new(self.title.clone(), format!("{PREFIX}{name}"), arguments));
        // Editors list fixes first, and during a review these are what is wanted.
        let kind = matches!(subject, Some(Subject::Change(_))).then_some(CodeActionKind::QUICKFIX);
        lsp_types::CodeAction { title: self.title.clone(), kind, command, ..Default::default() }
    }
}
