//! The names and forms that models bring from other agents. Only those whose meaning is certain are here.

use serde_json::{Map, Value, json};

use super::{flag, unquoted, whole_number};

/// Each row has some tools, one of their arguments, and its other names.
const NAMES: &[(&str, &str, &str)] = &[
    ("read write edit diagnostics", "path", "file_path file filename target_file absolute_path"),
    ("grep glob", "path", "dir directory dir_path folder target_directory"),
    ("read", "offset", "start_line"),
    ("write", "content", "contents file_text text"),
    ("edit", "old", "old_string old_str old_text"),
    ("edit", "new", "new_string new_str new_text"),
    ("edit", "all", "replace_all"),
    ("apply_patch", "input", "patch patch_text"),
    ("grep", "pattern", "regex query"),
    ("grep", "glob", "include include_pattern file_pattern"),
    ("grep", "ignore_case", "-i case_insensitive"),
    ("grep", "context", "-C context_lines"),
    ("grep", "before", "-B before_context"),
    ("grep", "after", "-A after_context"),
    ("grep", "files_only", "-l files_with_matches"),
    ("grep", "limit", "head_limit max_results"),
    ("glob", "pattern", "glob glob_pattern"),
    ("shell", "command", "cmd script"),
    ("shell", "workdir", "cwd dir directory dir_path working_dir working_directory"),
    ("shell", "background", "run_in_background is_background"),
    ("shell", "unsandboxed", "dangerously_disable_sandbox with_escalated_permissions"),
    ("background", "id", "bash_id shell_id task_id"),
    ("background", "stop", "kill"),
    ("fetch", "url", "uri link"),
    ("todo", "items", "todos plan"),
    ("todo", "text", "content step title"),
    ("ask", "options", "choices"),
    ("subsession_spawn", "role", "subagent_type agent_type"),
    ("subsession_spawn", "mission", "prompt task"),
    ("subsession_manage subsession_succeed", "nodeId", "id"),
];

/// These arguments ask for nothing. They explain a call, or ask for what the tool does anyway.
const REMARKS: &[(&str, &str)] = &[
    ("read write edit grep glob shell background", "description explanation justification"),
    ("grep", "-n"),
    ("subsession_spawn", "description"),
    ("fetch", "prompt description explanation"),
    ("todo", "active_form id priority explanation"),
    ("ask", "header"),
];

/// Each row has a value that a schema lists, and other words for it.
const WORDS: &[(&str, &str)] =
    &[("pending", "todo not_started"), ("doing", "in_progress"), ("done", "completed complete")];

/// A `timeout` counts milliseconds in most agents and seconds in some. Up to the longest time-out it is taken for
/// seconds, since a command that may run too long does less harm than one that is cut off.
const MOST_SECONDS: f64 = 3600.0;

pub enum Meaning<'a> {
    Argument(&'a str, Value),
    /// The last line of a `read`, from which its `limit` follows.
    LastLine(u64),
    Nothing,
}

/// Gives what an argument means that the tool's schema does not have, if that is known.
pub fn meaning(tool: &str, sent: &str, value: &Value) -> Option<Meaning<'static>> {
    if let Some((_, own, _)) = NAMES.iter().find(|(tools, _, names)| lists(tools, tool) && lists(names, sent))
    {
        return Some(Meaning::Argument(own, value.clone()));
    }
    if REMARKS.iter().any(|(tools, names)| lists(tools, tool) && lists(names, sent)) {
        return Some(Meaning::Nothing);
    }
    let is = |name| is_same_name(name, sent);
    Some(match tool {
        "read" if is("end_line") && unquoted(value) == -1 => Meaning::Nothing,
        "read" if is("end_line") => Meaning::LastLine(whole_number(value)?),
        "grep" if is("case_sensitive") => Meaning::Argument("ignore_case", json!(!flag(value)?)),
        "grep" if is("output_mode") && value == "content" => Meaning::Nothing,
        "grep" if is("output_mode") && value == "files_with_matches" => {
            Meaning::Argument("files_only", json!(true))
        }
        "shell" | "background" if is("timeout") || is("timeout_ms") => {
            let time = unquoted(value).as_f64()?;
            let seconds = if is("timeout_ms") || time > MOST_SECONDS { time / 1000.0 } else { time };
            Meaning::Argument(
                if tool == "shell" { "timeout_seconds" } else { "wait_seconds" },
                json!(seconds),
            )
        }
        _ => return None,
    })
}

/// Gives the arguments of a spawn whose brief's fields were sent by themselves.
pub fn with_brief(tool: &str, sent: &Map<String, Value>) -> Option<Map<String, Value>> {
    (tool == "subsession_spawn" && sent.get("brief").is_none_or(Value::is_null))
        .then(|| Map::from_iter([("brief".to_owned(), Value::Object(sent.clone()))]))
}

/// Finds the script in a command such as `["bash", "-lc", "make"]`. Any other list may be several commands as
/// well as the words of one.
pub fn script_in(command: &Value) -> Option<Value> {
    if let [program, Value::String(patch)] = command.as_array()?.as_slice()
        && program == "apply_patch"
        && !patch.contains("END_OF_PATCH")
    {
        return Some(json!(format!("apply_patch <<'END_OF_PATCH'\n{patch}\nEND_OF_PATCH")));
    }
    let [shell, option, script] = command.as_array()?.as_slice() else { return None };
    let is_shell = matches!(shell.as_str()?, "bash" | "sh" | "/bin/bash" | "/bin/sh");
    (is_shell && matches!(option.as_str()?, "-c" | "-lc") && script.is_string()).then(|| script.clone())
}

pub fn is_word_for(own: &str, sent: &str) -> bool {
    WORDS.iter().any(|(word, others)| *word == own && lists(others, sent))
}

/// `file_path`, `filePath` and `file-path` are one name. An option such as `-C` must be exact.
pub fn is_same_name(known: &str, sent: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|c| !matches!(c, '_' | '-' | ' ')).map(|c| c.to_ascii_lowercase())
    }
    if known.starts_with('-') { known == sent } else { letters(known).eq(letters(sent)) }
}

fn lists(names: &str, sent: &str) -> bool {
    names.split(' ').any(|name| is_same_name(name, sent))
}
