//! Numbers, times and states as people read them.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use sidekeep_protocol::facts::Attachment;
use sidekeep_protocol::{Status, Timestamp, TokenTotals};

pub fn now() -> Timestamp {
    Timestamp(0).plus(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default())
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few of a list.
pub fn some<'a>(names: impl ExactSizeIterator<Item = &'a String>) -> String {
    const SHOWN: usize = 5;
    let more = names.len().saturating_sub(SHOWN);
    let first = names.take(SHOWN).map(String::as_str).collect::<Vec<_>>().join(", ");
    if more == 0 { first } else { format!("{first} and {more} more") }
}

pub fn attachment(attachment: &Attachment) -> String {
    let lines = attachment
        .lines
        .map(|lines| format!("({} {lines})", if lines.start == lines.end { "line" } else { "lines" }));
    let parts = [Some(attachment.kind.name().replace('_', " ")), Some(attachment.title()), lines];
    parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
}

/// What a revert takes back.
pub fn reverted(conversation: bool, files: usize) -> String {
    match (conversation, files) {
        (true, 0) => "the conversation".to_owned(),
        (true, files) => format!("the conversation and {}", count(files, "file")),
        (false, files) => count(files, "file"),
    }
}

pub fn tokens(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        1000..999_950 => format!("{:.1}k", number as f64 / 1e3),
        _ => format!("{:.1}M", number as f64 / 1e6),
    }
}

/// Cache hits only where there were some, and the cost only where it is known.
pub fn usage(totals: TokenTotals) -> String {
    let cached = match totals.cached_tokens {
        0 => String::new(),
        cached => format!(" ({} cached)", tokens(cached)),
    };
    let cost = totals.cost.map(|cost| format!(" · {}", dollars(cost))).unwrap_or_default();
    format!("{} tokens in{cached}, {} out{cost}", tokens(totals.input_tokens), tokens(totals.output_tokens))
}

/// A turn with a cheap model costs less than a cent, and is not free.
pub fn dollars(cost: f64) -> String {
    match cost {
        ..=0.0 | 0.1.. => format!("${cost:.2}"),
        ..0.0001 => "under $0.0001".to_owned(),
        _ => format!("${cost:.4}"),
    }
}

pub fn elapsed(duration: Duration) -> String {
    match duration.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m {}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {}m", seconds / 3600, seconds / 60 % 60),
    }
}

pub fn age(then: Timestamp) -> String {
    match now().since(then).as_secs() / 60 {
        0 => "just now".to_owned(),
        minutes @ ..60 => format!("{minutes}m ago"),
        minutes @ ..1440 => format!("{}h ago", minutes / 60),
        minutes => format!("{}d ago", minutes / 1440),
    }
}

pub fn status(status: Status) -> &'static str {
    match status {
        Status::Idle => "idle",
        Status::Running => "running",
        Status::Waiting => "waiting",
        Status::Interrupted => "interrupted",
    }
}
