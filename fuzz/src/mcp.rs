//! The forms and challenges that MCP servers send, and the variables in their settings.

use serde_json::Value;
use sidekeep_mcp::parsers::{Field, env_file, expand, scope_in};

use crate::parts;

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

/// The input is a setting, a variable's value and an `envFile`. A value is never searched for variables itself, and an
/// error never quotes the file.
pub fn variables(input: &[u8]) -> bool {
    let [setting, value, file] = parts(input);
    assert_eq!(expand(&setting, |_| None), setting);
    assert_eq!(expand("<${A}|${A}>", |_| Some(value.clone())), format!("<{value}|{value}>"));
    let mut references = 0;
    expand(&setting, |reference| {
        references += 1;
        assert!(setting.contains(&format!("${{{reference}}}")));
        Some(value.clone())
    });
    assert!(references <= setting.matches("${").count());
    env_file(&file).inspect_err(|problem| assert!(problem.len() < 100)).is_ok() && references > 0
}

/// The scopes in a server's challenge are found after any other parameter, and never inside one.
pub fn challenge(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let after =
        format!("Bearer error_description=\"{}\", scope=\"read write\"", text.replace(['"', '\\'], ""));
    assert_eq!(scope_in(&after), Some("read write"));
    scope_in(&text).is_some()
}
