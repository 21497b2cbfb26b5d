//! The model's tools: their arguments, what a call would do, and what came of it.

use std::sync::LazyLock;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sidekeep_protocol::facts::{Access, FileChange, FileSeen, TodosChanged, ToolStatus};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tool {
    Read,
    Write,
    Edit,
    Shell,
    Background,
    Grep,
    Glob,
    Recall,
    Todo,
    SubsessionSpawn,
    SubsessionSucceed,
    SubsessionCheckpoint,
    SubsessionReport,
}

/// A tool as it is described to a model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON Schema.
    pub parameters: Value,
}

impl Tool {
    pub const ALL: [Self; 13] = [
        Self::Read,
        Self::Write,
        Self::Edit,
        Self::Shell,
        Self::Background,
        Self::Grep,
        Self::Glob,
        Self::Recall,
        Self::Todo,
        Self::SubsessionSpawn,
        Self::SubsessionSucceed,
        Self::SubsessionCheckpoint,
        Self::SubsessionReport,
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|tool| tool.name() == name)
    }

    pub fn name(self) -> &'static str {
        &self.spec().name
    }

    pub fn spec(self) -> &'static ToolSpec {
        static SPECS: LazyLock<[ToolSpec; Tool::ALL.len()]> =
            LazyLock::new(|| serde_json::from_str(include_str!("tools.json")).expect("tools.json is tested"));
        &SPECS[self as usize]
    }

    /// Calls that change no file and start nothing can run side by side, and again after a crash.
    pub fn only_reads(self) -> bool {
        matches!(self, Self::Read | Self::Grep | Self::Glob | Self::Recall | Self::Background)
    }

    /// Whether it is on offer in plan mode.
    pub fn suits_planning(self) -> bool {
        !matches!(self, Self::Write | Self::Edit)
    }

    pub fn starts_children(self) -> bool {
        matches!(self, Self::SubsessionSpawn | Self::SubsessionSucceed)
    }

    /// Every child has these, and no root does.
    pub fn is_for_children(self) -> bool {
        matches!(self, Self::SubsessionCheckpoint | Self::SubsessionReport)
    }

    /// The engine carries these out by itself.
    pub fn acts_on_the_tree(self) -> bool {
        self.starts_children() || self.is_for_children()
    }

    /// The error is for the model, and names the argument.
    pub fn parse(self, params: &Value) -> Result<ToolCall, String> {
        fn arguments<T: DeserializeOwned>(params: &Value) -> Result<T, String> {
            serde_path_to_error::deserialize(params).map_err(|error| error.to_string())
        }
        match self {
            Self::Read => arguments(params).map(ToolCall::Read),
            Self::Write => arguments(params).map(ToolCall::Write),
            Self::Edit => arguments(params).map(ToolCall::Edit),
            Self::Shell => arguments(params).map(ToolCall::Shell),
            Self::Background => arguments(params).map(ToolCall::Background),
            Self::Grep => arguments(params).map(ToolCall::Grep),
            Self::Glob => arguments(params).map(ToolCall::Glob),
            Self::Recall => arguments(params).map(ToolCall::Recall),
            Self::Todo => arguments(params).map(ToolCall::Todo),
            Self::SubsessionSpawn
            | Self::SubsessionSucceed
            | Self::SubsessionCheckpoint
            | Self::SubsessionReport => Ok(ToolCall::Subsession),
        }
    }
}

/// A call whose arguments have the right shape.
#[derive(Clone, Debug, PartialEq)]
pub enum ToolCall {
    Read(Read),
    Write(Write),
    Edit(Edit),
    Shell(Shell),
    Background(Background),
    Grep(Grep),
    Glob(Glob),
    Recall(Recall),
    Todo(TodosChanged),
    /// Its arguments are left to the gates, which refuse in an order of their own.
    Subsession,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Read {
    pub path: String,
    /// The first line, counted from 1.
    pub offset: Option<u64>,
    pub limit: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Write {
    pub path: String,
    pub content: String,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Edit {
    pub path: String,
    pub old: String,
    pub new: String,
    pub all: Option<bool>,
}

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

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Background {
    pub id: String,
    pub stop: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Grep {
    pub pattern: String,
    pub path: Option<String>,
    pub glob: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Glob {
    pub pattern: String,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Recall {
    pub query: Option<String>,
    /// With a query, only earlier events are searched.
    pub event: Option<u64>,
    /// In bytes.
    pub offset: Option<usize>,
}

/// What a call would do, found by looking and without doing it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Intent {
    pub access: Access,
    /// For `write` and `edit`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<FileChange>,
    /// Why it would fail. It may quote the file, so the model hears it only if it may read that file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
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
    /// In base64.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<String>,
    /// The call needed this as it ran, and nobody could be asked for it. The child whose call it is ends blocked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocked_on: Option<Box<Access>>,
}

impl ToolOutcome {
    pub fn ok(output: impl Into<String>) -> Self {
        Self {
            status: ToolStatus::Ok,
            output: output.into(),
            error: None,
            exit_code: None,
            seen: None,
            images: Vec::new(),
            blocked_on: None,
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_schema_describes_its_own_tool_and_requires_what_parsing_requires() {
        for tool in Tool::ALL {
            assert_eq!(tool.name().replace('_', ""), format!("{tool:?}").to_lowercase());
            let required = tool.spec().parameters["required"].as_array().unwrap();
            let names = || required.iter().map(|name| name.as_str().unwrap());
            let params = |skip: &str| {
                names()
                    .filter(|name| *name != skip)
                    .map(|n| (n, if n == "items" { json!([]) } else { json!("x") }))
                    .collect()
            };
            assert!(tool.parse(&params("")).is_ok());
            for name in names().filter(|_| !tool.acts_on_the_tree()) {
                assert!(tool.parse(&params(name)).unwrap_err().contains(name));
            }
        }
    }
}
