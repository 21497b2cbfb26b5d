//! How a command ends.

use std::io;
use std::process::ExitCode;

use sidekeep_protocol::{ErrorCode, Refusal};

use crate::cli::output;
use crate::show::{Line, style};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    /// The arguments or the settings are wrong.
    Usage = 2,
    NeedsApproval = 3,
    /// The turn succeeded, but left a subsession that waits for a person.
    Blocked = 4,
    Interrupted = 130,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

#[derive(Debug)]
pub struct Failure {
    pub exit: Exit,
    pub message: String,
}

impl Failure {
    pub fn failed(message: impl Into<String>) -> Self {
        Self { exit: Exit::Failed, message: message.into() }
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self { exit: Exit::Usage, message: message.into() }
    }

    pub fn interrupted(message: impl Into<String>) -> Self {
        Self { exit: Exit::Interrupted, message: message.into() }
    }

    pub fn report(self) -> Exit {
        let label = match self.exit {
            Exit::Failed | Exit::Usage => Line::of(style::BAD.bold(), "error: "),
            Exit::Done | Exit::NeedsApproval | Exit::Blocked | Exit::Interrupted => Line::default(),
        };
        output::remark(label, &self.message);
        self.exit
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        use ErrorCode::*;
        match refusal.code {
            InvalidParams | LimitExceeded | FrameTooLarge | SessionNotFound | ConfigInvalid | NoModel
            | KeyMissing | NodeNotFound | BriefInvalid => Self::usage(refusal.message),
            _ => Self::failed(refusal.message),
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::failed(error.to_string())
    }
}
