//! Times in the reader's own zone.

use jiff::Zoned;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use sidekeep_protocol::Timestamp;

use super::words;

pub fn day(time: Timestamp) -> String {
    local(time).strftime("%a %Y-%m-%d").to_string()
}

pub fn time_of_day(time: Timestamp) -> String {
    local(time).strftime("%H:%M:%S").to_string()
}

/// Reads a duration before now, a time today, or a date with or without a time and an offset.
pub fn parse(text: &str) -> Result<Timestamp, String> {
    if let Ok(duration) = humantime::parse_duration(text) {
        let ago = duration.as_millis().try_into().unwrap_or(i64::MAX);
        return Ok(Timestamp(words::now().0.saturating_sub(ago)));
    }
    let here = |time: DateTime| Some(time.to_zoned(TimeZone::system()).ok()?.timestamp());
    let time = (text.parse::<jiff::Timestamp>().ok())
        .or_else(|| here(text.parse().ok()?))
        // A bare "10" would be ten o'clock.
        .or_else(|| here(Zoned::now().date().to_datetime(text.parse().ok().filter(|_| text.contains(':'))?)));
    time.map(|time| Timestamp(time.as_millisecond())).ok_or_else(|| {
        "give a duration such as 10m, a time such as 09:30, or a date such as 2026-03-01".into()
    })
}

fn local(time: Timestamp) -> Zoned {
    jiff::Timestamp::from_millisecond(time.0).unwrap_or_default().to_zoned(TimeZone::system())
}
