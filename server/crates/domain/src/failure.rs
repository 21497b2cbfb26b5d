//! Why a request got no reply.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use sidekeep_protocol::ErrorCode;
use sidekeep_protocol::facts::{SystemError, Usage};

/// One attempt that failed. Whoever asked decides whether another follows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelFailure {
    pub kind: FailureKind,
    pub error_code: ErrorCode,
    /// What happened, in one line that holds no key.
    pub message: String,
    /// What a person can do about it. It may be empty.
    pub advice: String,
    /// The wait that the provider asked for.
    pub retry_after: Option<Duration>,
    /// What the provider had counted before the reply broke.
    pub usage: Option<Usage>,
    /// The size of the text and the calls that had come by then.
    pub bytes_written: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    /// A rate limit, an overload or a broken stream. The request is not to blame.
    Passing,
    /// Nothing answered, which is an outage if the address is right.
    Unreachable,
    /// The server failed without saying why. That may pass, or the request may be to blame.
    Unexplained,
    /// The request was refused for a cause that we do not know.
    Refused,
    /// The cause is unknown here too, but it is certain that the same request would be refused again.
    RefusedForGood,
    /// The conversation does not fit the model's window.
    TooLong,
    /// Only a person can mend it: the key, the credit, the address, or what the provider's policy forbids.
    Final,
}

impl ModelFailure {
    /// The error for a turn that gives up. `why` follows what happened, unless it is empty.
    pub fn to_error(&self, why: &str) -> SystemError {
        let sentences =
            [self.message.as_str(), why, &self.advice].into_iter().filter(|sentence| !sentence.is_empty());
        SystemError { error_code: self.error_code, message: sentences.collect::<Vec<_>>().join(". ") }
    }
}

impl From<SystemError> for ModelFailure {
    fn from(SystemError { error_code, message }: SystemError) -> Self {
        let kind =
            if error_code == ErrorCode::ContextOverflow { FailureKind::TooLong } else { FailureKind::Final };
        Self {
            kind,
            error_code,
            message,
            advice: String::new(),
            retry_after: None,
            usage: None,
            bytes_written: 0,
        }
    }
}
