//! Shows a model's Markdown as it arrives. Its last rows stay live, since later text can still change them.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::markdown::{Code, Page, Row, Setting};
use super::{Line, Screen};

/// This many rows of an open block stay live. The rest is printed, so that it can be scrolled while it grows.
/// Only a table stays live as a whole, since its last row can change the width of its first.
const LIVE_ROWS: usize = 6;
/// An open block is set again only when it has grown by this share, so that a huge one costs linear time.
const GROWTH: usize = 200;

#[derive(Default)]
pub struct Prose {
    /// The text from the start of the last block on.
    open: String,
    /// This much of it has been printed.
    shown: usize,
    /// Its length when it was last set.
    settled: usize,
    /// The last piece ended in a carriage return, of which the next piece may make a line end.
    has_return: bool,
    code: RefCell<BTreeMap<usize, Code>>,
}

impl Prose {
    pub fn push(&mut self, text: &str, screen: &mut Screen) {
        let mut text = format!("{}{text}", if self.has_return { "\r" } else { "" }).replace("\r\n", "\n");
        self.has_return = text.ends_with('\r');
        text.truncate(text.len() - usize::from(self.has_return));
        if !screen.is_live() {
            return screen.stream(&text);
        }
        // The parser would take a lone carriage return for a line end, which hides that there was one.
        self.open.push_str(&text.replace('\r', r"\r"));
        let growth = self.open.len() - self.settled;
        if (text.contains('\n') || growth > screen.size().0) && growth * GROWTH >= self.open.len() {
            self.print_settled_rows(screen);
        }
        screen.touch();
    }

    pub fn finish(mut self, screen: &mut Screen) {
        if !screen.is_live() {
            return screen.stream(if self.has_return { "\r" } else { "" });
        }
        if !self.open.ends_with('\n') {
            self.open.push('\n');
        }
        self.set(screen).rows.iter().for_each(|row| print(row, screen));
    }

    /// The rows that have not been printed.
    pub fn rows(&self, screen: &Screen) -> Vec<Line> {
        let (width, height) = screen.size();
        let rows = self.set(screen).rows;
        let is_needless = |row: &&Row| row.line.is_none() && screen.is_after_gap();
        let visible = rows[rows.len().saturating_sub(height)..].iter().skip_while(is_needless);
        visible.flat_map(|row| row.line.clone().unwrap_or_default().wrap(width)).collect()
    }

    fn set(&self, screen: &Screen) -> Setting {
        let (width, has_colour) = (screen.size().0, screen.has_colour());
        Page { source: &self.open, shown: self.shown, width, has_colour }.set(&mut self.code.borrow_mut())
    }

    fn print_settled_rows(&mut self, screen: &mut Screen) {
        let Setting { rows, closed } = self.set(screen);
        let first_live = rows.get(rows.len().saturating_sub(LIVE_ROWS)).map_or(0, |row| row.end);
        for row in rows.iter().take_while(|row| row.end <= closed || row.end < first_live) {
            print(row, screen);
            self.shown = self.shown.max(row.end);
        }
        self.open.drain(..closed);
        self.shown = self.shown.saturating_sub(closed);
        self.settled = self.open.len();
        let code = self.code.take().into_iter();
        self.code =
            RefCell::new(code.filter_map(|(start, code)| Some((start.checked_sub(closed)?, code))).collect());
    }
}

fn print(row: &Row, screen: &mut Screen) {
    match &row.line {
        Some(line) => screen.print(line),
        None => screen.gap(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gives what stays on a terminal after `text` has come in pieces of `size` characters.
    fn shown(text: &str, size: usize) -> String {
        let (mut screen, mut prose) = (Screen::terminal_in_memory(), Prose::default());
        for piece in text.chars().collect::<Vec<_>>().chunks(size) {
            prose.push(&String::from_iter(piece), &mut screen);
            prose.rows(&screen);
        }
        prose.finish(&mut screen);
        screen.take()
    }

    fn plain(text: &str, size: usize) -> String {
        anstream::adapter::strip_str(&shown(text, size)).to_string()
    }

    #[test]
    fn marks_that_belong_to_code_stay_and_those_of_emphasis_go() {
        assert_eq!(plain("**Run** *it* ~~not~~ `a ** b` now", 99), "Run it not a ** b now\n");
        for text in [
            "2 ** 3 ** 4",
            "src/**/*.rs and lib/**/*.rs",
            "a `tick",
            "f(**kwargs)",
            "a*b*c in __init__.py",
            "Vec<String> from ~/a to ~/b",
            "[1]: https://example.invalid/a",
        ] {
            assert_eq!(plain(text, 99), format!("{text}\n"));
        }
        assert_eq!(plain("- [TODO]: later", 99), "• [TODO]: later\n");
    }

    #[test]
    fn a_text_is_set_the_same_however_it_is_cut() {
        let words =
            "a **long item** with `some code`, [a link](https://example.invalid/x) and 日本語 &amp; more ";
        let (long, code) = (words.repeat(12), "/* one\n   two */\n\nlet x =\t\"a\";\n".repeat(4));
        let nested: String = code.lines().map(|line| format!("   {line}\n")).collect();
        let table = format!("| A | B |\n|---|--:|\n{}", format!("| {words} | 2 |\n").repeat(5));
        let text = format!(
            "# Title\r\n\r\nIntro:\n{table}\n1. {long}\n   - [x] inner\n\n2. Code:\n   ```rust\n{nested}   ```\n\n\
             > {long}\n>\n> Second.\n\n```rust\n{code}```\n---\nSetext\n===\n\n    indented\n\n    more\n\nThe end."
        );
        let whole = shown(&text, usize::MAX);
        for size in [1, 7, 64] {
            assert_eq!(shown(&text, size), whole, "in pieces of {size}");
        }
    }

    #[test]
    fn no_word_is_lost_or_repeated_whatever_stands_between_the_words() {
        let marks = [
            " ",
            " ",
            " ",
            " ",
            "\n",
            "\n\n",
            " **",
            "** ",
            " `",
            "` ",
            "\n- ",
            "\n  ",
            "\n> ",
            "\n```\n",
            "\n# ",
            " _",
            "\n1. ",
            "\n    ",
            "\n---\n",
            " <b> ",
            " [",
            "] ",
            "\t",
            " é ",
            "\n\n| a | b |\n|-|-|\n| c | d |\n\n",
        ];
        let mut dice = 1_usize;
        for round in 0..45 {
            let mut text = String::new();
            for word in 0..200 {
                dice = dice.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
                // Some texts have few breaks, and so long paragraphs.
                let mark = marks[(dice >> 33) % marks.len()];
                text +=
                    &format!("w{word}x{}", if round % 3 == 0 && mark.contains('\n') { " " } else { mark });
            }
            let shown = plain(&text, 5 + round % 20);
            let wrong: Vec<_> =
                (0..200).filter(|word| shown.matches(&format!("w{word}x")).count() != 1).collect();
            assert!(wrong.is_empty(), "{wrong:?} of {text:?} in\n{shown}");
        }
    }

    #[test]
    fn a_table_fits_the_screen_and_keeps_its_words() {
        for columns in [2, 5, 14] {
            let row = |name: &str| {
                (0..columns).map(|n| format!("| {name}{n}x and some words ")).collect::<String>()
            };
            let shown = plain(&format!("{}|\n{}|\n{}|\n", row("head"), "|-".repeat(columns), row("cell")), 9);
            assert!(
                shown.lines().all(|line| line.chars().count() < 80 && line.contains(['│', '┼'])),
                "{shown}"
            );
            assert!((0..columns).all(|n| shown.contains(&format!("cell{n}x"))), "{shown}");
        }
    }
}
