//! Numbers, times and states as people read them.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use sidekeep_protocol::facts::Attachment;
use sidekeep_protocol::{Status, Timestamp};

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
