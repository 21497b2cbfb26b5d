//! What a call of a tool would do, and what came of it.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sidekeep_protocol::facts::{Access, Changes, FileChange, FileSeen, ToolStatus};

/// A tool as it is described to a model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON Schema.
    pub parameters: Value,
    /// A Lark grammar for the tool's one argument, `input`. A model that can is asked for that as plain text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grammar: Option<String>,
}

/// A command, as a model asks for it.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Shell {
    pub command: String,
    pub timeout_seconds: Option<f64>,
    pub background: Option<bool>,
    pub network: Option<bool>,
    pub unsandboxed: Option<bool>,
}

impl Shell {
    pub fn runs_in_background(&self) -> bool {
        self.background == Some(true)
    }
}

/// What a call would do, found by looking and without doing it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Intent {
    pub access: Access,
    /// The change to a file, for a call that makes one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<FileChange>,
    /// Why it would fail. It may quote the file, so the model hears it only if it may read that file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    /// The call's other files. It starts only if all are allowed, and none has a problem.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub others: Vec<Intent>,
    /// The rules that `always` would save, where only a look at the files can tell.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<String>,
}

impl Intent {
    pub fn of(access: Access) -> Self {
        Self { access, change: None, problem: None, others: Vec::new(), rules: Vec::new() }
    }

    /// Gives this intent, and then the others.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.others)
    }

    pub fn change_each_part(&mut self, mut change: impl FnMut(&mut Self)) {
        change(self);
        self.others.iter_mut().for_each(change);
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolOutcome {
    pub status: ToolStatus,
    pub output: String,
    /// Why the status is not `Ok`, and what the model can do about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seen: Option<FileSeen>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also_seen: Vec<FileSeen>,
    /// Each image is in base64.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<String>,
    /// The call needed this as it ran, and nobody could be asked for it. The child whose call it is ends blocked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocked_on: Option<Box<Access>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<Box<Changes>>,
    /// What the person should know of what the call did.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

impl ToolOutcome {
    pub fn ok(output: impl Into<String>) -> Self {
        Self {
            status: ToolStatus::Ok,
            output: output.into(),
            error: None,
            exit_code: None,
            seen: None,
            also_seen: Vec::new(),
            images: Vec::new(),
            blocked_on: None,
            changes: None,
            warnings: Vec::new(),
        }
    }

    pub fn error(error: impl Into<String>) -> Self {
        Self::not_ok(ToolStatus::Error, error)
    }

    /// For a `shell` call: whether its command was left running in the background.
    pub fn runs_on(&self) -> bool {
        self.status == ToolStatus::Ok && self.exit_code.is_none()
    }

    pub fn not_ok(status: ToolStatus, error: impl Into<String>) -> Self {
        Self { status, error: Some(error.into()), ..Self::ok("") }
    }
}
