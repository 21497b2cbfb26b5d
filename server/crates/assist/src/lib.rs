//! Session Assist: a recap of recent work, and the next message that a person might send. Internal.
//!
//! [`read`] finds the recent turns, [`choose_model`] says whom to ask, [`ask`] words the question and
//! [`Question::interpret`] reads the reply. When to do all that is the caller's business.
//!
//! No I/O, no clock and no tokio.

mod ask;
mod choice;
mod language;
mod recent;
mod reply;
#[cfg(test)]
mod tests;

use std::fmt;

pub use ask::{Question, ask};
pub use choice::{Candidates, choose_model};
pub use recent::{Exchange, Latest, Recent, Said, read};
pub use reply::Advice;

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
}

/// Why there is nothing to write. It holds no words of the conversation, so it may be logged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Skip {
    SwitchedOff,
    NoAnswer,
    RequestNotFound,
    NoProgress,
    NoRoom,
    CutShort,
    Unusable,
}

impl fmt::Display for Skip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::SwitchedOff => "assist.recap and assist.suggestion are both off",
            Self::NoAnswer => "the last turn did not end in a complete answer",
            Self::RequestNotFound => "the request for the last answer is too far back",
            Self::NoProgress => "the session's history could not be read backwards",
            Self::NoRoom => "the model's context window is too small",
            Self::CutShort => "the model's reply was cut short",
            Self::Unusable => "the model's reply held nothing that could be used",
        })
    }
}
