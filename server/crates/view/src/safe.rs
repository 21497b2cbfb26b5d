//! Keeps text from acting on a terminal.

use std::fmt::Write;

use serde::Serialize;
use sidekeep_protocol::rpc::to_raw;

/// Gives one line of text, with whatever could move the cursor, command the terminal or reorder the line
/// spelled out as an escape. Tabs stay.
pub fn defuse(text: &str) -> String {
    spell_out(text, acts_on_terminal)
}

/// Does what `defuse` does, for text of several lines.
pub fn defuse_lines(text: &str) -> String {
    spell_out(&text.replace("\r\n", "\n"), |c| c != '\n' && acts_on_terminal(c))
}

/// Also spells out invisible characters, since nothing may hide in what a person approves.
pub fn reveal(text: &str) -> String {
    spell_out(text, |c| acts_on_terminal(c) || is_invisible(c))
}

/// Writes JSON on one line that means the same as usual, and is safe to show.
pub fn json(value: &impl Serialize) -> String {
    let raw = to_raw(value);
    let mut safe = String::with_capacity(raw.get().len());
    for c in raw.get().chars() {
        if acts_on_terminal(c) {
            write!(safe, "\\u{:04x}", u32::from(c)).ok();
        } else {
            safe.push(c);
        }
    }
    safe
}

/// Matches C0, DEL and C1, the line and paragraph separators, and the bidirectional overrides and isolates.
fn acts_on_terminal(c: char) -> bool {
    (c.is_control() && c != '\t') || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Matches an invisible character, or a blank that a shell does not take for one. Prose has honest uses for them.
fn is_invisible(c: char) -> bool {
    let format =
        matches!(c, '\u{ad}' | '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2060}'..='\u{2064}' | '\u{feff}');
    format || matches!(c, '\u{e0000}'..='\u{e007f}') || (c.is_whitespace() && !c.is_ascii())
}

fn spell_out(text: &str, chosen: impl Fn(char) -> bool) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if chosen(c) {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    fn every_character() -> String {
        (char::MIN..=char::MAX).collect()
    }

    #[test]
    fn no_control_character_but_a_tab_survives() {
        let left: String = defuse(&every_character()).chars().filter(|c| c.is_control()).collect();
        assert_eq!(left, "\t");
        assert_eq!(defuse("a\x1b[2J\u{9b}\r\u{202e}é"), r"a\u{1b}[2J\u{9b}\r\u{202e}é");
        assert_eq!(defuse_lines("a\r\nb\rc\n"), "a\nb\\rc\n");
    }

    #[test]
    fn an_approval_shows_invisible_characters_that_prose_keeps() {
        assert_eq!(reveal("rm\u{a0}a\u{200b}"), r"rm\u{a0}a\u{200b}");
        assert_eq!(defuse("👩\u{200d}💻"), "👩\u{200d}💻");
    }

    #[test]
    fn safe_json_means_the_same() {
        let text = every_character();
        let encoded = json(&text);
        assert!(!encoded.contains(|c: char| c.is_control() || c == '\u{202e}'));
        assert_eq!(serde_json::from_str::<String>(&encoded).unwrap(), text);
    }
}
