//! Session Assist: a recap of recent work, and the next message that a person might send. Internal.
//!
//! [`read`] finds the recent turns, [`choose_model`] says whom to ask, [`ask`] words the question and
//! [`Question::interpret`] reads the reply. A [`Schedule`] says when to do all that.
//!
//! No I/O and no tokio. The time is passed in.

mod ask;
mod choice;
mod language;
mod recent;
mod reply;
mod schedule;
#[cfg(test)]
mod tests;

use std::fmt;

use sidekeep_domain::AssistSettings;

pub use ask::{Question, ask};
pub use choice::{Candidates, choose_model};
pub use recent::{Exchange, Heard, Latest, Recent, Said, last_answer, read};
pub use reply::Advice;
pub use schedule::{Job, Schedule, Step};

/// The fields that are switched on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wanted {
    pub recap: bool,
    pub suggestion: bool,
}

impl Wanted {
    pub const BOTH: Self = Self { recap: true, suggestion: true };

    pub fn any(self) -> bool {
        self.recap || self.suggestion
    }

    /// The switches are for what comes unasked, so a person who asks gets a recap even if both are off.
    pub fn when_asked(self) -> Self {
        Self { recap: self.recap || !self.suggestion, ..self }
    }
}

impl From<&AssistSettings> for Wanted {
    fn from(settings: &AssistSettings) -> Self {
        Self { recap: settings.recap, suggestion: settings.suggestion }
    }
}

/// Why there is nothing to write. It holds no words of the conversation, so it may be logged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Skip {
    SwitchedOff,
    Subsession,
    Archived,
    Busy,
    NoAnswer,
    RequestNotFound,
    NoProgress,
    NoRoom,
    CutShort,
    Unusable,
    Overtaken,
    TimedOut,
}

impl fmt::Display for Skip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::SwitchedOff => "assist.recap and assist.suggestion are both off",
            Self::Subsession => "a subsession has its report instead",
            Self::Archived => "the session is archived",
            Self::Busy => "a turn is under way",
            Self::NoAnswer => "the session does not end in a complete answer",
            Self::RequestNotFound => "the request for the last answer is too far back",
            Self::NoProgress => "the session's history could not be read backwards",
            Self::NoRoom => "the model's context window is too small",
            Self::CutShort => "the model's reply was cut short",
            Self::Unusable => "the model's reply held nothing that could be used",
            Self::Overtaken => "the session moved on meanwhile",
            Self::TimedOut => "the model did not reply within two minutes",
        })
    }
}
