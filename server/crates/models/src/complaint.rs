//! Reads a provider's error, whether it came with a status or inside a stream. Providers share no format for it.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use serde_json::Value;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Complaint {
    pub kind: Kind,
    pub status: Option<u16>,
    /// The provider's own words, which may quote a key.
    pub words: String,
    pub retry_after: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Key,
    Quota,
    Overflow,
    NotFound,
    Invalid,
    /// Overload, a rate limit, or a fault of the provider's own.
    Passing,
}

const KEY: &[&str] = &["invalid_api_key", "api_key_invalid", "api key not valid", "authentication_error"];

/// Not the bare word "quota": Gemini uses it of a rate limit that passes in a minute.
const QUOTA: &[&str] = &[
    "insufficient_quota",
    "billing_hard_limit",
    "billing_not_active",
    "exceeded_current_quota",
    "insufficient balance",
    "insufficient credits",
    "credit balance is too low",
    "specified api usage limits",
];

const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "context length exceeded",
    "context_window_exceeded",
    "exceed context limit",
    "request_too_large",
    "exceed_context_size",
    "context size has been exceeded",
    "exceeds the available context",
    "exceeds the context",
    "greater than the context length",
    "context window exceeds",
    "maximum context length",
    "maximum prompt length",
    "maximum model length",
    "exceeds the maximum number of tokens",
    "exceeded model token limit",
    "prompt is too long",
    "input is too long",
    "reduce the length of the messages",
];

impl Complaint {
    pub fn from_response(status: u16, headers: &HeaderMap, body: &[u8]) -> Self {
        let body = serde_json::from_slice(body).unwrap_or_else(|_| String::from_utf8_lossy(body).into());
        Self::new(Some(status), retry_after(headers), &body)
    }

    /// An error that came after a status of 200.
    pub fn from_body(body: &Value) -> Self {
        Self::new(None, None, body)
    }

    fn new(status: Option<u16>, retry_after: Option<Duration>, body: &Value) -> Self {
        // Gemini wraps its error in a list.
        let body = body.get(0).unwrap_or(body);
        let error = body.get("error").filter(|error| error.is_object()).unwrap_or(body);
        let status = status.or_else(|| status_in(error));
        let retry_after = retry_after.or_else(|| retry_delay_in(error));
        let words = words_in(error);
        let said = format!("{words} {} {}", error["code"], error["type"]).to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| said.contains(phrase));
        let kind = match status {
            Some(401) => Kind::Key,
            // OpenRouter's limit on what is being spent at this moment.
            Some(402) if retry_after.is_some() => Kind::Passing,
            Some(402) => Kind::Quota,
            _ if says(QUOTA) => Kind::Quota,
            Some(403) => Kind::Key,
            Some(429) => Kind::Passing,
            Some(413) => Kind::Overflow,
            _ if says(OVERFLOW) => Kind::Overflow,
            _ if says(KEY) => Kind::Key,
            Some(404 | 405 | 410 | 501) => Kind::NotFound,
            Some(408 | 409 | 425 | 500..) => Kind::Passing,
            Some(_) => Kind::Invalid,
            None if says(&["model_not_found", "not_found_error"]) => Kind::NotFound,
            None if says(&["invalid_request_error", "invalid_prompt", "invalid_image"]) => Kind::Invalid,
            None => Kind::Passing,
        };
        Self { kind, status, words, retry_after }
    }
}

fn status_in(error: &Value) -> Option<u16> {
    let number = |value: &Value| value.as_u64().or_else(|| value.as_str()?.parse().ok());
    let numbers = ["code", "status", "status_code"].into_iter().filter_map(|name| number(&error[name]));
    numbers.filter_map(|number| u16::try_from(number).ok()).find(|status| (400..600).contains(status))
}

fn words_in(error: &Value) -> String {
    let places = [&error["message"], &error["error"], &error["detail"], error];
    let words = places.into_iter().find_map(Value::as_str).map_or_else(|| error.to_string(), str::to_owned);
    // OpenRouter's message is only "Provider returned error".
    match error["metadata"]["raw"].as_str() {
        Some(upstream) => format!("{words}: {upstream}"),
        None => words,
    }
}

pub(crate) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    let milliseconds = header("retry-after-ms").and_then(seconds).map(|duration| duration / 1000);
    milliseconds.or_else(|| {
        let value = header("retry-after")?;
        seconds(value)
            .or_else(|| httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok())
    })
}

/// Gemini says it in the body.
fn retry_delay_in(error: &Value) -> Option<Duration> {
    let mut details = error["details"].as_array()?.iter();
    details.find_map(|detail| seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?))
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.trim().parse().ok()?).ok()
}
