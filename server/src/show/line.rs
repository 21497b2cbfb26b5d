//! A line of styled text that is safe to show, and how it is fitted to a width.

use std::fmt::Write;

use anstyle::Style;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::safe::defuse;

/// The styles use only the terminal's own palette, so that light and dark themes both work.
pub mod style {
    use anstyle::{AnsiColor, Style};
    use sidekeep_protocol::Status;
    use sidekeep_protocol::transcript::Tone;

    pub const PLAIN: Style = Style::new();
    pub const BOLD: Style = Style::new().bold();
    pub const DIM: Style = Style::new().dimmed();
    pub const ACCENT: Style = AnsiColor::Cyan.on_default();
    pub const GOOD: Style = AnsiColor::Green.on_default();
    pub const WARNING: Style = AnsiColor::Yellow.on_default();
    pub const BAD: Style = AnsiColor::Red.on_default();

    pub fn of_tone(tone: Tone) -> Style {
        match tone {
            Tone::Plain => DIM,
            Tone::Good => GOOD,
            Tone::Warning => WARNING,
            Tone::Bad => BAD,
        }
    }

    pub fn of_status(status: Status) -> Style {
        match status {
            Status::Idle => PLAIN,
            Status::Running => GOOD,
            Status::Waiting | Status::Interrupted => WARNING,
        }
    }
}

const TAB: &str = "    ";
/// No row shows more than this many bytes of a text.
const LONGEST_ROW: usize = 1000;

#[derive(Clone, Debug, Default)]
pub struct Line {
    spans: Vec<(Style, String)>,
}

/// What a terminal draws as one character.
struct Cell<'a> {
    style: Style,
    text: &'a str,
    width: usize,
}

impl Line {
    pub fn of(style: Style, text: impl AsRef<str>) -> Self {
        Self::default().and(style, text)
    }

    /// As much of `text` as any one row could show, with each run of white space as one space.
    pub fn start_of(style: Style, text: &str) -> Self {
        let start = &text[..text.floor_char_boundary(LONGEST_ROW)];
        let words: Vec<_> = start.split_ascii_whitespace().collect();
        Self::of(style, words.join(" ")).and(style::DIM, if start.len() < text.len() { "…" } else { "" })
    }

    pub fn and(mut self, style: Style, text: impl AsRef<str>) -> Self {
        self.push(style, &defuse(text.as_ref()));
        self
    }

    pub fn then(mut self, rest: Self) -> Self {
        self.spans.extend(rest.spans);
        self
    }

    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    pub fn width(&self) -> usize {
        self.cells().map(|cell| cell.width).sum()
    }

    /// The start of the line, with an ellipsis if there is more.
    pub fn clip(&self, width: usize) -> Self {
        let mut cells = Vec::new();
        let mut used = 0;
        for cell in self.cells() {
            if used + cell.width > width {
                while used >= width && !cells.is_empty() {
                    used -= cells.pop().map_or(0, |cell: Cell| cell.width);
                }
                return Self::from_cells(&cells).and(style::DIM, "…");
            }
            used += cell.width;
            cells.push(cell);
        }
        Self::from_cells(&cells)
    }

    /// Gives at least one row. Rows break after a space where they can, and lose nothing.
    pub fn wrap(&self, width: usize) -> Vec<Self> {
        let mut rows = Vec::new();
        let mut row: Vec<Cell> = Vec::new();
        let mut used = 0;
        for cell in self.cells() {
            while used + cell.width > width && !row.is_empty() {
                let end = row.iter().rposition(|cell| cell.text == " ").map_or(row.len(), |space| space + 1);
                rows.push(Self::from_cells(&row[..end]));
                used -= row.drain(..end).map(|cell| cell.width).sum::<usize>();
            }
            used += cell.width;
            row.push(cell);
        }
        rows.push(Self::from_cells(&row));
        rows
    }

    pub fn render(&self, colour: bool) -> String {
        let mut text = String::new();
        for (style, span) in &self.spans {
            let style = if colour { *style } else { style::PLAIN };
            write!(text, "{style}{span}{style:#}").ok();
        }
        text
    }

    fn push(&mut self, style: Style, safe: &str) {
        match self.spans.last_mut() {
            Some((last, text)) if *last == style => text.push_str(safe),
            _ if safe.is_empty() => {}
            _ => self.spans.push((style, safe.to_owned())),
        }
    }

    fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        self.spans.iter().flat_map(|(style, span)| {
            let texts = span.graphemes(true).map(|text| if text == "\t" { TAB } else { text });
            texts.map(|text| Cell { style: *style, text, width: text.width() })
        })
    }

    fn from_cells(cells: &[Cell]) -> Self {
        let mut line = Self::default();
        for cell in cells {
            line.push(cell.style, cell.text);
        }
        line
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrapping_and_clipping_fit_any_width_and_wrapping_loses_nothing() {
        let text = "one two 日本語のテキスト a-very-long-word e\u{301}  end";
        let line = Line::of(style::PLAIN, text);
        for width in 2..50 {
            let rows = line.wrap(width);
            assert!(rows.iter().all(|row| row.width() <= width), "{width}");
            assert_eq!(rows.iter().map(|row| row.render(false)).collect::<String>(), text);
            assert!(line.clip(width).width() <= width);
        }
        assert_eq!(line.wrap(10)[0].render(false), "one two ");
        assert_eq!(line.clip(11).render(false), "one two 日…");
    }
}
