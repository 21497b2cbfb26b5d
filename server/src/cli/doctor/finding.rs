//! What one check found, and how it is shown.

use serde::Serialize;

use crate::show::{Line, Screen, style};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    System,
    Config,
    Trust,
    Rules,
    Found,
    Skipped,
    Key,
    Model,
    Sandbox,
    Undo,
    Mcp,
    Journal,
    Editors,
    Logout,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Ok,
    Warning,
    /// No turn can succeed until it is mended.
    Error,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    check: Check,
    pub status: Health,
    message: String,
    /// This is absent where the message holds the remedy.
    #[serde(skip_serializing_if = "Option::is_none")]
    remedy: Option<String>,
}

impl Check {
    pub fn ok(self, message: impl Into<String>) -> Finding {
        self.found(Health::Ok, message)
    }

    pub fn warning(self, message: impl Into<String>) -> Finding {
        self.found(Health::Warning, message)
    }

    pub fn error(self, message: impl Into<String>) -> Finding {
        self.found(Health::Error, message)
    }

    fn found(self, status: Health, message: impl Into<String>) -> Finding {
        Finding { check: self, status, message: message.into(), remedy: None }
    }
}

impl Finding {
    pub fn remedy(self, remedy: impl Into<String>) -> Self {
        Self { remedy: Some(remedy.into()), ..self }
    }

    pub fn print(&self, screen: &mut Screen) {
        let mark = match self.status {
            Health::Ok => Line::of(style::GOOD, "✓ "),
            Health::Warning => Line::of(style::WARNING.bold(), "! "),
            Health::Error => Line::of(style::BAD.bold(), "✗ "),
        };
        let mut lead = mark.and(style::BOLD, format!("{:9}", sidekeep_view::gist::name(self.check)));
        let indent = Line::of(style::PLAIN, " ".repeat(lead.width()));
        for line in self.message.lines() {
            screen.print_beside(&lead, &indent, &Line::of(style::PLAIN, line));
            lead = indent.clone();
        }
        if let Some(remedy) = &self.remedy {
            screen.print_beside(&indent, &indent, &Line::of(style::ACCENT, "→ ").and(style::PLAIN, remedy));
        }
    }
}
