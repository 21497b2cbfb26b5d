//! Splits text into the words that the index lists.

use std::collections::BTreeSet;

use crate::Result;

/// A longer word is known by this many bytes of its start.
const LONGEST: usize = 24;
/// A shorter start of a word would fit too many to be of use.
const SHORTEST_START: usize = 3;
/// A start that fits more words than this is left to FTS5.
const MOST_COMPLETIONS: usize = 200;
/// Of one text, so many different words are listed. Each takes some hundred bytes until the index has stored it.
const MOST_WORDS: usize = 100_000;

/// Lists each word once, with a space between two. The parts of a name in camel case count as words too.
pub fn of_text(text: &str) -> String {
    let (mut found, mut met) = (BTreeSet::new(), BTreeSet::new());
    for word in words(text).filter(|word| met.insert(*word)).take(MOST_WORDS) {
        found.insert(folded(word));
        let letters = word.char_indices().skip(1).zip(word.chars());
        let humps = letters.filter(|((_, next), last)| last.is_lowercase() && next.is_uppercase());
        let bounds: Vec<_> =
            [0].into_iter().chain(humps.map(|((at, _), _)| at)).chain([word.len()]).collect();
        if bounds.len() > 2 {
            let room = (2 * MOST_WORDS).saturating_sub(found.len());
            found.extend(bounds.windows(2).take(room).map(|part| folded(&word[part[0]..part[1]])));
        }
    }
    found.into_iter().collect::<Vec<_>>().join(" ")
}

/// An FTS5 query for all the words, unless nothing can match. They hold only letters and digits, so none can act as
/// an operator. `first_from` gives the first indexed word that does not sort before its argument.
pub fn query(
    text: &str,
    mut first_from: impl FnMut(&str) -> Result<Option<String>>,
) -> Result<Option<String>> {
    let mut wanted: Vec<_> = words(text).map(folded).collect();
    let Some(last) = wanted.pop() else { return Ok(None) };
    let mut terms: Vec<_> = wanted.iter().map(|word| format!("\"{word}\"")).collect();
    if last.chars().count() < SHORTEST_START {
        terms.push(format!("\"{last}\""));
        return Ok(Some(terms.join(" AND ")));
    }
    // For a start with a star, FTS5 gathers every match before it gives the first. Whole words it reads as needed.
    let (mut whole, mut from) = (Vec::new(), last.clone());
    while whole.len() <= MOST_COMPLETIONS
        && let Some(word) = first_from(&from)?.filter(|word| word.starts_with(&last))
    {
        whole.push(format!("\"{word}\""));
        from = word + "\u{1}";
    }
    terms.push(match whole.len() {
        0 => return Ok(None),
        1..=MOST_COMPLETIONS => format!("({})", whole.join(" OR ")),
        _ => format!("\"{last}\"*"),
    });
    Ok(Some(terms.join(" AND ")))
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
