//! A reply in the formats where it is a list of parts: text, calls, and blocks that only the provider reads.

use serde_json::Value;
use sidekeep_domain::{ProposedCall, Reply};
use sidekeep_protocol::facts::{Finish, Opaque, Usage};
use sidekeep_protocol::notifications::DeltaKind;
use sse_stream::Sse;

use crate::adapter::{OnProgress, Progress};
use crate::failure::Failure;
use crate::layout::Slot;
use crate::{limits, measure};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Text,
    Call,
    Block,
}

pub(crate) struct Part {
    pub kind: Kind,
    /// Its place as the provider counts.
    pub index: u64,
    /// What goes back with it. For a block, that is all of it.
    pub fields: Opaque,
    pub call: ProposedCall,
    pub is_done: bool,
    /// Its share of the reply's text.
    pub text: std::ops::Range<usize>,
}

#[derive(Default)]
pub(crate) struct Parts {
    pub list: Vec<Part>,
    text: String,
    /// About how many bytes it has taken in.
    size: usize,
}

impl Parts {
    /// Adds an empty part, and returns its position.
    pub fn open(&mut self, kind: Kind, index: Option<u64>) -> Result<usize, Failure> {
        let too_many = |limit, what| Failure::TooLarge(format!("more than {limit} {what} in one reply"));
        if kind == Kind::Call && self.list.iter().filter(|part| part.kind == kind).count() == limits::CALLS {
            return Err(too_many(limits::CALLS, "tool calls"));
        }
        let position = self.list.len();
        if position == limits::PARTS {
            return Err(too_many(limits::PARTS, "parts"));
        }
        let index = index.unwrap_or(position as u64);
        let (fields, call, text) = Default::default();
        self.list.push(Part { kind, index, fields, call, is_done: false, text });
        Ok(position)
    }

    /// The size only ever grows, so it tells whether an event brought anything.
    pub fn size(&self) -> usize {
        self.size
    }

    pub fn count(&mut self, bytes: usize) -> Result<(), Failure> {
        self.size += bytes;
        if self.size > limits::REPLY {
            Err(Failure::too_many_bytes("a reply", limits::REPLY))
        } else {
            Ok(())
        }
    }

    pub fn keep(&mut self, position: usize, fields: Opaque) -> Result<(), Failure> {
        for (name, value) in fields {
            measure::check_depth(&value)?;
            let known = self.list[position].fields.get(&name);
            if known.is_none_or(|known| *known != value && !measure::is_empty(&value)) {
                self.count(name.len() + measure::weight(&value))?;
                self.list[position].fields.insert(name, value);
            }
        }
        Ok(())
    }

    /// Empty values never overwrite.
    pub fn describe_call(
        &mut self,
        position: usize,
        [id, name, arguments]: [String; 3],
    ) -> Result<(), Failure> {
        let call = &mut self.list[position].call;
        let mut added = 0;
        for (known, news) in [(&mut call.id, id), (&mut call.name, name), (&mut call.arguments, arguments)] {
            if !news.is_empty() {
                added += news.len().saturating_sub(known.len());
                *known = news;
            }
        }
        self.count(added)
    }

    pub fn add_arguments(&mut self, position: usize, piece: &str) -> Result<(), Failure> {
        self.list[position].call.arguments.push_str(piece);
        self.count(piece.len())
    }

    /// `gap` sets a part off from the text before it.
    pub fn add_text(
        &mut self,
        position: usize,
        gap: &str,
        piece: &str,
        on_progress: OnProgress,
    ) -> Result<(), Failure> {
        if piece.is_empty() {
            return Ok(());
        }
        self.count(piece.len())?;
        let (range, before) = (&mut self.list[position].text, self.text.len());
        if range.end == 0 {
            self.text.push_str(if before == 0 { "" } else { gap });
            range.start = self.text.len();
        }
        self.text.push_str(piece);
        range.end = self.text.len();
        on_progress(Progress::Delta { kind: DeltaKind::Text, text: self.text[before..].to_owned() });
        Ok(())
    }

    pub fn show_reasoning(&mut self, piece: &str, on_progress: OnProgress) -> Result<(), Failure> {
        self.count(piece.len())?;
        if !piece.is_empty() {
            on_progress(Progress::Delta { kind: DeltaKind::Reasoning, text: piece.to_owned() });
        }
        Ok(())
    }

    /// The reply with no opaque fields yet, and the order of its parts.
    pub fn into_reply(self, finish: Finish, usage: Option<Usage>) -> (Reply, Vec<Slot>) {
        let (mut calls, mut slots) = (Vec::new(), Vec::new());
        for Part { kind, fields, call, text, .. } in self.list {
            slots.push(match kind {
                Kind::Text => Slot::Text { range: text, fields },
                Kind::Block => Slot::Block(fields),
                Kind::Call => {
                    calls.push(call);
                    Slot::Call(fields)
                }
            });
        }
        (Reply { text: self.text, calls, finish, usage, opaque: Opaque::new() }, slots)
    }
}

/// An event's type and JSON, unless it is of no concern. Gateways leave out the `event` line.
pub(crate) fn typed(event: &Sse) -> Result<Option<(String, Value)>, Failure> {
    let (name, data) =
        (event.event.as_deref().unwrap_or_default(), event.data.as_deref().unwrap_or_default());
    match serde_json::from_str::<Value>(data) {
        Ok(data) if name == "error" || data["error"].is_object() => Err(Failure::reported(&data)),
        Ok(data) if data.is_object() => Ok(Some((data["type"].as_str().unwrap_or(name).to_owned(), data))),
        _ if name == "error" => Err(Failure::reported(&data.into())),
        // To skip it would leave a hole in the reply.
        Err(error) if data.trim_start().starts_with('{') => {
            Err(Failure::Broken(format!("an event is not valid JSON ({error})")))
        }
        _ => Ok(None),
    }
}

pub(crate) fn words(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Removes a field, as text. Some servers send arguments as an object, or an id as a number.
pub(crate) fn take(fields: &mut Opaque, name: &str) -> String {
    match fields.shift_remove(name) {
        None | Some(Value::Null) => String::new(),
        Some(Value::String(text)) => text,
        Some(other) => other.to_string(),
    }
}

pub(crate) fn object(value: Value) -> Opaque {
    if let Value::Object(fields) = value { fields } else { Opaque::new() }
}
