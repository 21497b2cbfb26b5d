//! The blocks of an item's body, each cut to what a terminal has room for.

use std::collections::BTreeMap;
use std::ops::Range;

use anstream::adapter::strip_str;
use anstyle::Style;
use sidekeep_protocol::facts::{Todo, TodoStatus};
use sidekeep_protocol::transcript::{Block, BlockKind};
use unicode_segmentation::UnicodeSegmentation;

use super::safe::reveal;
use super::{Line, Screen, sessions, style, words};

const DIFF_LINES: usize = 40;
const OUTPUT_LINES: usize = 6;
const TEXT_LINES: usize = 20;
/// A line of text is cut after this many columns.
const LINE_COLUMNS: usize = 2000;
const TODOS_SHOWN: usize = 12;
pub(super) const WRAPPED_DIFF_LINE: &str = "       ┆ ";

/// A quote is cut after `quote_lines`.
pub(super) fn print_block(block: &Block, quote_lines: usize, screen: &mut Screen) {
    match block.kind {
        BlockKind::Output => print_output(&block.text, screen),
        BlockKind::Diff => print_diff(&block.text, Some(DIFF_LINES), screen),
        BlockKind::Todos => print_todos(&block.todos, screen),
        BlockKind::Quote | BlockKind::Command | BlockKind::Json | BlockKind::Markdown => {
            print_quote(&block.text, quote_lines, screen)
        }
        BlockKind::Text | BlockKind::Error => {
            let indent = Line::of(style::PLAIN, "  ");
            print_lines(indent, style::PLAIN, &block.text, TEXT_LINES, screen);
        }
    }
}

/// Prints the first lines of `text` after `lead`, and indents the later ones as far.
pub(super) fn print_lines(mut lead: Line, style: Style, text: &str, limit: usize, screen: &mut Screen) {
    let indent = Line::of(style::PLAIN, " ".repeat(lead.width()));
    let mut lines = text.trim_end().split('\n').map(|line| line.strip_suffix('\r').unwrap_or(line));
    for line in lines.by_ref().take(limit) {
        screen.print_beside(&lead, &indent, &Line::of(style, line).clip(LINE_COLUMNS));
        lead = indent.clone();
    }
    print_rest(lines.count(), "more line", screen);
}

/// Of a long list, this prints the part where the work stands.
pub(super) fn print_todos(todos: &[Todo], screen: &mut Screen) {
    let done = todos.iter().take_while(|todo| todo.status == TodoStatus::Done).count();
    let start = done.min(todos.len().saturating_sub(TODOS_SHOWN));
    for todo in todos.iter().skip(start).take(TODOS_SHOWN) {
        screen.print(&Line::of(style::PLAIN, "  ").then(sessions::todo(todo)).clip(screen.size().0));
    }
    print_rest(todos.len().saturating_sub(start + TODOS_SHOWN), "more item", screen);
}

/// Prints the end of a command's output, where the verdict usually is.
fn print_output(output: &str, screen: &mut Screen) {
    let lines: Vec<&str> = output.lines().filter(|line| !line.trim().is_empty()).collect();
    let skipped = lines.len().saturating_sub(OUTPUT_LINES);
    print_rest(skipped, "earlier line", screen);
    for line in &lines[skipped..] {
        screen.print(&Line::of(style::DIM, format!("  │ {}", output_line(line))).clip(screen.size().0));
    }
}

/// Keeps only the last state of a progress bar, and drops colours, which would only show as escapes.
pub fn output_line(line: &str) -> String {
    strip_str(line.trim_end().rsplit('\r').next().unwrap_or_default()).to_string()
}

/// Prints the first lines of a text that is neither the person's nor the agent's answer.
pub(super) fn print_quote(text: &str, limit: usize, screen: &mut Screen) {
    let margin = Line::of(style::DIM, "  │ ");
    let mut lines = text.lines().filter(|line| !line.trim().is_empty());
    for line in lines.by_ref().take(limit) {
        screen.print_beside(&margin, &margin, &Line::of(style::PLAIN, line).clip(4 * screen.size().0));
    }
    print_rest(lines.count(), "more line", screen);
}

fn print_rest(count: usize, noun: &str, screen: &mut Screen) {
    if count > 0 {
        screen.print(&Line::of(style::DIM, format!("  … {}", words::count(count, noun))));
    }
}

/// With no `limit`, nothing is left out or cut.
pub(super) fn print_diff(diff: &str, limit: Option<usize>, screen: &mut Screen) {
    let most = limit.unwrap_or(usize::MAX);
    let later = Line::of(style::DIM, WRAPPED_DIFF_LINE);
    for (lead, body) in diff_lines(diff, most, limit.map(|_| 2 * screen.size().0)) {
        screen.print_beside(&lead, &later, &body);
    }
    print_rest(diff.lines().count().saturating_sub(most), "more line", screen);
}

/// The first lines of a diff, each as its number and sign, and its text. A text is cut after `columns`, or else
/// shown with all that is hidden in it.
pub(super) fn diff_lines(diff: &str, most: usize, columns: Option<usize>) -> Vec<(Line, Line)> {
    let (mut old, mut new) = (0_usize, 0_usize);
    let mut lines = Vec::new();
    let partners = if columns.is_none() { partners(diff) } else { BTreeMap::new() };
    for (index, line) in diff.lines().enumerate().take(most) {
        let (style, number) = match line.as_bytes().first() {
            Some(b'+') => (style::GOOD, new),
            Some(b'-') => (style::BAD, old),
            Some(b' ') => (style::DIM, new),
            _ => {
                match hunk_start(line) {
                    Some(start) => (old, new) = start,
                    None => lines.push((Line::of(style::DIM, "       "), Line::of(style::DIM, reveal(line)))),
                }
                if index > 0 && line.starts_with("@@") {
                    lines.push((Line::of(style::DIM, "     ⋮"), Line::default()));
                }
                continue;
            }
        };
        let (sign, text) = line.split_at(1);
        old = old.saturating_add(usize::from(sign != "+"));
        new = new.saturating_add(usize::from(sign != "-"));
        let lead = Line::of(style::DIM, format!("{number:>6} ")).and(style, format!("{sign} "));
        let body = match columns {
            Some(columns) => Line::of(style, text).clip(columns),
            None => {
                let changed = partners.get(&index).map_or(0..0, |partner| changed_words(text, partner));
                Line::of(style, reveal(&text[..changed.start]))
                    .and(style.invert(), reveal(&text[changed.clone()]))
                    .and(style, reveal(&text[changed.end..]))
            }
        };
        lines.push((lead, body));
    }
    lines
}

/// Pairs the lines of a diff where as many are added as are removed. It gives each one's partner, without its sign.
fn partners(diff: &str) -> BTreeMap<usize, &str> {
    let lines: Vec<_> = diff.lines().enumerate().collect();
    let runs: Vec<_> =
        lines.chunk_by(|(_, one), (_, next)| one.bytes().next() == next.bytes().next()).collect();
    let is_replacement = |pair: &&[&[(usize, &str)]]| {
        pair[0].len() == pair[1].len() && pair[0][0].1.starts_with('-') && pair[1][0].1.starts_with('+')
    };
    let mut partners = BTreeMap::new();
    for pair in runs.windows(2).filter(is_replacement) {
        for (&(old_index, old), &(new_index, new)) in pair[0].iter().zip(pair[1]) {
            partners.extend([(old_index, &new[1..]), (new_index, &old[1..])]);
        }
    }
    partners
}

/// The part of `text` between the words that it shares with `other` at its start and at its end. Lines that share
/// none have no such part.
fn changed_words(text: &str, other: &str) -> Range<usize> {
    fn shared<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> usize {
        pairs.take_while(|(one, other)| one == other).map(|(word, _)| word.len()).sum()
    }
    let start = shared(text.split_word_bounds().zip(other.split_word_bounds()));
    let end = shared(text[start..].split_word_bounds().rev().zip(other[start..].split_word_bounds().rev()));
    if start + end == 0 { 0..0 } else { start..text.len() - end }
}

/// The first old and new line numbers in `@@ -3,7 +3,8 @@`.
fn hunk_start(line: &str) -> Option<(usize, usize)> {
    let (old, new) = line.strip_prefix("@@ -")?.split_once(" +")?;
    let first = |range: &str| range.split([',', ' ']).next()?.parse().ok();
    first(old).zip(first(new))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_words_that_differ_between_a_line_and_its_replacement_stand_out() {
        let diff = "@@ -1,3 +1,4 @@\n-let é = old(1);\n-same\n+let é = older(1);\n+other\n é\n+added\n";
        let lines = diff_lines(diff, usize::MAX, None);
        let inverted = |(_, body): &(Line, Line)| {
            let rendered = body.render(true);
            rendered
                .split_once("\x1b[7m")
                .and_then(|(_, rest)| rest.split_once("\x1b[0m"))
                .map(|(part, _)| strip_str(part).to_string())
        };
        assert_eq!(lines.iter().filter_map(inverted).collect::<Vec<_>>(), ["old", "older"]);
    }
}
