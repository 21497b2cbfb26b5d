//! Sizes up the JSON that a provider sends.

use serde_json::Value;
use sidekeep_domain::json_depth;
use sidekeep_protocol::shape;

use crate::failure::Failure;
use crate::limits;

pub(crate) fn check_depth(value: &Value) -> Result<(), Failure> {
    if json_depth(value) > limits::OPAQUE_DEPTH {
        return Err(Failure::TooLarge(format!("a field nested more than {} deep", limits::OPAQUE_DEPTH)));
    }
    Ok(())
}

/// Call this before the texts are parsed.
pub(crate) fn check_values<'a>(
    texts: impl IntoIterator<Item = &'a [u8]>,
    limit: usize,
) -> Result<(), Failure> {
    if texts.into_iter().map(shape::values).sum::<usize>() > limit {
        return Err(Failure::TooLarge(format!("more than {limit} JSON values at once")));
    }
    Ok(())
}

pub(crate) fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

/// Counts a value's own room too, so that a flood of empty ones meets the limit.
pub(crate) fn weight(value: &Value) -> usize {
    size_of::<Value>()
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(weight).sum(),
            Value::Object(fields) => fields.iter().map(|(name, value)| name.len() + weight(value)).sum(),
            Value::Null | Value::Bool(_) | Value::Number(_) => 0,
        }
}
