//! Finds the wait that a provider asks for: in a header, in a field of its error, or in its words.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use serde_json::Value;

const LEAD_INS: [&str; 3] = ["try again in ", "retry after ", "retry in "];

pub(crate) fn in_headers(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    let milliseconds = header("retry-after-ms").and_then(seconds).map(|duration| duration / 1000);
    milliseconds.or_else(|| {
        let value = header("retry-after")?;
        seconds(value)
            .or_else(|| httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok())
    })
}

/// Gemini gives the wait in a field of its error.
pub(crate) fn in_details(error: &Value) -> Option<Duration> {
    let mut details = error["details"].as_array()?.iter();
    details.find_map(|detail| seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?))
}

/// An error inside a stream has no headers. It says "try again in 1m26.4s", or "retry after 20 seconds".
pub(crate) fn in_words(lowercase: &str) -> Option<Duration> {
    let mut rest = LEAD_INS.into_iter().find_map(|lead_in| Some(lowercase.split_once(lead_in)?.1))?;
    let mut total = None;
    while let Some((part, after)) = number_and_unit(rest) {
        total = Some(part.saturating_add(total.unwrap_or_default()));
        rest = after;
    }
    total
}

fn number_and_unit(text: &str) -> Option<(Duration, &str)> {
    let (number, rest) = split_while(text, |c| c.is_ascii_digit() || c == '.');
    let (unit, rest) = split_while(rest, |c| c.is_ascii_alphabetic());
    let number = seconds(number).filter(|_| !number.starts_with('.'))?;
    let part = match unit {
        "ms" | "millisecond" | "milliseconds" => number / 1000,
        "s" | "sec" | "second" | "seconds" => number,
        "m" | "min" | "minute" | "minutes" => number.saturating_mul(60),
        "h" | "hour" | "hours" => number.saturating_mul(3600),
        _ => return None,
    };
    Some((part, rest))
}

/// Skips spaces, and then splits at the first character that is not `wanted`.
fn split_while(text: &str, wanted: impl Fn(char) -> bool) -> (&str, &str) {
    let text = text.trim_start();
    text.split_at(text.find(|c| !wanted(c)).unwrap_or(text.len()))
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.trim().parse().ok()?).ok()
}
