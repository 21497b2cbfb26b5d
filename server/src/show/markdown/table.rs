//! Fits a table to a width, and loses none of its text.

use pulldown_cmark::Alignment;

use super::text::Text;
use crate::show::{Line, style};

const SEPARATOR: &str = " │ ";
const SEPARATOR_WIDTH: usize = 3;
/// A column is as wide as its longest word, up to the first of these lengths with which all columns fit.
const LONGEST_WHOLE_WORDS: [usize; 2] = [40, 20];

pub struct Table {
    pub alignments: Vec<Alignment>,
    /// The first row is the heading.
    pub rows: Vec<Vec<Text>>,
}

impl Table {
    pub fn lines(&self, width: usize) -> Vec<Line> {
        match LONGEST_WHOLE_WORDS.into_iter().find_map(|word| self.column_widths(width, word)) {
            Some(widths) => self.grid(&widths),
            None => self.records(width),
        }
    }

    /// Narrow columns get all that they need, and wide ones share the rest. Gives `None` if there are too many.
    fn column_widths(&self, width: usize, longest_whole_word: usize) -> Option<Vec<usize>> {
        let columns = self.alignments.len();
        let widest = |measure: fn(&Text) -> usize| -> Vec<usize> {
            let of = |column| self.rows.iter().filter_map(|row| row.get(column)).map(measure).max();
            (0..columns).map(|column| of(column).unwrap_or_default()).collect()
        };
        let wanted = widest(Text::width);
        let mut widths = widest(Text::widest_word);
        widths.iter_mut().for_each(|width| *width = longest_whole_word.min(*width));
        let needed = widths.iter().sum::<usize>() + SEPARATOR_WIDTH * columns.saturating_sub(1);
        for _ in 0..width.checked_sub(needed)? {
            let cramped = (0..columns).filter(|column| widths[*column] < wanted[*column]);
            let Some(narrowest) = cramped.min_by_key(|column| widths[*column]) else { break };
            widths[narrowest] += 1;
        }
        Some(widths)
    }

    fn grid(&self, widths: &[usize]) -> Vec<Line> {
        let bars: Vec<_> = widths.iter().map(|width| "─".repeat(*width)).collect();
        let rule = Line::of(style::DIM, bars.join("─┼─"));
        let rows: Vec<_> = self.rows.iter().map(|row| self.grid_row(row, widths)).collect();
        // Without rules, a cell of several lines would read as several rows.
        let has_tall_rows = rows.iter().skip(1).any(|lines| lines.len() > 1);
        let mut lines = Vec::new();
        for (number, row) in rows.into_iter().enumerate() {
            if number == 1 || (number > 1 && has_tall_rows) {
                lines.push(rule.clone());
            }
            lines.extend(row);
        }
        lines
    }

    fn grid_row(&self, row: &[Text], widths: &[usize]) -> Vec<Line> {
        let cells: Vec<_> = row.iter().zip(widths).map(|(cell, width)| cell.wrap(*width, false)).collect();
        let height = cells.iter().map(Vec::len).max().unwrap_or_default().max(1);
        let line = |number: usize| {
            let mut line = Line::default();
            for (column, cell) in cells.iter().enumerate() {
                let part = cell.get(number).map(|(part, _)| part.clone()).unwrap_or_default();
                let spare = widths[column].saturating_sub(part.width());
                let before = match self.alignments[column] {
                    Alignment::Right => spare,
                    Alignment::Center => spare / 2,
                    Alignment::Left | Alignment::None => 0,
                };
                line = line.and(style::PLAIN, " ".repeat(before)).then(part);
                if column + 1 < cells.len() {
                    line = line.and(style::PLAIN, " ".repeat(spare - before)).and(style::DIM, SEPARATOR);
                }
            }
            line
        };
        (0..height).map(line).collect()
    }

    /// Sets each row as a list of its cells, with their headings.
    fn records(&self, width: usize) -> Vec<Line> {
        let Some((heading, rows)) = self.rows.split_first() else { return Vec::new() };
        let name_width = heading.iter().map(Text::width).max().unwrap_or_default().min(width / 3);
        let widths = [name_width, width.saturating_sub(name_width + SEPARATOR_WIDTH)];
        let rule =
            Line::of(style::DIM, format!("{}─┼─{}", "─".repeat(widths[0]), "─".repeat(widths[1].min(20))));
        let empty: Vec<_> = heading.iter().map(|_| Text::default()).collect();
        let mut lines = Vec::new();
        for row in rows.iter().chain(rows.is_empty().then_some(&empty)) {
            lines.extend((!lines.is_empty()).then(|| rule.clone()));
            for (name, cell) in heading.iter().zip(row) {
                let (names, values) = (name.wrap(widths[0], false), cell.wrap(widths[1], false));
                for number in 0..names.len().max(values.len()) {
                    let [name, value] = [&names, &values]
                        .map(|parts| parts.get(number).map(|(part, _)| part.clone()).unwrap_or_default());
                    let spare = " ".repeat(widths[0].saturating_sub(name.width()));
                    lines.push(name.and(style::PLAIN, spare).and(style::DIM, SEPARATOR).then(value));
                }
            }
        }
        lines
    }
}
