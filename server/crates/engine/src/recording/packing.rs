//! Turns a recorded input into the JSON that is stored, which repeats nothing large.
//!
//! Any part of it may be a reference, which is an object with one of these keys:
//!
//! | Key | It stands for |
//! |---|---|
//! | `$event` | A part of a payload in the same commit: the event's id, and then a JSON pointer |
//! | `$text` | The text of the blob with this digest |
//! | `$blob` | The JSON in the blob with this digest |
//! | `$printed` | A string that holds this value as JSON |
//! | `$joined` | These strings, one after the other |
//! | `$plain` | This object, whose own one key begins with `$` |

use std::collections::{BTreeMap, HashMap};

use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value, json};
use sidekeep_domain::{Blob, Intent};
use sidekeep_protocol::facts::ToolStatus;
use sidekeep_protocol::{Digest, Event, Fact, Record, Sequence};

use super::{Given, RecordedInput};
use crate::{Decision, Input};

/// An outside value or text of this many bytes is a blob. For a text, an epoch most likely has that blob too.
const BLOB_BYTES: usize = 256;
/// A decision's outside values seldom change, so together they are a blob once its name would be shorter.
const VALUES_BLOB_BYTES: usize = 48;

/// What to commit with one decision's events.
pub struct PackedInputs {
    /// Each goes with the event of this sequence, which is the first that came of it.
    pub inputs: Vec<(Sequence, Box<RawValue>)>,
    /// These are the decision's own blobs, and those that its inputs name.
    pub blobs: Vec<Blob>,
}

/// Packs the inputs of one commit.
pub struct Packer {
    /// These are the commit's payloads, each with its event's id.
    payloads: Vec<(String, Value)>,
}

impl Packer {
    /// `events` are all of the commit's, in every session.
    pub fn new<'a>(events: impl IntoIterator<Item = &'a Event>) -> Self {
        let parse =
            |event: &Event| Some((event.event_id.0.clone(), serde_json::from_str(event.payload.get()).ok()?));
        Self { payloads: events.into_iter().filter_map(parse).collect() }
    }

    /// An input that led to no event is not stored.
    pub fn pack(&self, decision: &Decision) -> PackedInputs {
        let mut packing = Packing { parts: HashMap::new(), blobs: decision.blobs.clone() };
        let mut inputs = Vec::new();
        for (sequence, input) in &decision.inputs {
            let Some(first) = decision.records.iter().find(|record| record.sequence == *sequence) else {
                continue;
            };
            if packing.parts.is_empty() {
                self.payloads.iter().for_each(|(id, payload)| packing.index(id.clone(), payload));
            }
            let packed = packing.input(input, decision, first);
            inputs.push((*sequence, to_raw_value(&packed).expect("a value is plain JSON")));
        }
        PackedInputs { inputs, blobs: packing.blobs }
    }
}

struct Packing<'a> {
    /// This says where each string, list and object first occurs in the payloads.
    parts: HashMap<&'a Value, String>,
    blobs: Vec<Blob>,
}

/// Where long texts go that no event holds.
#[derive(Clone, Copy, PartialEq)]
enum LongTexts {
    Inline,
    InBlobs,
}

impl<'a> Packing<'a> {
    fn index(&mut self, path: String, value: &'a Value) {
        match value {
            Value::Array(items) => {
                items
                    .iter()
                    .enumerate()
                    .for_each(|(place, item)| self.index(format!("{path}/{place}"), item));
            }
            Value::Object(fields) => fields.iter().for_each(|(key, field)| {
                self.index(format!("{path}/{}", key.replace('~', "~0").replace('/', "~1")), field);
            }),
            Value::String(_) => {}
            _ => return,
        }
        self.parts.entry(value).or_insert(path);
    }

    fn input(&mut self, input: &RecordedInput, decision: &Decision, first: &Record) -> Value {
        let mut bare = RecordedInput {
            given: input.given.clone(),
            readings: Vec::new(),
            outline: input.outline.clone(),
        };
        if let Given::Input(Input::Examined { intent, .. }) = &mut bare.given {
            self.withhold_unshown(intent, &decision.records);
        }
        let bare =
            serde_json::to_value(bare).expect("only mail cannot be serialized, and it begins no round");
        let mut packed = self.value(bare, LongTexts::Inline);
        let mut readings = Vec::new();
        for reading in &input.readings {
            // A reading leaves out what the first event says already.
            let mut fields = Map::new();
            if reading.session != decision.summary.session_id {
                fields.insert("session".to_owned(), json!(reading.session));
            }
            if reading.now != first.timestamp {
                fields.insert("now".to_owned(), json!(reading.now));
            }
            fields.insert("values".to_owned(), self.outside_values(&reading.values));
            readings.push(Value::Object(fields));
        }
        if !readings.is_empty() {
            packed["readings"] = readings.into();
        }
        packed
    }

    /// An examination looks into a file before the rules have said whether anyone may. What it found there is
    /// recorded only as far as the events show it. The decision is the same without the rest.
    fn withhold_unshown(&self, intent: &mut Intent, records: &[Record]) {
        intent.change_each_part(|part| self.withhold_unshown_part(part, records));
    }

    fn withhold_unshown_part(&self, intent: &mut Intent, records: &[Record]) {
        let is_denial = |record: &Record| matches!(&record.fact, Fact::ToolResult(result) if result.status == ToolStatus::Denied);
        if records.iter().any(is_denial) {
            intent.change = None;
        }
        let is_shown = |text: &str| self.parts.contains_key(&Value::from(text));
        if let Some(change) = intent.change.as_mut().filter(|change| !is_shown(&change.diff)) {
            change.diff.clear();
            change.after = None;
        }
        // The problems of several files are told in one error.
        let is_told = |problem: &str| {
            let has_it = |error: &String| error.contains(problem);
            records.iter().any(
                |record| matches!(&record.fact, Fact::ToolResult(result) if result.error.iter().any(has_it)),
            )
        };
        if let Some(problem) = intent.problem.as_mut().filter(|problem| !is_told(problem)) {
            problem.clear();
        }
    }

    /// A large value is a blob of its own, so that it is not stored again whenever a small one changes.
    fn outside_values(&mut self, values: &BTreeMap<String, Value>) -> Value {
        let mut packed = Map::new();
        for (name, value) in values {
            let value = self.value(value.clone(), LongTexts::InBlobs);
            packed.insert(name.clone(), self.in_blob_from(BLOB_BYTES, value));
        }
        self.in_blob_from(VALUES_BLOB_BYTES, plain_object(packed))
    }

    /// Moves a packed value into a blob if its JSON has at least this many `bytes`.
    fn in_blob_from(&mut self, bytes: usize, packed: Value) -> Value {
        let text = packed.to_string();
        if text.len() < bytes { packed } else { json!({"$blob": self.blob(text)}) }
    }

    fn value(&mut self, value: Value, long_texts: LongTexts) -> Value {
        // Outside values would not be the same from one commit to the next if their small parts named events.
        let may_refer = long_texts == LongTexts::Inline || value.as_str().is_some_and(is_long);
        if let Some(reference) = may_refer.then(|| self.reference(&value)).flatten() {
            return reference;
        }
        match value {
            Value::String(text) if long_texts == LongTexts::Inline => {
                self.near_reference(&text).unwrap_or(text.into())
            }
            Value::String(text) if is_long(&text) => json!({"$text": self.blob(text)}),
            Value::Array(items) => items.into_iter().map(|item| self.value(item, long_texts)).collect(),
            Value::Object(fields) => plain_object(
                fields.into_iter().map(|(key, field)| (key, self.value(field, long_texts))).collect(),
            ),
            other => other,
        }
    }

    /// It gives none where the value itself is shorter.
    fn reference(&self, value: &Value) -> Option<Value> {
        let reference = json!({"$event": self.parts.get(value)?});
        let bytes = value.as_str().map_or_else(|| value.to_string().len(), str::len);
        (reference.to_string().len() < bytes).then_some(reference)
    }

    /// Events hold a call's arguments parsed, and some texts trimmed.
    fn near_reference(&self, text: &str) -> Option<Value> {
        let trimmed = text.trim();
        let may_be_arguments =
            trimmed.starts_with('{') && sidekeep_protocol::shape::check(text.as_bytes()).is_ok();
        let parsed = may_be_arguments.then(|| serde_json::from_str(text).ok()).flatten();
        if let Some(reference) = parsed.and_then(|parsed| self.reference(&parsed)) {
            return Some(json!({"$printed": reference}));
        }
        if trimmed.len() == text.len() {
            return None;
        }
        let reference = self.reference(&trimmed.into())?;
        let (before, rest) = text.split_at(text.len() - text.trim_start().len());
        Some(json!({"$joined": [before, reference, &rest[trimmed.len()..]]}))
    }

    fn blob(&mut self, text: String) -> Digest {
        let blob = Blob::new(text);
        let digest = blob.digest.clone();
        if !self.blobs.iter().any(|known| known.digest == digest) {
            self.blobs.push(blob);
        }
        digest
    }
}

/// Marks an object that would otherwise be taken for a reference.
fn plain_object(fields: Map<String, Value>) -> Value {
    if is_reference(&fields) { json!({"$plain": fields}) } else { Value::Object(fields) }
}

pub(super) fn is_reference(fields: &Map<String, Value>) -> bool {
    fields.len() == 1 && fields.keys().all(|key| key.starts_with('$'))
}

fn is_long(text: &str) -> bool {
    text.len() >= BLOB_BYTES
}
