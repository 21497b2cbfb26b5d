//! The rows of a list in which one entry can be selected.

use std::ops::Range;

use crate::show::{Line, style};

/// Chooses which of `count` entries to show, so that the selected one is among them.
pub fn window(count: usize, selected: usize, room: usize) -> Range<usize> {
    let first = selected.saturating_sub(room / 2).min(count.saturating_sub(room));
    first..count.min(first + room)
}

/// The label is padded to `label_width`, so that descriptions stand in a column. A mark shows the selection too,
/// since not every terminal has colour.
pub fn row(is_selected: bool, label: &str, label_width: usize, description: &str) -> Line {
    let label_style = if is_selected { style::ACCENT.bold() } else { style::PLAIN };
    let row = Line::of(label_style, if is_selected { "▸ " } else { "  " });
    let label = Line::of(label_style, label);
    if description.is_empty() {
        return row.then(label);
    }
    let label = label.clip(label_width);
    let spare = " ".repeat(label_width.saturating_sub(label.width()) + 2);
    row.then(label).and(style::PLAIN, spare).then(Line::start_of(style::DIM, description))
}

pub fn widest<'a>(labels: impl Iterator<Item = &'a str>) -> usize {
    labels.map(|label| Line::of(style::PLAIN, label).width()).max().unwrap_or_default()
}
