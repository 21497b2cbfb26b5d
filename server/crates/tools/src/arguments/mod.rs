//! Turns the arguments that a model sent into those that a built-in tool's schema describes, or refuses them.
//!
//! The engine does this once, before it records a call. So permissions, headlines and the tool itself all see the
//! same arguments, and nothing that a model asked for is silently left out.

mod foreign;

use serde_json::{Map, Value, json};
use sidekeep_domain::{Descriptor, Effect, json_depth};

use self::foreign::Meaning;

/// The most problems that one error lists.
const PROBLEMS: usize = 20;
/// An error quotes this much of a name or a value.
const QUOTED_BYTES: usize = 60;
/// The arguments in which a leading `~` stands for the home folder, by their tools.
const PATHS: [(&str, &str); 8] = [
    ("diagnostics", "path"),
    ("read", "path"),
    ("write", "path"),
    ("edit", "path"),
    ("grep", "path"),
    ("glob", "path"),
    ("glob", "pattern"),
    ("shell", "workdir"),
];

/// Arguments that were understood once stay as they are. The error lists all that is wrong, and says what to send.
pub fn understand(tool: &Descriptor, arguments: &Map<String, Value>) -> Result<Value, String> {
    let is_for_the_gates = matches!(tool.effect, Effect::Delegates | Effect::Reports);
    let mut reading = Reading { tool: tool.name(), is_for_the_gates, problems: Vec::new() };
    let wrapped = foreign::with_brief(tool.name(), arguments);
    let understood = reading.object(&tool.spec.parameters, wrapped.as_ref().unwrap_or(arguments), "");
    let mut problems = reading.problems;
    if problems.is_empty() {
        return Ok(understood);
    }
    if problems.len() > PROBLEMS {
        let more = problems.split_off(PROBLEMS).len();
        problems.push(format!("and {more} more"));
    }
    Err(format!("{}. Nothing ran. Send {}", problems.join("; "), shape(&tool.spec.parameters)))
}

/// Gives the arguments with each path's leading `~` spelled out, if any has one.
pub fn with_home(tool: &str, arguments: &Value, home: &str) -> Option<Value> {
    if let Some(patch) = arguments["input"].as_str().filter(|_| tool == "apply_patch") {
        let expand =
            |path: &str| path.strip_prefix("~/").map_or(path.to_owned(), |rest| format!("{home}/{rest}"));
        return Some(json!({ "input": crate::builtin::apply_patch::with_paths(patch, expand) }));
    }
    let mut expanded = None;
    for (_, name) in PATHS.iter().filter(|(owner, _)| *owner == tool) {
        let rest = arguments[*name].as_str().and_then(|path| path.strip_prefix('~'));
        if let Some(rest) = rest.filter(|rest| rest.is_empty() || rest.starts_with('/')) {
            expanded.get_or_insert_with(|| arguments.clone())[*name] = json!(format!("{home}{rest}"));
        }
    }
    expanded
}

struct Reading<'a> {
    tool: &'a str,
    /// The gates refuse what is missing or wrong inside these arguments, with codes of their own.
    is_for_the_gates: bool,
    problems: Vec<String>,
}

impl Reading<'_> {
    /// `prefix` leads to the object, as `items[2].` does. It is empty for the arguments themselves.
    fn object(&mut self, schema: &Value, given: &Map<String, Value>, prefix: &str) -> Value {
        let Some(properties) = schema["properties"].as_object() else { return Value::Object(given.clone()) };
        let required: Vec<_> = texts(&schema["required"]).collect();
        let mut understood = Map::new();
        let mut last_line = None;
        // Models write `null` for what they leave out.
        for (sent, value) in given.iter().filter(|(_, value)| !value.is_null()) {
            let own = properties.keys().find(|name| foreign::is_same_name(name, sent));
            let meaning = match own {
                Some(name) => Some(Meaning::Argument(name.as_str(), value.clone())),
                None => foreign::meaning(self.tool, sent, value),
            };
            match meaning {
                Some(Meaning::Nothing) => {}
                Some(Meaning::LastLine(line)) => last_line = Some(line),
                Some(Meaning::Argument(name, value)) if properties.contains_key(name) => {
                    // Some models fill every optional argument with an empty text.
                    if value == "" && properties[name]["type"] != "string" && !required.contains(&name) {
                        continue;
                    }
                    let value = self.value(&properties[name], value, &format!("{prefix}{name}"));
                    self.set(&mut understood, prefix, name, value);
                }
                _ if self.is_for_the_gates && !prefix.is_empty() => {
                    understood.insert(sent.clone(), value.clone());
                }
                _ => self.problems.push(format!("`{prefix}{}` is not an argument", clipped(sent))),
            }
        }
        if let Some(last) = last_line {
            let first = understood.get("offset").and_then(Value::as_u64).unwrap_or(1).max(1);
            match last.checked_sub(first) {
                Some(distance) => self.set(&mut understood, prefix, "limit", json!(distance + 1)),
                None => self.problems.push(format!("the last line, {last}, is before the first")),
            }
        }
        if !self.is_for_the_gates {
            let missing = required.iter().filter(|name| !understood.contains_key(**name));
            self.problems.extend(missing.map(|name| format!("`{prefix}{name}` is missing")));
        }
        Value::Object(understood)
    }

    fn set(&mut self, understood: &mut Map<String, Value>, prefix: &str, name: &str, value: Value) {
        if understood.get(name).is_some_and(|earlier| *earlier != value) {
            self.problems
                .push(format!("`{prefix}{name}` is given twice, under two names and with two values"));
        }
        understood.insert(name.to_owned(), value);
    }

    fn value(&mut self, schema: &Value, value: Value, place: &str) -> Value {
        let fitted = match schema["type"].as_str().unwrap_or_default() {
            "string" if self.tool == "ask" && place.starts_with("options") && value.is_object() => {
                let text = json!({ "type": "string" });
                let described = json!({
                    "type": "object",
                    "properties": { "label": text, "description": text },
                    "required": ["label"],
                });
                return self.value(&described, value, place);
            }
            "string" if schema["enum"].is_array() => choice(schema, &value),
            "string" if value.is_string() => return value,
            "string" if value.is_i64() => Some(json!(value.to_string())),
            "string" if place == "command" => foreign::script_in(&value),
            "integer" => whole_number(&value).map(Value::from),
            "number" => Some(unquoted(&value)).filter(Value::is_number),
            "boolean" => flag(&value).map(Value::from),
            "array" => items(&value).map(|items| {
                let fit = |(index, item)| self.value(&schema["items"], item, &format!("{place}[{index}]"));
                items.into_iter().enumerate().map(fit).collect()
            }),
            "object" => {
                unquoted(&value).as_object().map(|given| self.object(schema, given, &format!("{place}.")))
            }
            _ => None,
        };
        if fitted.is_none() && !self.is_for_the_gates {
            let wanted = match schema["type"].as_str() {
                Some("array") => "a list".to_owned(),
                Some("object") => "an object".to_owned(),
                _ if schema["enum"].is_array() => format!("one of {}", shape(schema)),
                _ => format!("a {}", shape(schema)),
            };
            self.problems.push(format!("`{place}` must be {wanted}, not {}", clipped(&value.to_string())));
        }
        fitted.unwrap_or(value)
    }
}

/// Reads a value that was sent as JSON inside a string.
fn unquoted(value: &Value) -> Value {
    let inner = value.as_str().and_then(quoted_json);
    inner.filter(|inner| json_depth(inner) <= QUOTED_DEPTH).unwrap_or_else(|| value.clone())
}

/// A string must not get round the limit on the values in a reply.
pub fn quoted_json(text: &str) -> Option<Value> {
    sidekeep_protocol::shape::check(text.as_bytes()).ok()?;
    serde_json::from_str(text).ok()
}

/// No schema is deeper. The bound keeps a string from getting round the engine's limit on nesting.
const QUOTED_DEPTH: usize = 8;

fn whole_number(value: &Value) -> Option<u64> {
    let number = unquoted(value);
    let is_whole = |number: &f64| number.fract() == 0.0 && *number >= 0.0;
    number.as_u64().or_else(|| number.as_f64().filter(is_whole).map(|number| number as u64))
}

fn flag(value: &Value) -> Option<bool> {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_lowercase);
    match text.as_str() {
        "true" | "1" => Some(true),
        "false" | "0" => Some(false),
        _ => None,
    }
}

/// One text or object stands for a list of one, unless it is a list whose JSON is broken.
fn items(value: &Value) -> Option<Vec<Value>> {
    match (unquoted(value), value) {
        (Value::Array(items), _) => Some(items),
        (_, Value::String(text)) if text.starts_with("[\"") || text.starts_with("[{") => None,
        (_, Value::String(_) | Value::Object(_)) => Some(vec![value.clone()]),
        _ => None,
    }
}

fn choice(schema: &Value, value: &Value) -> Option<Value> {
    let sent = value.as_str()?;
    let is_meant = |own: &&str| foreign::is_same_name(own, sent) || foreign::is_word_for(own, sent);
    texts(&schema["enum"]).find(is_meant).map(Value::from)
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// Writes a schema as briefly as a type, such as `{path: string, offset?: whole number}`.
fn shape(schema: &Value) -> String {
    if let Some(properties) = schema["properties"].as_object() {
        let field = |(name, inner): (&String, &Value)| {
            let mark = if texts(&schema["required"]).any(|required| required == name) { "" } else { "?" };
            format!("{name}{mark}: {}", shape(inner))
        };
        return format!("{{{}}}", properties.iter().map(field).collect::<Vec<_>>().join(", "));
    }
    match schema["type"].as_str().unwrap_or_default() {
        "string" if schema["enum"].is_array() => texts(&schema["enum"]).collect::<Vec<_>>().join("|"),
        "array" => format!("[{}]", shape(&schema["items"])),
        "integer" => "whole number".to_owned(),
        kind => kind.to_owned(),
    }
}

fn clipped(text: &str) -> String {
    let shown = &text[..text.floor_char_boundary(QUOTED_BYTES)];
    format!("{shown}{}", if shown.len() < text.len() { "…" } else { "" })
}
