//! A list of any length, in a sentence.

/// The names of a list that are written out.
const NAMES_SHOWN: usize = 5;

/// Names the first few of a list, and counts the rest.
pub fn first_few<'a>(names: impl IntoIterator<Item = &'a String, IntoIter: ExactSizeIterator>) -> String {
    let names = names.into_iter();
    let more = names.len().saturating_sub(NAMES_SHOWN);
    let first = names.take(NAMES_SHOWN).map(String::as_str).collect::<Vec<_>>().join(", ");
    if more == 0 { first } else { format!("{first} and {more} more") }
}
