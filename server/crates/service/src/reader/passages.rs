//! Lets a call search and re-read what the model has heard and said in its session.
//!
//! What a revert took back is out of its reach, as it is out of the conversation.

use serde_json::Value;
use sidekeep_domain::prompt_text;
use sidekeep_engine::{lineage, result_text};
use sidekeep_journal::{Error, Journal};
use sidekeep_protocol::methods::Events;
use sidekeep_protocol::{Fact, Record, Sequence, SessionId};
use sidekeep_tools::{Passage, Speaker};

use super::Reader;
use crate::past::Stored;

const TYPES: [&str; 4] = ["UserInput", "AgentAction", "ToolResult", "Compacted"];
const PAGE: usize = 20;

struct Memory<'a> {
    journal: &'a Journal,
    session: &'a SessionId,
    /// The spans of events that no revert has taken back, as `lineage` gives them.
    spans: Vec<(Sequence, Sequence)>,
}

impl Reader {
    /// Visits the passages from before the event `call`, or an earlier one `before`, that hold `text`.
    pub fn search_passages(
        &self,
        session: &SessionId,
        call: Sequence,
        text: &str,
        before: Option<Sequence>,
        visit: &mut dyn FnMut(Passage) -> bool,
    ) -> Result<(), String> {
        self.read(|journal| Memory::of(journal, session, call)?.search(text, before.unwrap_or(call), visit))
            .map_err(|refusal| refusal.message)
    }

    /// Reads the passage of an event that came before the event `call`.
    pub fn passage(
        &self,
        session: &SessionId,
        call: Sequence,
        event: Sequence,
    ) -> Result<Option<Passage>, String> {
        self.read(|journal| Memory::of(journal, session, call)?.read(event))
            .map_err(|refusal| refusal.message)
    }
}

impl<'a> Memory<'a> {
    fn of(journal: &'a Journal, session: &'a SessionId, call: Sequence) -> Result<Self, Error> {
        Ok(Self { journal, session, spans: lineage(&Stored(journal, session), call)? })
    }

    fn search(
        &self,
        text: &str,
        before: Sequence,
        visit: &mut dyn FnMut(Passage) -> bool,
    ) -> Result<(), Error> {
        for (after, through) in &self.spans {
            let mut query = Events {
                before_sequence: Some(before.min(through.next())),
                types: Some(TYPES.map(str::to_owned).into()),
                grep: Some(text.to_owned()),
                newest_first: Some(true),
                limit: Some(PAGE),
                ..Events::after(self.session.clone(), *after)
            };
            loop {
                let page = self.journal.events(&query)?;
                for event in &page.events {
                    query.before_sequence = Some(event.sequence);
                    let record = event.to_record()?;
                    if self.was_heard(&record)? && passage(&record).is_some_and(|passage| !visit(passage)) {
                        return Ok(());
                    }
                }
                if !page.has_more {
                    break;
                }
            }
        }
        Ok(())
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

    fn read(&self, event: Sequence) -> Result<Option<Passage>, Error> {
        let record = if self.reaches(event) { self.journal.record(self.session, event)? } else { None };
        match record {
            Some(record) if self.was_heard(&record)? => Ok(passage(&record)),
            _ => Ok(None),
        }
    }
}

fn passage(record: &Record) -> Option<Passage> {
    let (speaker, text) = match &record.fact {
        Fact::UserInput(input) => (Speaker::User, prompt_text(&input.content, &input.attachments)),
        Fact::AgentAction(action) => match action.text() {
            Some(text) => (Speaker::Model, text.to_owned()),
            None => (Speaker::Call(action.action_type.clone()), arguments(&action.params)),
        },
        Fact::ToolResult(result) => (Speaker::Result(result.tool_name.clone()), result_text(result)),
        Fact::Compacted(compacted) => (Speaker::Summary, compacted.summary.as_ref()?.text.clone()),
        _ => return None,
    };
    Some(Passage { event: record.sequence, speaker, text })
}

/// Writes a call's arguments without JSON's escapes, so that text is found as it was written.
fn arguments(params: &Value) -> String {
    let line = |(name, value): (&String, &Value)| match value {
        Value::String(text) => format!("{name}: {text}\n"),
        value => format!("{name}: {value}\n"),
    };
    params.as_object().into_iter().flatten().map(line).collect()
}
