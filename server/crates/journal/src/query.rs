//! Answering `events`: a bounded page of the events that pass every filter.

use std::ops::ControlFlow;

use serde_json::Value;
use serde_json::value::RawValue;
use sidekeep_protocol::limits;
use sidekeep_protocol::methods::{EventPage, Events};

use crate::place::Stream;
use crate::row::Stored;
use crate::scan::{Kind, Order, Scan};
use crate::{Journal, Result, spans};

impl Journal {
    pub fn events(&self, query: &Events) -> Result<EventPage> {
        self.with_stream(&query.session_id, |stream| page(stream, query))
    }
}

fn page(stream: Stream, query: &Events) -> Result<EventPage> {
    let through = query.before_sequence.map_or(stream.last, |before| before.previous());
    let places = stream.between(query.after_sequence.unwrap_or_default(), through);
    let times = query.since.map_or(i64::MIN, |since| since.0)..query.until.map_or(i64::MAX, |until| until.0);
    let is_timed = query.since.is_some() || query.until.is_some();
    let mut parts = if is_timed { spans::narrow(&stream, places, &times)? } else { vec![places] };
    let order = if query.newest_first == Some(true) { Order::NewestFirst } else { Order::OldestFirst };
    if order == Order::NewestFirst {
        parts.reverse();
    }
    let kinds: Option<Vec<_>> =
        query.types.as_ref().map(|all| all.iter().map(|name| Kind::Type(name)).collect());
    let needle = query.grep.as_deref().map(Needle::new);
    let limit = query.limit.unwrap_or(limits::PAGE_EVENTS).min(limits::PAGE_EVENTS);

    let mut page = EventPage { events: Vec::new(), has_more: false, gists: Vec::new() };
    let mut bytes = 0;
    let mut take = |Stored { event, .. }| {
        let is_in_time = !is_timed || times.contains(&event.timestamp.0);
        if !is_in_time || needle.as_ref().is_some_and(|needle| !needle.is_in(&event.payload)) {
            return Ok(ControlFlow::Continue(()));
        }
        if page.events.len() >= limit || bytes >= limits::PAGE_BYTES {
            page.has_more = true;
            return Ok(ControlFlow::Break(()));
        }
        bytes += event.payload.get().len();
        page.events.push(event);
        Ok(ControlFlow::Continue(()))
    };
    let mut scan = Scan::new(stream, order);
    for part in parts {
        let flow = match &kinds {
            Some(kinds) => scan.of_kinds(kinds, part, &mut take)?,
            None => scan.all(part, &mut take)?,
        };
        if flow.is_break() {
            break;
        }
    }
    Ok(page)
}

/// Text to find in a payload's values. Upper case is compared, since lower case depends on a letter's
/// place in its word (σ and ς).
struct Needle(String);

impl Needle {
    fn new(text: &str) -> Self {
        Self(text.to_uppercase())
    }

    fn is_in(&self, payload: &RawValue) -> bool {
        match serde_json::from_str(payload.get()) {
            Ok(value) => self.is_in_value(&value),
            // The payload is too deep to parse. A match in a key is a smaller fault than a miss.
            Err(_) => self.is_in_text(payload.get()),
        }
    }

    fn is_in_value(&self, value: &Value) -> bool {
        match value {
            Value::Null => false,
            Value::String(text) => self.is_in_text(text),
            Value::Bool(_) | Value::Number(_) => self.is_in_text(&value.to_string()),
            Value::Array(items) => items.iter().any(|item| self.is_in_value(item)),
            Value::Object(fields) => fields.values().any(|field| self.is_in_value(field)),
        }
    }

    fn is_in_text(&self, text: &str) -> bool {
        text.to_uppercase().contains(&self.0)
    }
}
