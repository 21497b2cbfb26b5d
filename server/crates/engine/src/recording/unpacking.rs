//! Reads a stored input back. It may come from any file, so its references are checked and bounded.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use serde_json::{Value, json};
use sidekeep_protocol::{Digest, Event};

use super::RecordedInput;
use super::packing::is_reference;

/// The references of one input may stand for this many bytes, which is as much as one commit of an export.
const EXPANDED_BYTES: usize = 128 << 20;
/// Blobs may name blobs, so the parser's own limit does not bound the depth.
const DEEPEST: usize = 256;

/// `first` is the event that the input was stored with, and `commit` holds all the events stored with that.
/// The error is a phrase that says why the input cannot be read.
pub fn unpack(
    packed: &RawValue,
    first: &Event,
    commit: &[Event],
    blobs: &BTreeMap<Digest, Vec<u8>>,
) -> Result<RecordedInput, String> {
    let mut unpacking = Unpacking { commit, blobs, payloads: BTreeMap::new(), room: EXPANDED_BYTES };
    let mut input = unpacking.value(parse(packed.get())?, 0)?;
    let readings = input.get_mut("readings").and_then(Value::as_array_mut);
    for reading in readings.into_iter().flatten().filter_map(Value::as_object_mut) {
        reading.entry("session").or_insert(json!(first.session_id));
        reading.entry("now").or_insert(json!(first.timestamp));
    }
    serde_json::from_value(input).map_err(|error| error.to_string())
}

struct Unpacking<'a> {
    commit: &'a [Event],
    blobs: &'a BTreeMap<Digest, Vec<u8>>,
    /// These are the payloads that have been parsed so far, by their events' ids.
    payloads: BTreeMap<String, Value>,
    /// This many bytes are left of `EXPANDED_BYTES`.
    room: usize,
}

impl Unpacking<'_> {
    fn value(&mut self, value: Value, depth: usize) -> Result<Value, String> {
        if depth > DEEPEST {
            return Err(format!("it is nested more than {DEEPEST} deep"));
        }
        match value {
            Value::Array(items) => items.into_iter().map(|item| self.value(item, depth + 1)).collect(),
            Value::Object(fields) if is_reference(&fields) => {
                let (kind, target) = fields.into_iter().next().unwrap_or_default();
                self.resolve(&kind, target, depth + 1)
            }
            Value::Object(fields) => self.fields(fields, depth),
            other => Ok(other),
        }
    }

    fn fields(&mut self, fields: serde_json::Map<String, Value>, depth: usize) -> Result<Value, String> {
        let fields = fields.into_iter().map(|(key, field)| Ok((key, self.value(field, depth + 1)?)));
        fields.collect::<Result<_, _>>().map(Value::Object)
    }

    fn resolve(&mut self, kind: &str, target: Value, depth: usize) -> Result<Value, String> {
        match (kind, target) {
            ("$event", Value::String(path)) => self.part_of_event(&path),
            ("$text", Value::String(digest)) => self.blob(digest).map(Value::from),
            ("$blob", Value::String(digest)) => {
                let stored = parse(&self.blob(digest)?)?;
                self.value(stored, depth)
            }
            ("$printed", target) => {
                let text = self.value(target, depth)?.to_string();
                self.spend(text.len()).map(|()| text.into())
            }
            ("$joined", pieces) => serde_json::from_value::<Vec<String>>(self.value(pieces, depth)?)
                .map(|pieces| pieces.concat().into())
                .map_err(|error| error.to_string()),
            ("$plain", Value::Object(fields)) => self.fields(fields, depth),
            _ => Err(format!("it has a reference {kind:.20} of an unknown form")),
        }
    }

    fn part_of_event(&mut self, path: &str) -> Result<Value, String> {
        let (id, pointer) = path.split_at(path.find('/').unwrap_or(path.len()));
        let missing = || format!("it refers to {path:.200}, which its commit does not hold");
        if !self.payloads.contains_key(id) {
            let event = self.commit.iter().find(|event| event.event_id.0 == id).ok_or_else(missing)?;
            self.payloads.insert(id.to_owned(), parse(event.payload.get())?);
        }
        let part = self.payloads[id].pointer(pointer).ok_or_else(missing)?.clone();
        self.spend(part.to_string().len()).map(|()| part)
    }

    fn blob(&mut self, digest: String) -> Result<String, String> {
        let (digest, blobs) = (Digest(digest), self.blobs);
        let bytes =
            blobs.get(&digest).ok_or_else(|| format!("no earlier line holds the blob {digest:.40}"))?;
        self.spend(bytes.len()).map(|()| String::from_utf8_lossy(bytes).into_owned())
    }

    fn spend(&mut self, bytes: usize) -> Result<(), String> {
        let too_large = || format!("it stands for more than {} MiB", EXPANDED_BYTES >> 20);
        self.room = self.room.checked_sub(bytes).ok_or_else(too_large)?;
        Ok(())
    }
}

fn parse(text: &str) -> Result<Value, String> {
    serde_json::from_str(text).map_err(|error| error.to_string())
}
