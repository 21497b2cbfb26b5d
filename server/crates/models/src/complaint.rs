//! Reads a provider's error, whether it came with a status or inside a stream. Providers share no format for it.

use std::time::Duration;

use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::retry_after;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Complaint {
    pub kind: Kind,
    pub status: Option<u16>,
    /// The provider's own words, which may quote a key.
    pub words: String,
    pub retry_after: Option<Duration>,
    /// What the header `x-should-retry` says. Anthropic's and OpenAI's own clients obey it.
    pub should_retry: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Key,
    Quota,
    Overflow,
    NotFound,
    Policy,
    Image,
    Invalid,
    /// An overload, a rate limit, or a gateway that has lost its server.
    Passing,
    /// Any other error of the server's. Some servers answer so to a request that they cannot read.
    Unexplained,
}

const KEY: &[&str] = &["invalid_api_key", "api_key_invalid", "api key not valid", "authentication_error"];

/// Not the bare word "quota": Gemini uses it of a rate limit that passes in a minute.
const QUOTA: &[&str] = &[
    "insufficient_quota",
    "billing_error",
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
    "cannot truncate prompt",
];

/// OpenAI says this with a 429, of a request that is larger than all that it allows in a minute.
const TOO_LARGE_FOR_THE_RATE: &[&str] = &["tokens must be reduced", "request too large"];

const POLICY: &[&str] = &[
    "policy_violation",
    "bio_policy",
    "cyber_policy",
    "invalid_prompt",
    "content_filter",
    "content filtering",
    "content management policy",
    "content policy",
    "usage policy",
    "prohibited_content",
    "was flagged",
];

const IMAGE: &[&str] = &[
    "invalid_image",
    "image_parse_error",
    "image_too_",
    "image_file_too_large",
    "image_dimensions_too_large",
    "image exceeds",
    "image dimensions exceed",
    "image input is not supported",
];

const BUSY: &[&str] =
    &["busy", "overloaded", "rate_limit", "rate limit", "slow_down", "capacity", "unavailable"];

impl Complaint {
    pub fn from_response(status: u16, headers: &HeaderMap, body: &[u8]) -> Self {
        let body = serde_json::from_slice(body).unwrap_or_else(|_| String::from_utf8_lossy(body).into());
        let should_retry = headers.get("x-should-retry").and_then(|value| value.to_str().ok()?.parse().ok());
        Self { should_retry, ..Self::new(Some(status), retry_after::in_headers(headers), &body) }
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
        let retry_after = retry_after.or_else(|| retry_after::in_details(error));
        let words = words_in(error);
        let said = format!("{words} {} {}", error["code"], error["type"]).to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| said.contains(phrase));
        let kind = match status {
            Some(401) => Kind::Key,
            // OpenRouter's limit on what is being spent at this moment.
            Some(402) if retry_after.is_some() => Kind::Passing,
            Some(402) => Kind::Quota,
            _ if says(QUOTA) => Kind::Quota,
            Some(429) if says(TOO_LARGE_FOR_THE_RATE) => Kind::Overflow,
            Some(429) => Kind::Passing,
            _ if says(POLICY) => Kind::Policy,
            Some(403) => Kind::Key,
            _ if says(IMAGE) => Kind::Image,
            Some(413) => Kind::Overflow,
            _ if says(OVERFLOW) || says(TOO_LARGE_FOR_THE_RATE) => Kind::Overflow,
            _ if says(KEY) => Kind::Key,
            Some(404 | 405 | 410 | 501) => Kind::NotFound,
            // 498 is Groq's, for a lack of capacity.
            Some(408 | 409 | 425 | 498 | 502..) => Kind::Passing,
            Some(..=499) => Kind::Invalid,
            None if says(&["model_not_found", "not_found_error"]) => Kind::NotFound,
            _ if says(BUSY) || retry_after.is_some() => Kind::Passing,
            None if says(&["invalid_request_error"]) => Kind::Invalid,
            _ => Kind::Unexplained,
        };
        let retry_after = retry_after.or_else(|| retry_after::in_words(&said));
        Self { kind, status, words, retry_after, should_retry: None }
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
