//! Instructions in their parts, and the text that a model is sent of them.

use std::collections::BTreeSet;
use std::sync::Arc;

/// No compaction can shrink instructions, so imports may take only a quarter of a window. A token has about four bytes.
const IMPORTED_BYTES_FOR_A_TOKEN: u64 = 1;

/// What one file says.
#[derive(Clone, Debug, PartialEq)]
pub struct Passage {
    pub(super) text: Arc<str>,
    /// The file's name, if another file imported it.
    pub(super) import: Option<String>,
}

impl Passage {
    pub(crate) fn new(text: &str) -> Self {
        Self { text: text.into(), import: None }
    }

    /// Gives each passage once, however many files import it. The model is left to read an import for which a window
    /// of this many tokens has no room.
    pub fn join<'a>(passages: impl IntoIterator<Item = &'a Self>, window: u64) -> String {
        let mut room = window.saturating_mul(IMPORTED_BYTES_FOR_A_TOKEN);
        let (mut seen, mut parts) = (BTreeSet::new(), Vec::new());
        for Self { text, import } in passages {
            if !seen.insert((import, text)) {
                continue;
            }
            parts.push(match (import, room.checked_sub(text.len() as u64)) {
                (None, _) => text.to_string(),
                (Some(name), Some(rest)) => {
                    room = rest;
                    format!("The imported file {name}:\n\n{text}")
                }
                (Some(name), None) => format!(
                    "[The imported file {name} is too long to stay in your context. Read the parts that your task needs.]"
                ),
            });
        }
        parts.join("\n\n")
    }
}
