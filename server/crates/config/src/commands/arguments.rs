//! Puts a command's arguments, and the values of its variables, in their places.

use sidekeep_protocol::limits;

const ALL: &str = "ARGUMENTS";

#[derive(Default)]
pub struct Values<'a> {
    /// All that was typed after the command's name.
    pub typed: &'a str,
    /// The number by which `$N` names the first argument. With none, only `$ARGUMENTS` has a meaning.
    pub first: Option<usize>,
    /// The arguments' names, in their order.
    pub names: Vec<String>,
    /// Each is written `${NAME}`.
    pub variables: Vec<(&'static str, String)>,
}

/// Claude Code now counts from 0 and once counted from 1. A command with a `$1` and no other way to its first argument
/// was written for the old rule.
pub(super) fn number_of_first(body: &str) -> usize {
    usize::from(body.contains("$1") && !body.contains("$0") && !body.contains("$ARGUMENTS"))
}

impl Values<'_> {
    /// Appends what was typed if the text has no place for it. Gives `None` if the result is longer than a prompt
    /// may be.
    pub fn fill(&self, body: &str) -> Option<String> {
        let words = words(self.typed);
        let mut pieces = body.split('$');
        let (mut text, mut is_placed) = (pieces.next().unwrap_or_default().to_owned(), false);
        for piece in pieces {
            let argument = self.argument(piece, &words);
            is_placed |= argument.is_some();
            let (value, rest) = argument.or_else(|| self.variable(piece)).unwrap_or(("$", piece));
            text.extend([value, rest]);
            if text.len() > limits::PROMPT {
                return None;
            }
        }
        if !is_placed {
            text.extend(["\n\n", self.typed]);
        }
        Some(text.trim().to_owned())
    }

    /// The argument that `piece`, which follows a `$`, begins by naming, and the rest of the piece. A number with no
    /// argument is left alone, since it may be a price or a part of a script.
    fn argument<'p>(&'p self, piece: &'p str, words: &[&'p str]) -> Option<(&'p str, &'p str)> {
        let Some(first) = self.first else { return Some((self.typed, piece.strip_prefix(ALL)?)) };
        if let Some(rest) = piece.strip_prefix(ALL) {
            let index = rest.strip_prefix('[').and_then(|rest| rest.split_once(']'));
            return match index.and_then(|(index, rest)| Some((index.parse::<usize>().ok()?, rest))) {
                Some((index, rest)) => Some((words.get(index).copied().unwrap_or_default(), rest)),
                None => Some((self.typed, rest)),
            };
        }
        let end =
            piece.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(piece.len());
        let (name, rest) = piece.split_at(end);
        match self.names.iter().position(|known| known == name) {
            Some(index) => Some((words.get(index).copied().unwrap_or_default(), rest)),
            None => Some((*words.get(name.parse::<usize>().ok()?.checked_sub(first)?)?, rest)),
        }
    }

    fn variable<'p>(&'p self, piece: &'p str) -> Option<(&'p str, &'p str)> {
        let (name, rest) = piece.strip_prefix('{')?.split_once('}')?;
        self.variables.iter().find(|(known, _)| *known == name).map(|(_, value)| (value.as_str(), rest))
    }
}

/// Quotes around words make them one. This is not a shell's syntax, in which `#12` and `don't` would be lost.
fn words(typed: &str) -> Vec<&str> {
    let (mut words, mut rest) = (Vec::new(), typed.trim());
    while !rest.is_empty() {
        let quoted = ['"', '\''].into_iter().find_map(|quote| rest.strip_prefix(quote)?.split_once(quote));
        let (word, after) = quoted.or_else(|| rest.split_once(char::is_whitespace)).unwrap_or((rest, ""));
        words.push(word);
        rest = after.trim_start();
    }
    words
}
