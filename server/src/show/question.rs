//! A question of any kind, with nothing cut or hidden.

use sidekeep_protocol::facts::Caution;
use sidekeep_protocol::transcript::BlockKind;
use sidekeep_protocol::{Question, QuestionKind};

use super::blocks::print_diff;
use super::safe::reveal;
use super::{Line, Screen, clock, style};

/// Shows all that an answer would agree to. Each row has a margin, so that no text can pass for ours.
pub fn print_question(question: &Question, screen: &mut Screen) {
    print_heading(question, screen);
    for block in &question.body {
        match block.kind {
            BlockKind::Diff => print_diff(&block.text, None, screen),
            BlockKind::Command => print_whole("  $ ", &block.text, screen),
            _ => print_whole("  │ ", &block.text, screen),
        }
    }
    // The cautions come after the body, so that a long one cannot push them off the screen.
    print_cautions(&question.cautions, screen);
    for (number, option) in (1..).zip(&question.options) {
        let label = reveal(&option.label);
        let lead = match (question.kind, &option.description) {
            (QuestionKind::Permission, None) => continue,
            (QuestionKind::Permission, Some(_)) => Line::of(style::DIM, label),
            _ if !question.is_numbered() => Line::of(style::ACCENT, "- ").and(style::BOLD, label),
            _ => Line::of(style::ACCENT, format!("{number}. ")).and(style::BOLD, label),
        };
        let description = option.description.iter().map(|text| reveal(text));
        let row = description.fold(lead, |row, text| row.and(style::DIM, " · ").and(style::PLAIN, text));
        screen.print_beside(&Line::of(style::PLAIN, "  "), &Line::of(style::DIM, "  ┆ "), &row);
    }
    if let Some(time) = question.expires_at.map(clock::time_of_day) {
        screen.print(&Line::of(style::DIM, format!("  Without an answer, the agent goes on at {time}")));
    }
}

pub fn print_heading(question: &Question, screen: &mut Screen) {
    let (mark, indent) = (Line::of(style::WARNING.bold(), "? "), Line::of(style::PLAIN, "  "));
    screen.print_beside(&mark, &indent, &Line::of(style::BOLD, reveal(&question.title)));
}

pub fn print_cautions(cautions: &[Caution], screen: &mut Screen) {
    let (mark, indent) = (Line::of(style::WARNING.bold(), "  ! "), Line::of(style::PLAIN, "    "));
    for caution in cautions {
        screen.print_beside(&mark, &indent, &Line::of(style::WARNING.bold(), reveal(&caution.text)));
    }
}

/// The question as the plain text that `print_question` gives.
pub fn whole_text(question: &Question) -> String {
    let mut screen = Screen::in_memory();
    print_question(question, &mut screen);
    screen.take()
}

/// The title, the cautions and any command, for a place that has only one line.
pub fn summary(question: &Question) -> String {
    let cautions = question.cautions.iter().map(|caution| caution.text.as_str());
    let parts: Vec<_> =
        [question.title.as_str()].into_iter().chain(cautions).chain(command(question)).collect();
    reveal(&parts.join(" "))
}

/// The command that a question is about, if it is about one.
pub fn command(question: &Question) -> Option<&str> {
    question.body.iter().find(|block| block.kind == BlockKind::Command).map(|block| block.text.as_str())
}

fn print_whole(first_margin: &str, text: &str, screen: &mut Screen) {
    let wrapped = Line::of(style::WARNING, "  ┆ ");
    for (number, line) in text.trim_end_matches('\n').split('\n').enumerate() {
        let margin = Line::of(style::WARNING, if number == 0 { first_margin } else { "  │ " });
        screen.print_beside(&margin, &wrapped, &Line::of(style::PLAIN, reveal(line)));
    }
}
