//! Reads the part of bash's language that we understand, and refuses every other script.
//!
//! Only a script that is read here can be allowed by a rule, by plan mode or as one that only reads. So each
//! function names the forms that it accepts, and returns `None` at anything else: a form that nobody thought
//! of leads to a question, and never to a command that runs unseen. Nothing here recurses.
//!
//! `tokens`, `words` and `documents` cut the text into lists of tokens, one for the script and one for each
//! substitution in it. `commands` then reads each list alone. `tests/beside_bash.rs` compares the result with
//! what bash runs, so give its generator every form that you add.

mod commands;
mod documents;
mod tokens;
mod words;

use crate::script::{Outline, Part};

/// Returns what the script would do, or `None` if any of it lies outside the grammar.
pub(crate) fn read(script: &str) -> Option<Outline> {
    // Bash uses some control characters as marks of its own.
    if script.contains(|c: char| c.is_ascii_control() && !matches!(c, '\t' | '\n' | '\r')) {
        return None;
    }
    let tokenized = tokens::tokenize(script)?;
    let mut outline = Outline { has_expansions: tokenized.has_expansions, ..Outline::default() };
    for list in tokenized.lists {
        commands::read(list, &tokenized.documents, &mut outline)?;
    }
    if tokenized.evaluates {
        outline.parts.push(Part::Evaluates);
    }
    Some(outline)
}

/// Refuses the script, by way of `?`, unless the condition holds.
fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}

fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Splits off the name of a variable that the text starts with. The name is empty if there is none.
fn split_name(text: &str) -> (&str, &str) {
    if text.starts_with(|c: char| c.is_ascii_digit()) {
        return ("", text);
    }
    text.split_at(text.find(|c| !is_name_character(c)).unwrap_or(text.len()))
}

/// Returns the variable that a word such as `a=1` or `a+=1` assigns to, and the source of the value.
fn split_assignment(source: &str) -> Option<(&str, &str)> {
    let (name, rest) = split_name(source);
    require(!name.is_empty())?;
    Some((name, rest.strip_prefix('=').or_else(|| rest.strip_prefix("+="))?))
}
