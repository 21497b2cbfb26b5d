//! Recognises a patch that a model sent to the shell, as it may in other agents.

use serde_json::{Map, Value, json};

use super::parse::within;

/// Gives the arguments for `apply_patch`, if the command does nothing else.
pub fn patch_in(tool: &str, arguments: &Map<String, Value>) -> Option<Value> {
    let named = |names: [&str; 2]| names.into_iter().find_map(|name| arguments.get(name));
    let command = named(["command", "cmd"]).filter(|_| tool == "shell")?;
    let words: Option<Vec<_>> =
        command.as_array().and_then(|words| words.iter().map(Value::as_str).collect());
    let patch = match words.as_deref() {
        Some(["apply_patch", patch]) => (*patch).to_owned(),
        Some(["bash" | "sh", "-c" | "-lc", script]) => here_document(script)?,
        _ => here_document(command.as_str()?)?,
    };
    let folder = named(["workdir", "cwd"]).and_then(Value::as_str).unwrap_or_default();
    Some(json!({ "input": within(folder, &patch) }))
}

/// Reads `apply_patch <<'END'`, perhaps after `cd FOLDER &&`.
fn here_document(script: &str) -> Option<String> {
    let (first, rest) = script.trim().split_once('\n')?;
    let (folder, command) =
        first.strip_prefix("cd ").and_then(|rest| rest.split_once("&&")).unwrap_or(("", first));
    let end = command
        .trim()
        .strip_prefix("apply_patch")?
        .trim()
        .strip_prefix("<<")?
        .trim()
        .trim_matches(['\'', '"']);
    let (patch, last) = rest.rsplit_once('\n')?;
    let is_plain = |word: &str| word.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c));
    let is_alone = last == end && patch.lines().all(|line| line != end);
    (is_alone && is_plain(end) && is_plain(folder.trim())).then(|| within(folder.trim(), patch))
}
