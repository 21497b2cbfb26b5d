//! The actions in a person's own files, and what they attach to a prompt.

use std::fmt::Write;

use lsp_types::{CodeActionParams, CodeActionTriggerKind, Diagnostic, Range, Url};
use sidekeep_host::resolved;
use sidekeep_protocol::facts::{Attachment, AttachmentKind, Lines};

use super::SOURCE;
use super::order::{Action, Order, Subject};
use crate::lsp::documents::Document;
use crate::show::words;

/// A mark counts only before a space, which leaves out `#include` and `--flag`.
const COMMENT_MARKS: &[&str] = &["//", "///", "//!", "#", "--", ";", ";;", "%", "/*", "/**", "<!--", "(*"];
const COMMENT_ENDS: &[&str] = &["*/", "-->", "*)"];

pub fn actions(params: &CodeActionParams, text: &str) -> Vec<Action> {
    let is_theirs = |diagnostic: &&Diagnostic| diagnostic.source.as_deref() != Some(SOURCE);
    let diagnostics: Vec<_> = params.context.diagnostics.iter().filter(is_theirs).collect();
    // An editor that asks at every move of the cursor would show its light bulb on every line.
    if params.context.trigger_kind == Some(CodeActionTriggerKind::AUTOMATIC) && diagnostics.is_empty() {
        return Vec::new();
    }
    let all: Vec<&str> = text.lines().collect();
    let whole = Lines { start: 1, end: all.len().max(1) as u32 };
    let selected = lines_of(params.range, whole.end);
    let mut report = String::new();
    for diagnostic in &diagnostics {
        writeln!(report, "line {}: {}", u64::from(diagnostic.range.start.line) + 1, diagnostic.message).ok();
    }
    let about = |line: &str, lines, diagnostics: &str| {
        let (uri, diagnostics) = (params.text_document.uri.clone(), diagnostics.to_owned());
        Order::new(line).about(Subject::Code { uri, lines, diagnostics })
    };

    let mut actions = Vec::new();
    if let Some((lines, comment)) = comment_at(&all, selected) {
        actions.push(
            about(&format!("/send {comment}"), lines, "").titled("Sidekeep: do what this comment says"),
        );
    }
    if !diagnostics.is_empty() {
        let title = format!("Sidekeep: fix {}", words::count(diagnostics.len(), "diagnostic"));
        actions.push(about("/send Fix these diagnostics.", selected, &report).titled(title));
    }
    if selected != whole {
        let noun = if selected.start == selected.end { "line" } else { "lines" };
        let title = format!("Sidekeep: ask about {noun} {selected}");
        actions.push(about("/prompt", selected, &report).titled(title));
    }
    actions.push(about("/prompt", whole, &report).titled("Sidekeep: ask about this file"));
    actions
}

/// The attachments quote the editor's text, saved or not. Paths are absolute.
pub fn attachments(order: &Order, open: impl Fn(&Url) -> Option<Document>) -> Vec<Attachment> {
    let Some(Subject::Code { uri, lines, diagnostics }) = &order.subject else { return Vec::new() };
    let path =
        uri.to_file_path().map_or_else(|()| uri.to_string(), |path| resolved(&path).display().to_string());
    let quote = open(uri).map(|Document { text, .. }| {
        let through_end = text.lines().take(lines.end as usize);
        through_end.skip(lines.start.saturating_sub(1) as usize).collect::<Vec<_>>().join("\n")
    });
    let attachment = |kind, lines, quote| Attachment { lines, quote, ..attachment(kind, &path) };
    let report = Some(diagnostics.clone()).filter(|report| !report.is_empty());
    let report = report.map(|report| attachment(AttachmentKind::Diagnostics, None, Some(report)));
    [attachment(AttachmentKind::FileQuote, Some(*lines), quote)].into_iter().chain(report).collect()
}

pub fn attachment(kind: AttachmentKind, path: &str) -> Attachment {
    let path = Some(path.to_owned());
    Attachment { kind, path, label: None, url: None, lines: None, quote: None, comment: None, data: None }
}

/// A range that ends at the start of a line does not take that line in.
fn lines_of(Range { start, end }: Range, last: u32) -> Lines {
    let start = start.line.saturating_add(1).min(last);
    Lines { start, end: end.line.saturating_add(u32::from(end.character > 0)).clamp(start, last) }
}

/// The run of comment lines in which the selection starts, with whatever else is selected.
fn comment_at(all: &[&str], selected: Lines) -> Option<(Lines, String)> {
    let at = selected.start as usize - 1;
    comment(all.get(at)?)?;
    let first = at - all[..at].iter().rev().map_while(|line| comment(line)).count();
    let said: Vec<&str> = all[first..].iter().map_while(|line| comment(line)).collect();
    let lines = Lines { start: first as u32 + 1, end: selected.end.max((first + said.len()) as u32) };
    Some((lines, said.join("\n").trim().to_owned())).filter(|(_, said)| !said.is_empty())
}

fn comment(line: &str) -> Option<&str> {
    let line = line.trim();
    let (mark, said) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let said = COMMENT_ENDS.iter().find_map(|end| said.strip_suffix(end)).unwrap_or(said);
    COMMENT_MARKS.contains(&mark).then(|| said.trim())
}
