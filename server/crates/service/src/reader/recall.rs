//! The `recall` tool: a model searches and re-reads its own session.
//!
//! What a revert took back is out of its reach, as it is out of the conversation.

use serde_json::Value;
use sidekeep_domain::{Recall, Tool, ToolOutcome, prompt_text};
use sidekeep_engine::{lineage, result_text};
use sidekeep_journal::{Error, Journal};
use sidekeep_protocol::methods::Events;
use sidekeep_protocol::{Fact, Record, Sequence, SessionId};

use super::Reader;
use crate::past::Stored;

const TYPES: [&str; 4] = ["UserInput", "AgentAction", "ToolResult", "Compacted"];
const HITS: usize = 20;
/// On each side of a hit.
const SURROUNDING_BYTES: usize = 150;
const READ_BYTES: usize = 16_000;

struct Memory<'a> {
    journal: &'a Journal,
    session: &'a SessionId,
    /// As `lineage` gives them.
    spans: Vec<(Sequence, Sequence)>,
}

impl Reader {
    /// `call` is the call's own event.
    pub fn recall(&self, session: &SessionId, call: Sequence, recall: &Recall) -> ToolOutcome {
        let outcome = self.read(|journal| {
            let memory = Memory { journal, session, spans: lineage(&Stored(journal, session), call)? };
            let query = recall.query.as_deref().filter(|query| !query.trim().is_empty());
            match (query, recall.event.map(Sequence)) {
                (Some(query), before) => memory.search(query, before.filter(|e| e.0 > 0).unwrap_or(call)),
                (None, Some(event)) => memory.reread(event, recall.offset.unwrap_or(0)),
                (None, None) => Ok(ToolOutcome::error("give a query to search for, or an event to read")),
            }
        });
        outcome.unwrap_or_else(|refusal| ToolOutcome::error(refusal.message))
    }
}

impl Memory<'_> {
    fn search(&self, text: &str, before: Sequence) -> Result<ToolOutcome, Error> {
        let mut hits = Vec::new();
        for (after, through) in &self.spans {
            let mut query = Events {
                before_sequence: Some(before.min(through.next())),
                types: Some(TYPES.map(str::to_owned).into()),
                grep: Some(text.to_owned()),
                newest_first: Some(true),
                limit: Some(HITS),
                ..Events::after(self.session.clone(), *after)
            };
            loop {
                let page = self.journal.events(&query)?;
                for event in &page.events {
                    query.before_sequence = Some(event.sequence);
                    let record = event.to_record()?;
                    if !is_echo(&record) && self.was_heard(&record)? {
                        hits.extend(hit(&record, text));
                    }
                    if hits.len() == HITS {
                        hits.push(format!("[For earlier ones, search again with event={}.]", event.sequence));
                        return Ok(ToolOutcome::ok(hits.join("\n")));
                    }
                }
                if !page.has_more {
                    break;
                }
            }
        }
        Ok(ToolOutcome::ok(if hits.is_empty() {
            "Nothing earlier holds that text.".into()
        } else {
            hits.join("\n")
        }))
    }

    fn reaches(&self, event: Sequence) -> bool {
        self.spans.iter().any(|(after, through)| *after < event && event <= *through)
    }

    /// A prompt that waits in the queue, or was dropped from it, is not the model's to act on.
    fn was_heard(&self, record: &Record) -> Result<bool, Error> {
        if !matches!(&record.fact, Fact::UserInput(input) if input.delivery.is_some()) {
            return Ok(true);
        }
        let types = Some(vec!["InputDelivered".to_owned()]);
        let later =
            self.journal.events(&Events { types, ..Events::after(self.session.clone(), record.sequence) })?;
        Ok(later
            .events
            .iter()
            .any(|event| event.source_event_id.as_ref() == Some(&record.id) && self.reaches(event.sequence)))
    }

    fn reread(&self, event: Sequence, offset: usize) -> Result<ToolOutcome, Error> {
        let record = if self.reaches(event) { self.journal.record(self.session, event)? } else { None };
        let was_heard = record.as_ref().map_or(Ok(false), |record| self.was_heard(record))?;
        let Some((speaker, text)) = record.as_ref().filter(|_| was_heard).and_then(words) else {
            return Ok(ToolOutcome::error(format!("event {event} is no earlier message, call or result")));
        };
        let start = text.floor_char_boundary(offset);
        let end = text.floor_char_boundary(start + READ_BYTES);
        let rest = if end < text.len() {
            format!("\n[More: read it again with offset={end}.]")
        } else {
            String::new()
        };
        Ok(ToolOutcome::ok(format!("Event {event}, {speaker}:\n{}{rest}", &text[start..end])))
    }
}

/// Earlier uses of `recall` only repeat other events.
fn is_echo(record: &Record) -> bool {
    match &record.fact {
        Fact::AgentAction(action) => action.action_type == Tool::Recall.name(),
        Fact::ToolResult(result) => result.tool_name == Tool::Recall.name(),
        _ => false,
    }
}

/// Who said what.
fn words(record: &Record) -> Option<(String, String)> {
    match &record.fact {
        Fact::UserInput(input) => Some(("user".to_owned(), prompt_text(&input.content, &input.attachments))),
        Fact::AgentAction(action) => Some(match action.text() {
            Some(text) => ("you".to_owned(), text.to_owned()),
            None => (format!("your {} call", action.action_type), arguments(&action.params)),
        }),
        Fact::ToolResult(result) => Some((format!("{} result", result.tool_name), result_text(result))),
        Fact::Compacted(compacted) => Some(("summary".to_owned(), compacted.summary.as_ref()?.text.clone())),
        _ => None,
    }
}

/// Without JSON's escapes, so that text is found as it was written.
fn arguments(params: &Value) -> String {
    let line = |(name, value): (&String, &Value)| match value {
        Value::String(text) => format!("{name}: {text}\n"),
        value => format!("{name}: {value}\n"),
    };
    params.as_object().into_iter().flatten().map(line).collect()
}

fn hit(record: &Record, wanted: &str) -> Option<String> {
    let (speaker, text) = words(record)?;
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
    Some(format!("Event {}, {speaker}, offset {start}: {snippet}", record.sequence))
}
