//! Notices where the shell parser reads a script otherwise than bash does, so that a command could go unseen.

use std::collections::BTreeSet;

use brush_parser::Token;
use brush_parser::ast::IoHereDocument;

pub(super) const OPENERS: [&str; 3] = ["$(", "${", "$["];

/// In `a <<E $(b)`, the tokenizer would make `b` an argument of `a`. Any `<<` may be an operator, so the line
/// is read from each. A reading is its open quote, and whether a backslash came last.
pub(super) fn substitutes_before_a_document(script: &str) -> bool {
    /// Quoting that is not followed here, so the line may never end.
    const ENDLESS: Option<char> = Some('`');
    let mut readings = BTreeSet::new();
    for (at, c) in script.char_indices() {
        let (before, rest) = script.split_at(at);
        if !readings.is_empty() && OPENERS.iter().any(|open| rest.starts_with(open)) {
            return true;
        }
        let advance = |(quote, is_escaped)| match (quote, c) {
            _ if is_escaped || quote == ENDLESS => Some((quote, false)),
            (None, '\n') => None,
            (None, '\'') if before.ends_with('$') => Some((ENDLESS, false)),
            (None, '\'' | '"') => Some((Some(c), false)),
            (None | Some('"'), '`') => Some((ENDLESS, false)),
            (None | Some('"'), '\\') => Some((quote, true)),
            _ => Some((quote.filter(|quote| *quote != c), false)),
        };
        readings = readings.into_iter().filter_map(advance).collect();
        if rest.starts_with("<<") && !rest.starts_with("<<<") && !before.ends_with('<') {
            readings.insert((None, false));
        }
    }
    false
}

/// The tokenizer can drop a document in a substitution. In arithmetic it drops comments and documents, though
/// bash knows neither there.
pub(super) fn lost_text(script: &str, tokens: &[Token]) -> bool {
    let texts = || tokens.iter().map(Token::to_str);
    let opens_twice = texts().zip(texts().skip(1)).any(|pair| pair == ("(", "("));
    let has_arithmetic = opens_twice || texts().any(|text| text.contains("$((") || text.contains("$["));
    let hashes_kept = || texts().map(|text| text.matches('#').count()).sum::<usize>();
    (has_arithmetic && hashes_kept() < script.matches('#').count())
        || (opens_twice && script.contains("<<"))
        || texts().any(|text| text.contains("$(") && text.contains("<<") && !script.contains(text))
}

/// The parser takes a substitution for text when it cannot find the end.
pub(super) fn hides_code(text: &str, following: &str) -> bool {
    text.contains('`')
        || OPENERS.iter().any(|open| text.contains(open))
        || (text.ends_with('$') && following.starts_with(['(', '{', '[', '\\']))
}

/// The parser ends a substitution at a `)` in a comment.
pub(super) fn ends_in_a_comment(script: &str) -> bool {
    let line = script.rsplit('\n').next().unwrap_or_default();
    line.split([' ', '\t', ';', '&', '|', '(', ')']).any(|word| word.starts_with('#'))
}

/// Bash joins continued lines before it looks for a document's end.
pub(super) fn ends_elsewhere(document: &IoHereDocument) -> bool {
    let text = &document.doc.value;
    let is_end = |line: &str| line.trim_start_matches('\t') == document.here_end.value;
    text.ends_with("\\\n") || (text.contains("\\\n") && text.replace("\\\n", "").lines().any(is_end))
}

/// What was taken for arithmetic, or for a parameter, may hold a command in these forms.
pub(super) fn is_unclear(expression: &str) -> bool {
    ["\\$", "\\`", "<(", ">(", " #"].iter().any(|form| expression.contains(form))
        || expression.matches('(').count() != expression.matches(')').count()
}
