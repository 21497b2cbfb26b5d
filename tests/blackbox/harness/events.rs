//! Ways to look at a list of events.

use serde_json::Value;

/// An event's type; but for a `SessionEvent` its state, such as `turn_ended`.
pub fn kind(event: &Value) -> &str {
    let event_type = event["event_type"].as_str().unwrap_or_default();
    event["payload"]["state"].as_str().filter(|_| event_type == "SessionEvent").unwrap_or(event_type)
}

pub fn kinds(events: &[Value]) -> Vec<&str> {
    events.iter().map(kind).collect()
}

/// The payloads of the events of one [`kind`].
pub fn payloads<'a>(events: &'a [Value], wanted: &str) -> Vec<&'a Value> {
    events.iter().filter(|event| kind(event) == wanted).map(|event| &event["payload"]).collect()
}

/// The event of one [`kind`], of which there must be exactly one.
#[track_caller]
pub fn only<'a>(events: &'a [Value], wanted: &str) -> &'a Value {
    let found: Vec<_> = events.iter().filter(|event| kind(event) == wanted).collect();
    assert_eq!(found.len(), 1, "expected one {wanted} in {:?}", kinds(events));
    found[0]
}

pub fn sequences(events: &[Value]) -> Vec<u64> {
    events.iter().map(|event| event["sequence"].as_u64().unwrap()).collect()
}
