//! Why a replay ends early.

use sidekeep_protocol::{Sequence, SessionId};

use crate::Difference;

/// The file cannot be replayed. The caller adds its name.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Unsound(#[from] sidekeep_export::Error),
    #[error(
        "event {sequence} of session {session} has no recorded input. The first release recorded none, so a \
         session that it began can be imported, but not replayed"
    )]
    NoInput { session: SessionId, sequence: Sequence },
    #[error(
        "the recorded input of event {sequence} of session {session} cannot be read ({cause:.300}); replay it \
         with the release that recorded it"
    )]
    UnreadableInput { session: SessionId, sequence: Sequence, cause: String },
}

pub(crate) enum Stop {
    Differs(Box<Difference>),
    Fails(Error),
}

impl From<Box<Difference>> for Stop {
    fn from(difference: Box<Difference>) -> Self {
        Self::Differs(difference)
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Fails(error)
    }
}
