//! Turns unified hunks into the protocol's diffs, which are an old text and a new one.

use std::path::Path;

use super::schema::{Diff, ToolCallContent};

#[derive(Default)]
struct Hunk {
    old: String,
    new: String,
}

/// Gives one diff for each hunk, then any remark on what was left out. `show` is applied to each line.
pub fn contents(path: &Path, unified: &str, is_new: bool, show: fn(&str) -> String) -> Vec<ToolCallContent> {
    let (mut hunks, mut remarks) = (Vec::<Hunk>::new(), Vec::new());
    let mut lines = unified.split_terminator('\n').peekable();
    while let Some(line) = lines.next() {
        let end = if lines.next_if(|next| next.starts_with('\\')).is_some() { "" } else { "\n" };
        match (line.split_at_checked(1), hunks.last_mut()) {
            (Some(("@", _)), _) => hunks.push(Hunk::default()),
            (Some((sign @ (" " | "-" | "+"), text)), Some(hunk)) => {
                let text = show(text) + end;
                hunk.old += if sign == "+" { "" } else { &text };
                hunk.new += if sign == "-" { "" } else { &text };
            }
            _ => remarks.push(ToolCallContent::from(line)),
        }
    }
    let diffs =
        hunks.into_iter().map(|hunk| Diff::new(path, hunk.new).old_text((!is_new).then_some(hunk.old)));
    diffs.map(ToolCallContent::from).chain(remarks).collect()
}
