//! Tool calls: their headlines, diffs and results.

use anstream::adapter::strip_str;
use anstyle::Style;
use serde::Deserialize;
use sidekeep_protocol::facts::{AgentAction, Report, ToolResult, ToolStatus};
use sidekeep_protocol::methods::Spawned;
use sidekeep_protocol::{CallId, SessionId};

pub use super::question::print_question;
use super::safe::reveal;
use super::{Line, Screen, gist, nodes, style, words};

const DIFF_LINES: usize = 40;
const OUTPUT_LINES: usize = 6;
const MCP_LINES: usize = 3;
const COMMAND_LINES: usize = 6;

pub struct Call {
    pub id: CallId,
    action: AgentAction,
    /// The change that it set out to make.
    pub diff: Option<String>,
    /// A question has shown the change already.
    pub diff_shown: bool,
}

impl Call {
    pub fn new(id: CallId, action: AgentAction) -> Self {
        Self { id, action, diff: None, diff_shown: false }
    }

    pub fn is_command(&self) -> bool {
        self.action.action_type == "shell"
    }

    pub fn is_to_do_list(&self) -> bool {
        self.action.action_type == "todo"
    }

    /// As `server/tool`.
    fn mcp_tool(&self) -> Option<String> {
        let name = self.action.action_type.strip_prefix("mcp_")?;
        Some(name.trim_start_matches('_').replacen("__", "/", 1))
    }

    pub fn print_command(&self, screen: &mut Screen) {
        let command = self.argument("command").unwrap_or_default();
        let mut lead = Line::of(style::ACCENT, "● ").and(style::BOLD, "Run ");
        let indent = Line::of(style::PLAIN, " ".repeat(lead.width()));
        for line in command.lines().take(COMMAND_LINES).chain(command.is_empty().then_some("")) {
            screen.print_beside(&lead, &indent, &Line::of(style::PLAIN, line).clip(3 * screen.size().0));
            lead = indent.clone();
        }
        print_rest(command.lines().count().saturating_sub(COMMAND_LINES), "more line", screen);
    }

    /// `announced`: the last thing shown was this call.
    pub fn print_result(&self, result: &ToolResult, announced: bool, screen: &mut Screen) {
        let ok = result.status == ToolStatus::Ok;
        if self.is_command() {
            if !announced {
                self.print_command(screen);
            }
            print_output(&result.output, screen);
        } else if ok || !announced {
            let note = Line::of(style::DIM, if ok { self.measure(&result.output) } else { String::new() });
            let room = screen.size().0.saturating_sub(note.width());
            screen.print(&self.headline(if ok { style::GOOD } else { style::BAD }).clip(room).then(note));
        }
        if ok && self.mcp_tool().is_some() {
            print_quote(&result.output, MCP_LINES, screen);
        }
        if let Some(report) = self.report().filter(|_| ok) {
            print_quote(&nodes::report_text(&report), DIFF_LINES, screen);
        }
        if let Some(diff) = self.diff.as_deref().filter(|_| ok && !self.diff_shown) {
            print_diff(diff, Some(DIFF_LINES), screen);
        }
        if let Some((style, ending)) = ending(result, self.is_command()) {
            let mut lead = Line::of(style::DIM, "  └ ");
            let indent = Line::of(style::PLAIN, "    ");
            for line in ending.lines().take(OUTPUT_LINES) {
                screen.print_beside(&lead, &indent, &Line::of(style, line).clip(3 * screen.size().0));
                lead = indent.clone();
            }
        }
    }

    fn argument(&self, name: &str) -> Option<&str> {
        self.action.params.get(name)?.as_str()
    }

    fn report(&self) -> Option<Report> {
        (self.action.action_type == "subsession_report")
            .then(|| Report::deserialize(&*self.action.params).ok())?
    }

    fn headline(&self, mark: Style) -> Line {
        if let Some((verb, subject)) = self.delegation() {
            return Line::of(mark, "● ")
                .and(style::BOLD, format!("{verb} "))
                .then(Line::start_of(style::PLAIN, &subject));
        }
        if let Some(tool) = self.mcp_tool() {
            let arguments = self.action.params.as_object().into_iter().flatten();
            let arguments: String = arguments.map(|(name, value)| format!(" {name}={value}")).collect();
            let call = Line::of(mark, "● ").and(style::BOLD, "Call ").and(style::PLAIN, tool);
            return call.and(style::DIM, &arguments[..arguments.floor_char_boundary(1000)]);
        }
        let (verb, subject) = match self.action.action_type.as_str() {
            "read" => ("Read", "path"),
            "write" => ("Write", "path"),
            "edit" => ("Edit", "path"),
            "grep" => ("Search", "pattern"),
            "glob" => ("Find", "pattern"),
            "background" if self.action.params["stop"] == true => ("Stop", "id"),
            "background" => ("Check on", "id"),
            "recall" => ("Recall", "query"),
            "todo" => ("To do", "path"),
            other => (other, "path"),
        };
        let mut line = Line::of(mark, "● ").and(style::BOLD, verb);
        if let Some(subject) = self.argument(subject) {
            line = line.and(style::PLAIN, format!(" {subject}"));
        }
        for scope in
            ["path", "glob"].iter().filter_map(|name| self.argument(name)).filter(|_| verb == "Search")
        {
            line = line.and(style::DIM, " in ").and(style::PLAIN, scope);
        }
        line
    }

    fn delegation(&self) -> Option<(&str, String)> {
        let text =
            |place| self.action.params.pointer(place).and_then(|value| value.as_str()).unwrap_or_default();
        let subject = gist::subject(&self.action).unwrap_or_default();
        Some(match self.action.action_type.strip_prefix("subsession_")? {
            "spawn" => ("Spawn", format!("{}: {subject}", text("/brief/role"))),
            "succeed" => ("Succeed", subject.to_owned()),
            "checkpoint" => ("Checkpoint", format!("{subject}: {}", text("/status"))),
            "report" => ("Report", self.argument("outcome").unwrap_or(text("/kind")).to_owned()),
            _ => return None,
        })
    }

    /// The subsession that it started.
    pub fn spawned(&self, output: &str) -> Option<SessionId> {
        self.delegation()?;
        serde_json::from_str::<Spawned>(output).ok().map(|spawned| spawned.node_id)
    }

    fn measure(&self, output: &str) -> String {
        if let Some(node) = self.spawned(output) {
            return format!(" · {node}");
        }
        if let Some(diff) = &self.diff {
            let signs =
                [' ', '+', '-'].map(|sign| diff.lines().filter(|line| line.starts_with(sign)).count());
            return if signs == [0; 3] { String::new() } else { format!(" · +{} -{}", signs[1], signs[2]) };
        }
        // A tool ends its output with any remarks of its own, each a sentence in brackets.
        let remarks =
            output.lines().rev().take_while(|line| line.starts_with('[') && line.ends_with(".]")).count();
        match (self.action.action_type.as_str(), output.lines().count() - remarks) {
            ("grep" | "glob", 0) => " · nothing found".to_owned(),
            ("glob", files) => format!(" · {}", words::count(files, "file")),
            ("grep" | "read", lines) => format!(" · {}", words::count(lines, "line")),
            _ => String::new(),
        }
    }
}

fn ending(result: &ToolResult, is_command: bool) -> Option<(Style, String)> {
    let (style, fallback) = match result.status {
        ToolStatus::Ok | ToolStatus::Error if result.exit_code.is_some_and(|code| code != 0) => {
            return result.exit_code.map(|code| (style::BAD, format!("exit {code}")));
        }
        ToolStatus::Ok => {
            return (is_command && result.output.trim().is_empty())
                .then(|| (style::DIM, "no output".to_owned()));
        }
        ToolStatus::Error => (style::BAD, "failed"),
        ToolStatus::Denied => (style::WARNING, "denied"),
        ToolStatus::Interrupted => return Some((style::WARNING, "interrupted".to_owned())),
        ToolStatus::NotStarted => return Some((style::DIM, "not started".to_owned())),
        ToolStatus::Unknown => (style::WARNING, "the result is unknown"),
    };
    Some((style, result.error.as_deref().unwrap_or(fallback).to_owned()))
}

/// The end of a command's output, where the verdict usually is.
fn print_output(output: &str, screen: &mut Screen) {
    let lines: Vec<&str> = output.lines().filter(|line| !line.trim().is_empty()).collect();
    let skipped = lines.len().saturating_sub(OUTPUT_LINES);
    print_rest(skipped, "earlier line", screen);
    for line in &lines[skipped..] {
        // Of a progress bar, the last state; and no colours, which would only show as escapes.
        let last = line.trim_end().rsplit('\r').next().unwrap_or_default();
        screen.print(&Line::of(style::DIM, format!("  │ {}", strip_str(last))).clip(screen.size().0));
    }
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
