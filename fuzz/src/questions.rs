//! The forms that MCP servers send.

use serde_json::Value;
use sidekeep_mcp::parsers::Field;

/// Each line has a `form` and an `answer`. A field with choices takes no other value, and one for a number only that.
pub fn form(input: &[u8]) -> bool {
    let mut is_answered = false;
    for line in
        String::from_utf8_lossy(input).lines().filter_map(|line| serde_json::from_str::<Value>(line).ok())
    {
        for field in Field::all_in(&line["form"]) {
            let Ok(value) = field.read(line["answer"].as_str().unwrap_or_default()) else { continue };
            let choices: Vec<_> = field.choices().into_iter().map(|(_, value)| value).collect();
            let is_valid = match (&value, field.schema["type"].as_str()) {
                (Value::Array(values), Some("array")) => values.iter().all(|value| choices.contains(value)),
                _ if !choices.is_empty() => choices.contains(&value),
                (_, Some("integer")) => value.is_i64() || value.is_u64(),
                (_, Some("number")) => value.is_number(),
                _ => value.is_string(),
            };
            assert!(is_valid, "{value} for {}", field.schema);
            is_answered = true;
        }
    }
    is_answered
}
