//! Gathers the fields that we do not understand into what the provider would have sent unstreamed.

use serde_json::{Map, Value};
use sidekeep_protocol::facts::Opaque;

use crate::failure::Failure;
use crate::measure::{check_depth, is_empty, weight};

/// The fields in which a block of reasoning has its text.
pub(super) const BLOCK_TEXT: [&str; 3] = ["text", "summary", "thinking"];
/// The fields in which a delta has the text of its reasoning.
pub(super) const REASONING_TEXT: [&str; 3] = ["reasoning_content", "reasoning", "reasoning_text"];

/// Adds one piece of a field. Returns about how many bytes that took.
pub(super) fn gather(opaque: &mut Opaque, name: String, piece: Value) -> Result<usize, Failure> {
    check_depth(&piece)?;
    // An empty string is kept: DeepSeek wants `reasoning_content` back even when it holds nothing.
    Ok(if piece.is_null() { 0 } else { merge(opaque, name, piece) })
}

fn merge(fields: &mut Map<String, Value>, name: String, piece: Value) -> usize {
    let Some(whole) = fields.get_mut(&name) else {
        let added = name.len() + weight(&piece);
        fields.insert(name, piece);
        return added;
    };
    let is_prose = BLOCK_TEXT.contains(&name.as_str()) || REASONING_TEXT.contains(&name.as_str());
    match (whole, piece) {
        // A label or a signature that comes again with each piece.
        (Value::String(whole), Value::String(piece)) if *whole == piece && !is_prose => 0,
        (Value::String(whole), Value::String(piece)) => {
            whole.push_str(&piece);
            piece.len()
        }
        (Value::Array(whole), Value::Array(pieces)) => {
            pieces.into_iter().map(|piece| append(whole, piece)).sum()
        }
        (Value::Object(whole), Value::Object(piece)) => merge_all(whole, piece),
        (_, piece) if is_empty(&piece) => 0,
        (whole, piece) => {
            let added = weight(&piece).saturating_sub(weight(whole));
            *whole = piece;
            added
        }
    }
}

fn merge_all(whole: &mut Map<String, Value>, piece: Map<String, Value>) -> usize {
    piece.into_iter().map(|(name, piece)| merge(whole, name, piece)).sum()
}

fn append(items: &mut Vec<Value>, piece: Value) -> usize {
    match (items.last_mut(), piece) {
        (Some(Value::Object(block)), Value::Object(piece)) if continues(block, &piece) => {
            merge_all(block, piece)
        }
        (_, piece) => {
            let added = weight(&piece);
            items.push(piece);
            added
        }
    }
}

/// A block of reasoning streams as fragments and then a signature, which holds only for the joined text.
/// Encrypted blocks have no text and come whole, even where they share an index.
fn continues(block: &Map<String, Value>, piece: &Map<String, Value>) -> bool {
    fn given<'a>(fields: &'a Map<String, Value>, name: &str) -> Option<&'a Value> {
        fields.get(name).filter(|value| !is_empty(value))
    }
    let agree = |name| given(block, name).zip(given(piece, name)).is_none_or(|(old, new)| old == new);
    let has_text = BLOCK_TEXT.iter().any(|&name| block.contains_key(name));
    let adds_text = BLOCK_TEXT.iter().any(|name| given(piece, name).is_some());
    let sealed = given(block, "signature").is_some() && given(piece, "signature").is_none();
    has_text
        && ["type", "index", "id", "format", "signature"].into_iter().all(agree)
        && !(sealed && adds_text)
}
