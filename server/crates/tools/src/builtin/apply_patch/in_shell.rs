//! Recognises a patch that a model sent to the shell, as it may in other agents.

use serde_json::{Value, json};

use super::parse::with_paths;

/// Gives the arguments for `apply_patch`, if the command does nothing else.
pub fn patch_in(tool: &str, arguments: &Value) -> Option<Value> {
    let script = arguments["command"].as_str().filter(|_| tool == "shell")?;
    let (folder, patch) = here_document(script)?;
    let folder = std::path::Path::new(arguments["workdir"].as_str().unwrap_or_default()).join(folder);
    Some(json!({ "input": with_paths(patch, |path| folder.join(path).display().to_string()) }))
}

/// Reads `apply_patch <<'END'`, perhaps after `cd FOLDER &&`, and gives the folder and the patch.
fn here_document(script: &str) -> Option<(&str, &str)> {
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
    (is_alone && is_plain(end) && is_plain(folder.trim())).then(|| (folder.trim(), patch))
}
