//! The blocks of an item's body, each cut to what a terminal has room for.

use anstream::adapter::strip_str;
use anstyle::Style;
use sidekeep_protocol::facts::{Todo, TodoStatus};
use sidekeep_protocol::transcript::{Block, BlockKind};

use super::safe::reveal;
use super::{Line, Screen, sessions, style, words};

const DIFF_LINES: usize = 40;
const OUTPUT_LINES: usize = 6;
const TEXT_LINES: usize = 20;
/// A line of text is cut after this many columns.
const LINE_COLUMNS: usize = 2000;
const TODOS_SHOWN: usize = 12;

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

/// The end of a command's output, where the verdict usually is.
fn print_output(output: &str, screen: &mut Screen) {
    let lines: Vec<&str> = output.lines().filter(|line| !line.trim().is_empty()).collect();
    let skipped = lines.len().saturating_sub(OUTPUT_LINES);
    print_rest(skipped, "earlier line", screen);
    for line in &lines[skipped..] {
        screen.print(&Line::of(style::DIM, format!("  │ {}", output_line(line))).clip(screen.size().0));
    }
}

/// Of a progress bar, the last state; and no colours, which would only show as escapes.
pub fn output_line(line: &str) -> String {
    strip_str(line.trim_end().rsplit('\r').next().unwrap_or_default()).to_string()
}

/// The first lines of a text that is neither the person's nor the agent's answer.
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
    let (mut old, mut new) = (0_usize, 0_usize);
    let mut lines = diff.lines().enumerate();
    for (index, line) in lines.by_ref().take(limit.unwrap_or(usize::MAX)) {
        let (style, number) = match line.as_bytes().first() {
            Some(b'+') => (style::GOOD, new),
            Some(b'-') => (style::BAD, old),
            Some(b' ') => (style::DIM, new),
            _ => {
                match hunk_start(line) {
                    Some(start) => (old, new) = start,
                    None => screen.print(&Line::of(style::DIM, format!("       {}", reveal(line)))),
                }
                if index > 0 && line.starts_with("@@") {
                    screen.print(&Line::of(style::DIM, "     ⋮"));
                }
                continue;
            }
        };
        let (sign, text) = line.split_at(1);
        old = old.saturating_add(usize::from(sign != "+"));
        new = new.saturating_add(usize::from(sign != "-"));
        let lead = Line::of(style::DIM, format!("{number:>6} ")).and(style, format!("{sign} "));
        let body = match limit {
            Some(_) => Line::of(style, text).clip(2 * screen.size().0),
            None => Line::of(style, reveal(text)),
        };
        screen.print_beside(&lead, &Line::of(style::DIM, "       ┆ "), &body);
    }
    print_rest(lines.count(), "more line", screen);
}

/// The first old and new line numbers in `@@ -3,7 +3,8 @@`.
fn hunk_start(line: &str) -> Option<(usize, usize)> {
    let (old, new) = line.strip_prefix("@@ -")?.split_once(" +")?;
    let first = |range: &str| range.split([',', ' ']).next()?.parse().ok();
    first(old).zip(first(new))
}
