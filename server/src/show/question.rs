//! An approval's question.

use sidekeep_protocol::Approval;
use sidekeep_protocol::facts::Access;

use super::calls::print_diff;
use super::safe::reveal;
use super::{Line, Screen, style};

/// Shows all that would be approved. Each row has a margin, so that no text can pass for ours.
pub fn print_question(approval: &Approval, screen: &mut Screen) {
    screen.gap();
    match &approval.access {
        Access::Command { command, .. } => {
            print_heading(&format!("Run this command{}", caution(&approval.summary, command)), screen);
            print_whole("  $ ", command, screen);
        }
        Access::Mcp { server, tool, arguments } => {
            print_heading(&format!("Call the MCP tool {server}/{tool}"), screen);
            print_whole("  │ ", &format!("{arguments:#}"), screen);
        }
        _ => print_heading(&approval.summary, screen),
    }
    if let Some(diff) = &approval.diff {
        print_diff(diff, None, screen);
    }
    if let Some(rule) = &approval.rule {
        let lead = Line::of(style::DIM, "  Always saves, for this workspace: ");
        screen.print_beside(&lead, &Line::of(style::DIM, "  ┆ "), &Line::of(style::PLAIN, reveal(rule)));
    }
}

/// What the summary says between "Run" and the command, such as ", outside the sandbox".
fn caution<'a>(summary: &'a str, command: &str) -> &'a str {
    let Some(rest) = summary.strip_prefix("Run").filter(|rest| rest.starts_with(',')) else { return "" };
    rest.strip_suffix(command).map_or(rest, |caution| caution.trim_end_matches([':', ' ']))
}

fn print_heading(text: &str, screen: &mut Screen) {
    let (mark, indent) = (Line::of(style::WARNING.bold(), "? "), Line::of(style::PLAIN, "  "));
    screen.print_beside(&mark, &indent, &Line::of(style::BOLD, reveal(text) + "?"));
}

fn print_whole(first_margin: &str, text: &str, screen: &mut Screen) {
    let wrapped = Line::of(style::WARNING, "  ┆ ");
    for (number, line) in text.trim_end_matches('\n').split('\n').enumerate() {
        let margin = Line::of(style::WARNING, if number == 0 { first_margin } else { "  │ " });
        screen.print_beside(&margin, &wrapped, &Line::of(style::PLAIN, reveal(line)));
    }
}
