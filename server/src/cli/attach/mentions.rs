//! The files that a prompt names with `@`.

use std::path::Path;

use serde_json::{Value, json};

/// Mentions beyond this number stay mere words, so that a pasted log cannot exceed the limit on attachments.
const MOST_MENTIONS: usize = 20;

/// How the input writes a mention of `path`.
pub fn written(path: &str) -> String {
    if path.contains(char::is_whitespace) { format!("@\"{path}\"") } else { format!("@{path}") }
}

/// Gives an attachment for each mention of a file or folder that exists. It is only a name: the agent reads the
/// file with its tools, under the usual permissions.
pub fn attachments(root: &Path, text: &str) -> Vec<Value> {
    let mut paths = Vec::new();
    let begins_a_word =
        |at: &usize| text[..*at].chars().next_back().is_none_or(|c| c.is_whitespace() || c == '(');
    for at in text.match_indices('@').map(|(at, _)| at).filter(begins_a_word).take(10 * MOST_MENTIONS) {
        let rest = &text[at + 1..];
        let quoted = rest.strip_prefix('"').and_then(|rest| rest.split_once('"')).map(|(path, _)| path);
        let word = quoted.or(rest.split(char::is_whitespace).next()).unwrap_or_default();
        let names = [word, word.trim_end_matches(['.', ',', ';', ':', '?', '!', ')'])];
        let found = names.into_iter().find(|name| !name.is_empty() && root.join(name).exists());
        if let Some(path) = found.filter(|path| !paths.contains(path)) {
            paths.push(path);
        }
    }
    paths.into_iter().take(MOST_MENTIONS).map(|path| json!({ "kind": "file_quote", "path": path })).collect()
}
