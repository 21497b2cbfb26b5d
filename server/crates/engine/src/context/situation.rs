//! Tells the model where and when it works. Old requests are rebuilt with these words, so they must not change.

use serde_json::Value;
use sidekeep_protocol::facts::{ModifiedFiles, Situation};

pub(crate) fn situation_text(situation: &Situation) -> String {
    format!("Your surroundings:\n{}", lines(situation))
}

pub(crate) fn changed_situation(situation: &Situation) -> String {
    format!("[Your surroundings have changed:\n{}]", lines(situation))
}

fn lines(Situation { workspace, folder, date, system, branch, modified }: &Situation) -> String {
    let mut lines = vec![format!("Workspace root: {}", quoted(workspace))];
    lines.extend(folder.as_deref().map(quoted).map(|folder| {
        format!(
            "The user is in {folder}, and means that by \"here\". Paths and commands still start at the root."
        )
    }));
    lines.push(format!("Date: {date}. System: {system}."));
    lines.extend(branch.as_deref().map(quoted).map(|branch| {
        let files = modified.as_ref().map_or_else(|| "unknown; see git status".to_owned(), file_list);
        format!("Git branch: {branch}. Already modified before the work began: {files}.")
    }));
    lines.join("\n")
}

fn file_list(ModifiedFiles { paths, more }: &ModifiedFiles) -> String {
    let rest = (*more > 0).then(|| format!("{more} more"));
    let items: Vec<_> = paths.iter().map(|path| quoted(path)).chain(rest).collect();
    if items.is_empty() { "nothing".to_owned() } else { items.join(", ") }
}

/// A name can hold line ends, and must not pass for a line of ours.
fn quoted(name: &str) -> String {
    Value::from(name).to_string()
}
