//! Splits text into the words that the index lists.

use std::collections::BTreeSet;

/// A longer word is known by this many bytes of its start.
const LONGEST: usize = 24;
/// A shorter start of a word would fit too many to be of use.
const SHORTEST_START: usize = 3;

/// Each word once, with a space between two. The parts of a name in camel case count as words too.
pub fn of_text(text: &str) -> String {
    let mut found = BTreeSet::new();
    for word in words(text).collect::<BTreeSet<_>>() {
        found.insert(folded(word));
        let letters = word.char_indices().skip(1).zip(word.chars());
        let humps = letters.filter(|((_, next), last)| last.is_lowercase() && next.is_uppercase());
        let bounds: Vec<_> =
            [0].into_iter().chain(humps.map(|((at, _), _)| at)).chain([word.len()]).collect();
        if bounds.len() > 2 {
            found.extend(bounds.windows(2).map(|part| folded(&word[part[0]..part[1]])));
        }
    }
    found.into_iter().collect::<Vec<_>>().join(" ")
}

/// An FTS5 query for all the words. They hold only letters and digits, so none can act as an operator.
pub fn query(text: &str) -> Option<String> {
    let mut terms: Vec<_> = words(text).map(|word| format!("\"{}\"", folded(word))).collect();
    if words(text).last()?.chars().count() >= SHORTEST_START {
        terms.last_mut()?.push('*');
    }
    Some(terms.join(" "))
}

/// Chinese, Japanese and Thai put no space between words, so there each character is one.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let stands_alone =
        |c: char| matches!(c, '\u{e00}'..='\u{eff}' | '\u{2e80}'..='\u{9fff}' | '\u{20000}'..='\u{3ffff}');
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = &rest[rest.find(char::is_alphanumeric)?..];
        let end = match rest.chars().next()? {
            first if stands_alone(first) => first.len_utf8(),
            _ => rest.find(|c: char| !c.is_alphanumeric() || stands_alone(c)).unwrap_or(rest.len()),
        };
        let (word, after) = rest.split_at(end);
        rest = after;
        Some(word)
    })
}

fn folded(word: &str) -> String {
    let mut lower = word.to_lowercase();
    lower.truncate(lower.floor_char_boundary(LONGEST));
    lower
}
