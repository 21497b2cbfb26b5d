//! `recall` lets a model search and re-read its own session.

use serde::Deserialize;
use serde_json::json;
use sidekeep_domain::{Descriptor, Effect, Headline, Offer, ToolOutcome};
use sidekeep_protocol::Sequence;
use sidekeep_protocol::transcript::Topic;

use crate::headline::{Recorded, headline};
use crate::host::{Host, Passage, Speaker};
use crate::tool::{Call, Step, Tool};

const NAME: &str = "recall";
const HITS: usize = 20;
/// A hit is shown with this much text on each side.
const SURROUNDING_BYTES: usize = 150;
const READ_BYTES: usize = 16_000;

pub struct Recall;

#[derive(Deserialize)]
struct Arguments {
    query: Option<String>,
    /// With a query, only earlier events are searched.
    event: Option<Sequence>,
    /// The offset counts bytes.
    offset: Option<usize>,
}

impl Tool for Recall {
    fn descriptor(&self) -> Descriptor {
        let description = "Search this session's earlier messages and tool output, or read one event again, after \
            they have left your context.";
        let parameters = json!({
            "type": "object",
            "properties": {
                "query": { "type": "string", "description": "Text to find" },
                "event": {
                    "type": "integer",
                    "description": "The event to read; with query, search before it",
                },
                "offset": { "type": "integer", "description": "First byte of the event to read" },
            },
            "required": [],
        });
        Descriptor {
            effect: Effect::Reads,
            offer: Offer::Inherited,
            ..Descriptor::new::<Arguments>(NAME, description, parameters)
        }
    }

    fn headline(&self, call: Recorded) -> Headline {
        let subject = match (call.text("/query"), call.arguments["event"].as_u64()) {
            ("", Some(event)) => format!("event {event}"),
            (query, _) => query.to_owned(),
        };
        Headline { body: call.folded_output(), ..headline(Topic::Search, "Recall", subject) }
    }

    fn examine(&self, call: Call) -> Result<Step, String> {
        let Arguments { query, event, offset } = call.arguments()?;
        let answer = match (query.filter(|query| !query.trim().is_empty()), event) {
            (Some(query), before) => search(call.host, &query, before.filter(|event| event.0 > 0))?,
            (None, Some(event)) => reread(call.host, event, offset.unwrap_or(0))?,
            (None, None) => return Err("give a query to search for, or an event to read".to_owned()),
        };
        Ok(Step::Done(ToolOutcome::ok(answer)))
    }
}

fn search(host: &dyn Host, query: &str, before: Option<Sequence>) -> Result<String, String> {
    let mut hits = Vec::new();
    host.search_session(query, before, &mut |passage| {
        // Earlier uses of this tool only repeat other events.
        if !matches!(&passage.speaker, Speaker::Call(tool) | Speaker::Result(tool) if tool == NAME) {
            hits.extend(hit(&passage, query));
        }
        let is_full = hits.len() == HITS;
        if is_full {
            hits.push(format!("[For earlier ones, search again with event={}.]", passage.event));
        }
        !is_full
    })?;
    Ok(if hits.is_empty() { "Nothing earlier holds that text.".to_owned() } else { hits.join("\n") })
}

fn reread(host: &dyn Host, event: Sequence, offset: usize) -> Result<String, String> {
    let Passage { speaker, text, .. } = host
        .read_session(event)?
        .ok_or_else(|| format!("event {event} is no earlier message, call or result"))?;
    let start = text.floor_char_boundary(offset);
    let end = text.floor_char_boundary(start + READ_BYTES);
    let rest =
        if end < text.len() { format!("\n[More: read it again with offset={end}.]") } else { String::new() };
    Ok(format!("Event {event}, {}:\n{}{rest}", name_of(&speaker), &text[start..end]))
}

fn hit(Passage { event, speaker, text }: &Passage, wanted: &str) -> Option<String> {
    // Lower case can change a character's length, so the place is found again in the text itself.
    let found = text.to_lowercase().find(&wanted.to_lowercase())?;
    let mut lowered = 0;
    let (place, _) = text.char_indices().find(|(_, character)| {
        lowered += character.to_lowercase().map(char::len_utf8).sum::<usize>();
        lowered > found
    })?;
    let start = text.floor_char_boundary(place.saturating_sub(SURROUNDING_BYTES));
    let end = text.floor_char_boundary(place + 2 * SURROUNDING_BYTES);
    let snippet = text[start..end].split_whitespace().collect::<Vec<_>>().join(" ");
    Some(format!("Event {event}, {}, offset {start}: {snippet}", name_of(speaker)))
}

fn name_of(speaker: &Speaker) -> String {
    match speaker {
        Speaker::User => "user".to_owned(),
        Speaker::Model => "you".to_owned(),
        Speaker::Call(tool) => format!("your {tool} call"),
        Speaker::Result(tool) => format!("{tool} result"),
        Speaker::Summary => "summary".to_owned(),
    }
}
