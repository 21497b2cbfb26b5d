//! How to read the model's reply.

use serde_json::{Deserializer, Map, Value};
use sidekeep_domain::Reply;
use sidekeep_protocol::facts::Finish;

use crate::{Question, Skip, Wanted};

// These limits count characters.
const RECAP: usize = 320;
const SUGGESTION: usize = 500;

/// Each failed attempt may read to the reply's end, so their number is what keeps the search linear.
const ATTEMPTS: usize = 16;
/// An answer is looked for in this much of a reply's end. Parsed, JSON takes a hundred times the room of its text.
const SEARCHED_BYTES: usize = 256 << 10;
/// What models write where they mean to write nothing.
const BLANKS: [&str; 5] = ["", "none", "null", "n/a", "no suggestion"];
/// What stands for a field's text where a model spells out the form.
const PLACEHOLDERS: [&str; 4] = ["text", "string", "recap", "suggestion"];

/// Each is one line, and is empty if it was not wanted, not given or dropped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Advice {
    pub recap: String,
    pub suggestion: String,
}

impl Advice {
    /// The recap and the suggestion to write: each only if it was asked for, and is still switched on.
    pub fn fields(self, asked: Wanted, enabled: Wanted) -> Result<(Option<String>, Option<String>), Skip> {
        let recap = Some(self.recap).filter(|recap| asked.recap && enabled.recap && !recap.is_empty());
        let suggestion = Some(self.suggestion).filter(|_| asked.suggestion && enabled.suggestion);
        match (&recap, &suggestion) {
            (None, None) if enabled.any() => Err(Skip::Unusable),
            (None, None) => Err(Skip::SwitchedOff),
            _ => Ok((recap, suggestion)),
        }
    }
}

impl Question {
    pub fn interpret(&self, reply: &Reply) -> Result<Advice, Skip> {
        let text =
            after_reasoning(&reply.text).filter(|_| reply.finish == Finish::Stop).ok_or(Skip::CutShort)?;
        let (recap, suggestion) =
            (self.wanted.recap.then_some("recap"), self.wanted.suggestion.then_some("suggestion"));
        let names: Vec<_> = recap.into_iter().chain(suggestion).collect();
        // A model may spell out the form on either side of its answer. Among equals, the last is no draft.
        let fields = (objects(text).iter().filter_map(|object| object_with_fields(object, &names)))
            .max_by_key(|fields| {
                let text = |name: &str| fields.get(name).and_then(Value::as_str);
                let has_recap = recap.and_then(text).is_some_and(|recap| !is_blank(recap));
                (has_recap, !names.iter().copied().filter_map(text).any(is_placeholder))
            })
            .cloned()
            .ok_or(Skip::Unusable)?;
        let field = |name: Option<&str>, limit| {
            let text = clamp(fields.get(name?)?.as_str()?, limit);
            let is_in_language = self.language.as_ref().is_none_or(|language| language.admits(&text));
            (is_in_language && !is_blank(&text)).then_some(text)
        };
        match (field(recap, RECAP), field(suggestion, SUGGESTION)) {
            (None, None) if self.wanted.recap => Err(Skip::Unusable),
            (recap, suggestion) => {
                Ok(Advice { recap: recap.unwrap_or_default(), suggestion: suggestion.unwrap_or_default() })
            }
        }
    }
}

/// Some servers leave a model's reasoning in its text. This returns `None` if the reasoning never ends.
fn after_reasoning(text: &str) -> Option<&str> {
    match text.trim_start().strip_prefix("<think>") {
        Some(reasoning) => Some(reasoning.split_once("</think>")?.1),
        None => Some(text),
    }
}

/// Finds the outermost JSON objects in the text, in order.
fn objects(mut text: &str) -> Vec<Value> {
    text = &text[text.ceil_char_boundary(text.len().saturating_sub(SEARCHED_BYTES))..];
    let (mut objects, mut failures) = (Vec::new(), 0);
    while let Some(start) = text.find('{').filter(|_| failures < ATTEMPTS) {
        let mut values = Deserializer::from_str(&text[start..]).into_iter();
        text = &text[start + 1..];
        if !text.trim_start().starts_with('"') {
            continue;
        }
        match values.next() {
            Some(Ok(object)) => {
                objects.push(object);
                text = &text[values.byte_offset() - 1..];
            }
            _ => failures += 1,
        }
    }
    objects
}

/// The outermost object that has one of these fields.
fn object_with_fields<'a>(value: &'a Value, names: &[&str]) -> Option<&'a Map<String, Value>> {
    let is_text = |value: &Value| value.is_string() || value.is_null();
    match value {
        Value::Object(fields) if names.iter().any(|name| fields.get(*name).is_some_and(is_text)) => {
            Some(fields)
        }
        Value::Object(fields) => fields.values().find_map(|value| object_with_fields(value, names)),
        Value::Array(items) => items.iter().find_map(|value| object_with_fields(value, names)),
        _ => None,
    }
}

fn clamp(text: &str, limit: usize) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let line = words.collect::<Vec<_>>().join(" ");
    if line.chars().nth(limit).is_none() {
        return line;
    }
    line.chars().take(limit - 1).chain(['…']).collect()
}

fn is_blank(text: &str) -> bool {
    let words = text.trim_matches(|c: char| !c.is_alphanumeric());
    is_placeholder(text) || BLANKS.iter().any(|blank| words.eq_ignore_ascii_case(blank))
}

fn is_placeholder(text: &str) -> bool {
    let (text, words) = (text.trim(), text.trim_matches(|c: char| !c.is_alphanumeric()));
    let is_slot = text.starts_with('<') && text.find('>') == Some(text.len() - 1);
    is_slot
        || words.is_empty() && !text.is_empty()
        || PLACEHOLDERS.iter().any(|placeholder| words.eq_ignore_ascii_case(placeholder))
}
