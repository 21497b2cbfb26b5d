//! Finds what a script mentions, with no regard to its syntax.
//!
//! The full parser can overlook a command in a script outside our grammar. This reading cannot tell code from
//! quoted text, but no quirk of syntax hides a plainly written `git reset --hard` from it.

use crate::script::{Part, STAR, Word};

/// The most words that one mentioned command is given.
const WORDS: usize = 64;

/// Returns a command for each stretch between two separators, and one more from each word in it for which
/// `is_of_interest` holds.
pub(crate) fn read(script: &str, is_of_interest: fn(&Word) -> bool) -> Vec<Part> {
    let unquoted = script.replace("\\\n", "").replace(['\'', '"', '\\'], "").replace(['<', '>'], " < ");
    let mut parts = Vec::new();
    for stretch in unquoted.split(|c| ";&|(){}`\n".contains(c)) {
        let word = |text: &str| Word { text: text.replace('*', &STAR.to_string()), is_literal: true };
        let words: Vec<_> = stretch.split_whitespace().map(word).collect();
        for (at, word) in words.iter().enumerate() {
            if at == 0 || is_of_interest(word) {
                parts.push(Part::Command(words[at..].iter().take(WORDS).cloned().collect()));
            }
            if at > 0 && words[at - 1].is("<") {
                parts.push(Part::Reads(word.clone()));
            }
        }
    }
    parts
}
