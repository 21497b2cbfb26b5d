//! The text of an event that a search looks in, and the line that shows a match.

use serde_json::Value;
use sidekeep_protocol::Fact;
use sidekeep_protocol::facts::{Origin, SessionEvent};

use crate::safe;

/// Only events of these types have such text.
pub const TYPES: &[&str] = &["UserInput", "AgentAction", "ToolResult", "SessionEvent"];

/// The characters of a snippet, and of its part before the match.
const SNIPPET: usize = 160;
const LEAD: usize = 30;
/// People type these around the words that they look for.
const PUNCTUATION: &[char] = &['"', '\'', '`', '“', '”', '‘', '’', '.', ',', ':', ';', '?', '!'];

/// Gives a label that says whose text it is, and the text.
pub fn text_of(fact: &Fact) -> Option<(&'static str, String)> {
    Some(match fact {
        Fact::UserInput(input) => {
            let attached = (input.attachments.iter())
                .flat_map(|it| [&it.label, &it.path, &it.comment, &it.quote])
                .filter_map(|text| text.as_deref());
            let label = match input.origin {
                Origin::Person => "You",
                Origin::Brief => "Brief",
                Origin::Report => "Report",
                Origin::Service => return None,
            };
            (label, [input.content.as_str()].into_iter().chain(attached).collect::<Vec<_>>().join("\n"))
        }
        Fact::AgentAction(action) => match action.text() {
            Some(text) => ("Agent", text.to_owned()),
            None => ("Call", strings(&action.params).join("\n")),
        },
        Fact::ToolResult(result) => {
            ("Output", format!("{}\n{}", result.output, result.error.as_deref().unwrap_or_default()))
        }
        Fact::SessionEvent(
            SessionEvent::Renamed { title } | SessionEvent::Created { title: Some(title), .. },
        ) => ("Title", title.clone()),
        _ => return None,
    })
}

fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

/// Gives `None` unless each word of `wanted` is in the text. It shows the line that has the most of them.
pub fn snippet(text: &str, wanted: &str) -> Option<String> {
    let (wanted, whole) = (wanted.to_lowercase(), text.to_lowercase());
    let words: Vec<_> = wanted
        .split_whitespace()
        .map(|word| word.trim_matches(PUNCTUATION))
        .filter(|word| !word.is_empty())
        .collect();
    if !words.iter().all(|word| whole.contains(word)) {
        return None;
    }
    let lines = text.lines().rev().zip(whole.lines().rev());
    let (line, lower) =
        lines.max_by_key(|(_, lower)| words.iter().filter(|word| lower.contains(**word)).count())?;
    let first = words.iter().filter_map(|word| lower.find(word)).min()?;
    let before = lower[..first].chars().count();
    let skipped = if before < LEAD + LEAD / 2 { 0 } else { before - LEAD };
    let mut rest = line.chars().skip(skipped);
    let shown: String = rest.by_ref().take(SNIPPET).collect();
    let [start, end] = [skipped > 0, rest.next().is_some()].map(|is_cut| if is_cut { "…" } else { "" });
    Some(safe::defuse(&format!("{start}{}{end}", shown.split_whitespace().collect::<Vec<_>>().join(" "))))
}
