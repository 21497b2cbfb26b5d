//! Setting Markdown as rows of a terminal.

use std::collections::BTreeMap;

use crate::show::markdown::{Page, Row};

/// No row can move the cursor, and a text that is set again from one of its rows neither loses nor repeats a letter.
pub fn check(input: &[u8]) -> bool {
    let source = &*String::from_utf8_lossy(input);
    let (width, has_colour) = (10 + input.len() % 70, input.len().is_multiple_of(2));
    let rows_from = |shown| Page { source, shown, width, has_colour }.set(&mut BTreeMap::new()).rows;
    let rows = rows_from(0);
    assert!(!text_of(&rows).contains(|letter: char| letter.is_control() && letter != '\t'));

    let breaks: Vec<_> = (1..rows.len()).filter(|next| rows[*next].end > rows[next - 1].end).collect();
    for next in breaks.iter().copied().step_by(1 + breaks.len() / 4) {
        let again = rows_from(rows[next - 1].end);
        assert_eq!(letters(&again), letters(&rows[next..]), "from {}", rows[next - 1].end);
    }
    !rows.is_empty()
}

fn text_of(rows: &[Row]) -> String {
    rows.iter().filter_map(|row| Some(row.line.as_ref()?.render(false))).collect()
}

fn letters(rows: &[Row]) -> String {
    text_of(rows).matches(|letter: char| letter.is_ascii_alphabetic()).collect()
}
