//! What a replay compares: everything in an event but the sentences that the engine wrote itself.
//!
//! A sentence never decides anything. Whatever a client or a later decision acts on is also there as a code, a
//! status or an id, and those must be the same. So must any text that the engine was given and passed on.

use std::collections::BTreeSet;

use serde_json::Value;
use sidekeep_engine::RecordedInput;
use sidekeep_protocol::{Record, SessionId};

const ANY_EVENT: &str = "*";

/// These are the fields that can hold the engine's own sentences, each under its event type. A path covers all
/// that lies below it. The tests reword every sentence that a session brings about, so they find a missing row.
const WORDED_FIELDS: &[(&str, &str)] = &[
    (ANY_EVENT, "/message"),
    (ANY_EVENT, "/error"),
    (ANY_EVENT, "/summary"),
    (ANY_EVENT, "/cautions/text"),
    // These follow the size of the conversation, which holds those sentences.
    ("ModelReply", "/estimated_tokens"),
    ("ModelReply", "/estimated_usage"),
    ("ToolResult", "/output"),
    ("UserInput", "/content"),
    ("NodeClosed", "/report/summary"),
    ("NodeClosed", "/report/blockers"),
    ("SessionEvent", "/blocker"),
    ("SubsessionCheckpoint", "/status"),
    ("Briefed", "/handed_over/status"),
];

/// A rewording keeps this many bytes of what comes before the change.
const LEAD_BYTES: usize = 40;

/// One text as it was recorded and as it is today, from shortly before the first change.
pub struct Rewording {
    pub recorded: String,
    pub today: String,
}

impl Rewording {
    fn of(recorded: &str, today: &str) -> Self {
        let shared = recorded.bytes().zip(today.bytes()).take_while(|(then, now)| then == now).count();
        let start = recorded.floor_char_boundary(shared.saturating_sub(LEAD_BYTES));
        let mark = if start > 0 { "…" } else { "" };
        Self {
            recorded: format!("{mark}{}", &recorded[start..]),
            today: format!("{mark}{}", &today[start..]),
        }
    }
}

pub enum Likeness {
    Same,
    /// It holds the event's first sentence that has changed.
    Reworded(Rewording),
    Different,
}

/// The texts that came into a round from outside: a person's words, a model's, a tool's output.
pub struct GivenTexts(BTreeSet<String>);

impl GivenTexts {
    pub fn of(input: &RecordedInput) -> Self {
        let mut texts = Self(BTreeSet::new());
        texts.collect(serde_json::to_value(input).unwrap_or_default());
        texts
    }

    fn collect(&mut self, value: Value) {
        match value {
            Value::String(text) => drop(self.0.insert(text.trim().to_owned())),
            Value::Array(items) => items.into_iter().for_each(|item| self.collect(item)),
            Value::Object(fields) => fields.into_values().for_each(|field| self.collect(field)),
            _ => {}
        }
    }

    fn has(&self, text: &str) -> bool {
        self.0.contains(text.trim())
    }
}

pub fn likeness(recorded: &Record, decided: &Record, given: &GivenTexts) -> Likeness {
    if recorded == decided {
        return Likeness::Same;
    }
    let event_type = recorded.fact.event_type();
    let envelope_differs = *recorded != Record { fact: recorded.fact.clone(), ..decided.clone() };
    if envelope_differs || event_type != decided.fact.event_type() {
        return Likeness::Different;
    }
    let mut comparison = Comparison { event_type, given, first: None };
    match (comparison.is_alike("", &payload(recorded), &payload(decided)), comparison.first) {
        (false, _) => Likeness::Different,
        (true, Some(rewording)) => Likeness::Reworded(rewording),
        (true, None) => Likeness::Same,
    }
}

fn payload(record: &Record) -> Value {
    serde_json::from_str(record.to_event(&SessionId::from("")).payload.get()).unwrap_or_default()
}

struct Comparison<'a> {
    event_type: &'a str,
    given: &'a GivenTexts,
    first: Option<Rewording>,
}

impl Comparison<'_> {
    fn is_alike(&mut self, path: &str, recorded: &Value, today: &Value) -> bool {
        match (recorded, today) {
            (Value::Object(recorded), Value::Object(today)) => {
                recorded.len() == today.len()
                    && recorded.iter().all(|(key, field)| {
                        today
                            .get(key)
                            .is_some_and(|other| self.is_alike(&format!("{path}/{key}"), field, other))
                    })
            }
            (Value::Array(recorded), Value::Array(today)) => {
                recorded.len() == today.len()
                    && recorded.iter().zip(today).all(|(item, other)| self.is_alike(path, item, other))
            }
            (Value::String(recorded), Value::String(today)) if recorded != today => {
                self.first.get_or_insert_with(|| Rewording::of(recorded, today));
                self.is_worded(path) && !self.given.has(recorded) && !self.given.has(today)
            }
            (Value::Number(_), Value::Number(_)) if self.is_worded(path) => true,
            _ => recorded == today,
        }
    }

    fn is_worded(&self, path: &str) -> bool {
        WORDED_FIELDS.iter().any(|(event_type, field)| {
            [ANY_EVENT, self.event_type].contains(event_type)
                && path.strip_prefix(field).is_some_and(|below| below.is_empty() || below.starts_with('/'))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rewording_late_in_a_long_text_is_quoted_from_shortly_before_it() {
        let lead = "é".repeat(500);
        let words = Rewording::of(&format!("{lead} à"), &format!("{lead} è"));
        assert_eq!([words.recorded, words.today], ["à", "è"].map(|end| format!("…{} {end}", "é".repeat(19))));
        assert_eq!(Rewording::of("Noted.", "Noted, thanks.").today, "Noted, thanks.");
    }
}
