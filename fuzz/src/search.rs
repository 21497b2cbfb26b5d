//! The words of the search index, and the queries for them.

use std::collections::BTreeSet;

use sidekeep_journal::parsers::words;

/// A text finds itself, and nothing in it acts as an operator.
pub fn check(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let indexed: BTreeSet<_> = words::of_text(&text).split(' ').map(str::to_owned).collect();
    let query = words::query(&text, |from| Ok(indexed.range(from.to_owned()..).next().cloned())).unwrap();
    assert_eq!(query.is_some(), text.contains(char::is_alphanumeric));
    let Some(query) = query else { return false };
    assert!(query.split('"').skip(1).step_by(2).all(|word| indexed.contains(word)), "{query}");
    let operators = ["", "(", ")", "*", " AND ", " AND (", " OR "];
    assert!(query.split('"').step_by(2).all(|between| operators.contains(&between)), "{query}");
    true
}
