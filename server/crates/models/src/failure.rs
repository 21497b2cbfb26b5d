//! The ways an attempt fails: what kind of failure each is, and what the user is told.

use std::time::Duration;

use reqwest::Url;
use serde_json::Value;
use sidekeep_domain::{Endpoint, FailureKind, ModelFailure};
use sidekeep_protocol::ErrorCode;

use crate::complaint::{Complaint, Kind};
use crate::{address, limits};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Failure {
    BadUrl(String),
    BadKey,
    /// The key command gave no key, and the text says what it did instead.
    NoKey(String),
    Tls(String),
    /// There was no connection, or it broke before any answer.
    Unreachable(String),
    Redirected(Option<Box<Url>>),
    /// A web page, or something else that no model sends.
    NotAModel {
        status: u16,
        what: &'static str,
        retry_after: Option<Duration>,
    },
    Complaint(Complaint),
    /// The connection or the stream broke before the reply was whole.
    Broken(String),
    NeverBegan,
    Stalled,
    /// The list of models did not come in time.
    NoList,
    /// The text says which limit the reply passed.
    TooLarge(String),
}

impl Failure {
    pub fn too_many_bytes(what: &str, limit: usize) -> Self {
        Self::TooLarge(format!("{what} of more than {} MiB", limit >> 20))
    }

    /// An error that came after a status of 200.
    pub fn reported(body: &Value) -> Self {
        Self::Complaint(Complaint::from_body(body))
    }

    /// The failure as others may know it, with no key in it.
    pub fn report(&self, endpoint: &Endpoint) -> Box<ModelFailure> {
        Box::new(ModelFailure {
            kind: self.kind(),
            error_code: self.code(),
            message: self.describe(endpoint),
            advice: self.advice(endpoint),
            retry_after: self.retry_after(),
            usage: None,
            bytes_written: 0,
        })
    }

    fn kind(&self) -> FailureKind {
        match self {
            Self::Broken(_) | Self::Stalled | Self::NotAModel { status: 429 | 500.., .. } => {
                FailureKind::Passing
            }
            // A network that wants a login first breaks TLS until it has one.
            Self::Unreachable(_) | Self::Tls(_) | Self::NeverBegan => FailureKind::Unreachable,
            Self::Complaint(Complaint { kind, should_retry, .. }) => match (kind, should_retry) {
                (Kind::Key | Kind::Quota | Kind::Policy, _) => FailureKind::Final,
                (Kind::Overflow, _) => FailureKind::TooLong,
                (Kind::Image, _) | (Kind::Invalid | Kind::Unexplained, Some(false)) => {
                    FailureKind::RefusedForGood
                }
                (Kind::Unexplained, _) => FailureKind::Unexplained,
                (Kind::Passing, None) | (_, Some(true)) => FailureKind::Passing,
                (Kind::Invalid, None) => FailureKind::Refused,
                (Kind::Passing | Kind::NotFound, _) => FailureKind::Final,
            },
            _ => FailureKind::Final,
        }
    }

    fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::Complaint(Complaint { retry_after, .. }) | Self::NotAModel { retry_after, .. } => {
                *retry_after
            }
            _ => None,
        }
    }

    pub fn code(&self) -> ErrorCode {
        match self {
            Self::BadUrl(_) => ErrorCode::ConfigInvalid,
            Self::BadKey | Self::NoKey(_) => ErrorCode::ModelAuth,
            Self::Tls(_) | Self::Unreachable(_) => ErrorCode::ModelUnreachable,
            Self::NotAModel { status: 429 | 500.., .. } => ErrorCode::ModelUnavailable,
            Self::NotAModel { status: 401, .. } => ErrorCode::ModelAuth,
            Self::Redirected(_) | Self::NotAModel { .. } => ErrorCode::ModelRejected,
            Self::Broken(_) | Self::NeverBegan | Self::Stalled | Self::NoList => ErrorCode::ModelUnavailable,
            Self::TooLarge(_) => ErrorCode::LimitExceeded,
            Self::Complaint(complaint) => match complaint.kind {
                Kind::Key => ErrorCode::ModelAuth,
                Kind::Overflow => ErrorCode::ContextOverflow,
                Kind::Quota | Kind::NotFound | Kind::Policy | Kind::Image | Kind::Invalid => {
                    ErrorCode::ModelRejected
                }
                Kind::Passing | Kind::Unexplained => ErrorCode::ModelUnavailable,
            },
        }
    }

    /// What happened, as one line that is safe to journal, log and show.
    fn describe(&self, endpoint: &Endpoint) -> String {
        let at = address::url(endpoint).map(|url| address::shown(&url)).unwrap_or_default();
        let quote = |words: &str| quote(words, endpoint);
        let provider = &endpoint.provider;
        let what = match self {
            Self::BadUrl(cause) => format!("has an address that cannot be used: {cause}"),
            Self::BadKey => {
                "has a key that cannot go in an HTTP header: it is blank, or holds a line break, \
                 a control character or a character outside ASCII"
                    .to_owned()
            }
            Self::NoKey(what) => format!("has no key: its command {what}"),
            Self::Tls(cause) => format!("has no trusted TLS connection at {at}: {}", quote(cause)),
            Self::Unreachable(cause) => format!("cannot be reached at {at}: {}", quote(cause)),
            Self::Redirected(to) => {
                let to = to.as_deref().map_or("another address".to_owned(), |to| quote(&address::shown(to)));
                format!("redirects {at} to {to}, and redirects are not followed")
            }
            Self::NotAModel { status, what, .. } => {
                format!("answered at {at} with {what} (HTTP {status}), not with a model's reply")
            }
            Self::Complaint(Complaint { kind, status, words, .. }) => {
                let what = match kind {
                    Kind::Key => "refused access",
                    Kind::Quota => "reports no credit or quota left",
                    Kind::Overflow => "reports that the conversation no longer fits the model's context",
                    Kind::NotFound => &format!("has no such model or API at {at}"),
                    Kind::Policy => "refused the request under its policy",
                    Kind::Image => "refused an image",
                    Kind::Invalid => "rejected the request",
                    Kind::Passing | Kind::Unexplained => "reported an error",
                };
                let status = status.map(|status| format!(" (HTTP {status})")).unwrap_or_default();
                let words = quote(words);
                format!("{what}{status}{}{words}", if words.is_empty() { "" } else { ": " })
            }
            Self::Broken(cause) => format!("did not finish its reply: {}", quote(cause)),
            Self::NeverBegan => format!("did not begin its reply within {:?}", provider.first_token_timeout),
            Self::Stalled => format!("added nothing to its reply for {:?}", provider.idle_timeout),
            Self::NoList => format!("did not list its models within {:?}", limits::LISTING),
            Self::TooLarge(what) => format!("sent {what}, which is past the limit"),
        };
        format!("provider {:?} {what}", endpoint.name)
    }

    /// Says what a person can do about the failure.
    fn advice(&self, endpoint: &Endpoint) -> String {
        let setting = |key: &str| format!("providers.{}.{key}", endpoint.name);
        let (base_url, key_env) = (setting("base_url"), setting("api_key_env"));
        let key = match (&endpoint.provider.api_key_env, &endpoint.key) {
            _ if endpoint.provider.api_key_command.is_some() => {
                format!(
                    "Store a new key with `sidekeep setup model`, or run the command in {} yourself and check what it prints",
                    setting("api_key_command")
                )
            }
            (Some(variable), Some(_)) => {
                format!("Check the key in {variable}, the variable that {key_env} names")
            }
            (Some(variable), None) => {
                format!("No key was sent: set {variable}, the variable that {key_env} names")
            }
            (None, _) => format!("Set {key_env} to the variable that holds its key"),
        };
        let again = "Try again later, or choose another model".to_owned();
        match self {
            Self::BadKey | Self::NoKey(_) => key,
            Self::NotAModel { status: 401 | 403, .. } => format!("Check {base_url} and {key_env}"),
            Self::BadUrl(_) | Self::Redirected(_) | Self::NotAModel { .. } => format!("Check {base_url}"),
            Self::Tls(_) => format!("Check {base_url} and the system's certificates, or set SSL_CERT_FILE"),
            Self::Unreachable(_) | Self::NoList => {
                format!("Check that the server runs, and check {base_url}")
            }
            Self::Broken(_) => again,
            Self::NeverBegan => {
                format!("If the model is only slow, raise {}", setting("first_token_timeout"))
            }
            Self::Stalled => format!("If the model is only slow, raise {}", setting("idle_timeout")),
            Self::TooLarge(_) => "Ask for less at a time".to_owned(),
            Self::Complaint(complaint) => match complaint.kind {
                Kind::Key => key,
                Kind::Quota => "Add credit to the account, or set model to another provider's".to_owned(),
                Kind::Overflow => "Start a new session, or use a model with a larger context".to_owned(),
                Kind::NotFound => format!("Check the name in model, and {base_url} (most end in /v1)"),
                Kind::Invalid => {
                    format!("Check the name in model, and its parameters in {}", setting("models"))
                }
                Kind::Policy => "Take back the prompt that led to it, or choose another model".to_owned(),
                Kind::Image => "Take back the prompt that led to the image".to_owned(),
                Kind::Passing | Kind::Unexplained => again,
            },
        }
    }
}

/// Secrets are hidden first, so that the cut cannot leave half of one.
fn quote(words: &str, endpoint: &Endpoint) -> String {
    let words = address::hide_secrets(words, endpoint);
    let words = words.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let line = words.collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(limits::QUOTE) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line.trim_end_matches('.').to_owned(),
    }
}
