//! Makes the engine play a release that worded things differently.
//!
//! It knows nothing of the fields that a replay takes for worded. It rewords whatever reads like a sentence and
//! did not come from outside, as each event is decided, so all that follows builds on the other words.

use std::collections::BTreeSet;

use serde_json::Value;
use serde_json::value::to_raw_value;
use sidekeep_engine::Recording;
use sidekeep_protocol::Record;

/// Each reworded sentence ends with this.
pub const MARK: &str = ", to put it another way";

/// These fields hold data that can have spaces: rules for commands, and the start of a mission.
const DATA: &[&str] = &["rules", "needs", "title"];

#[derive(Default)]
pub struct OtherWords {
    given: BTreeSet<String>,
    /// With these descriptions of the tools, it rewords nothing else.
    tools: Option<Value>,
}

impl OtherWords {
    pub fn for_tools(descriptions: String) -> Self {
        Self { tools: Some(descriptions.into()), ..Self::default() }
    }

    pub fn rewords_requests(&self) -> bool {
        self.tools.is_none()
    }

    /// Keeps the texts in `given` as they are, also those within a call's arguments.
    pub fn spare(&mut self, given: Value) {
        match given {
            Value::String(text) => {
                serde_json::from_str(&text).into_iter().for_each(|arguments| self.spare(arguments));
                self.given.insert(text.trim().to_owned());
            }
            Value::Array(items) => items.into_iter().for_each(|item| self.spare(item)),
            Value::Object(fields) => fields.into_values().for_each(|field| self.spare(field)),
            _ => {}
        }
    }

    fn reword(&self, value: &mut Value) {
        match value {
            Value::String(text) if text.contains([' ', '.']) && !self.given.contains(text.trim()) => {
                text.push_str(MARK);
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.reword(item)),
            Value::Object(fields) => {
                let worded = fields.iter_mut().filter(|(key, _)| !DATA.contains(&key.as_str()));
                worded.for_each(|(_, field)| self.reword(field));
            }
            _ => {}
        }
    }
}

impl Recording for OtherWords {
    fn value(&self, name: &str) -> Option<&Value> {
        self.tools.as_ref().filter(|_| name.starts_with("tools "))
    }

    fn report_missing(&self, _: &str) {}

    fn in_recorded_words(&self, decided: Record) -> Record {
        if self.tools.is_some() {
            return decided;
        }
        let mut event = decided.to_event(&"s".into());
        let mut payload = serde_json::from_str(event.payload.get()).unwrap();
        self.reword(&mut payload);
        event.payload = to_raw_value(&payload).unwrap();
        event.to_record().unwrap()
    }
}
