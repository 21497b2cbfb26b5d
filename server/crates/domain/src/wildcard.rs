//! Patterns with one kind of wildcard.

/// Whether `text` matches the pattern, in which `star` stands for any text, or none.
pub fn fits(pattern: &str, star: char, text: &str) -> bool {
    let mut pieces = pattern.split(star);
    let Some(rest) = pieces.next().and_then(|first| text.strip_prefix(first)) else { return false };
    let Some(last) = pieces.next_back() else { return rest.is_empty() };
    pieces
        .try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1))
        .is_some_and(|rest| rest.ends_with(last))
}
