//! Keeps `protocol.md` and `docs/transcript.md` true.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::harness::{Project, Reply};

const REFERENCE: &str = include_str!("../../protocol.md");
const TRANSCRIPT_REFERENCE: &str = include_str!("../../docs/transcript.md");

/// A test of the protocol's crate keeps this equal to the types.
static SCHEMA: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("../../protocol.schema.json")).unwrap());

/// `…` matches anything. A `$name` matches anything once, and then that value.
fn check(expected: &Value, actual: &Value, names: &mut BTreeMap<String, Value>) {
    match (expected, actual) {
        (Value::String(any), _) if any == "…" => {}
        (Value::String(name), _) if name.starts_with('$') => {
            assert_eq!(names.entry(name.clone()).or_insert_with(|| actual.clone()), actual);
        }
        (Value::Object(expected), Value::Object(actual)) => {
            assert_eq!(expected.len(), actual.len(), "{expected:?} against {actual:?}");
            expected.iter().for_each(|(key, value)| check(value, &actual[key], names));
        }
        _ => assert_eq!(expected, actual),
    }
}

#[test]
fn the_example_exchange_happens_as_written() {
    let project = Project::new();
    project.model.script([Reply::text("Hello.")]);
    let mut rpc = project.rpc();
    let (mut names, mut answers) = (BTreeMap::<String, Value>::new(), 0);
    for line in REFERENCE.lines() {
        if let Some(request) = line.strip_prefix("→ ") {
            let fill = |text: String, (name, value): (_, &Value)| {
                text.replace(&format!("{name:?}"), &value.to_string())
            };
            rpc.send(names.iter().fold(request.to_owned(), fill));
        } else if let Some(answer) = line.strip_prefix("← ") {
            let expected: Value = serde_json::from_str(answer).unwrap();
            check(&expected, &rpc.response(expected["id"].clone()), &mut names);
            answers += 1;
        }
    }
    assert_eq!(answers, 5);
}

/// The rows of the tables whose first column has this heading, under each name in their first cell.
fn rows(heading: &str) -> BTreeMap<&'static str, &'static str> {
    let blocks = [REFERENCE, TRANSCRIPT_REFERENCE].into_iter().flat_map(|page| page.split("\n\n"));
    let tables = blocks.filter(|block| block.starts_with(&format!("| {heading} |")));
    let mut rows = BTreeMap::new();
    for row in tables.flat_map(|table| table.lines().skip(2)) {
        for name in row.split('|').nth(1).unwrap().split('`').skip(1).step_by(2) {
            assert_eq!(rows.insert(name.trim_end_matches('?'), row), None, "{name} has two rows");
        }
    }
    rows
}

fn definition(name: &str) -> &'static Value {
    SCHEMA["definitions"].get(name).unwrap()
}

fn properties(schema: &Value) -> impl Iterator<Item = (&str, &Value)> {
    schema["properties"].as_object().into_iter().flatten().map(|(name, schema)| (name.as_str(), schema))
}

/// Their rows point to another row or to an example.
fn is_named(definition: &str) -> bool {
    ["Assist", "Briefed", "Event"].contains(&definition)
}

fn fields(schema: &'static Value) -> Vec<&'static str> {
    match schema["$ref"].as_str().map(|path| path.trim_start_matches("#/definitions/")) {
        Some(name) if is_named(name) => Vec::new(),
        Some(name) => fields(definition(name)),
        None => properties(schema).map(|(name, _)| name).collect(),
    }
}

/// The table has a row for each name and for no other, and that row names each of the fields.
#[track_caller]
fn assert_lists<'a>(heading: &str, expected: impl IntoIterator<Item = (&'a str, Vec<&'a str>)>) {
    let (rows, expected) = (rows(heading), BTreeMap::from_iter(expected));
    let missing: Vec<_> = expected.keys().filter(|name| !rows.contains_key(**name)).collect();
    let extra: Vec<_> = rows.keys().filter(|name| !expected.contains_key(**name)).collect();
    assert!(!rows.is_empty() && missing.is_empty(), "protocol.md has no row for {missing:?}");
    assert!(extra.is_empty(), "protocol.md lists {extra:?}, which the protocol does not have");
    for (name, fields) in expected {
        let words: Vec<_> = rows[name].split(|c: char| !c.is_alphanumeric() && c != '_').collect();
        let missing: Vec<_> = fields.iter().filter(|field| !words.contains(field)).collect();
        assert!(missing.is_empty(), "in protocol.md, the row for {name} does not name {missing:?}");
    }
}

#[test]
fn the_methods_and_event_types_are_those_that_the_binary_announces() {
    let capabilities = Project::new().rpc().call("hello", json!({}))["capabilities"].take();
    for (list, heading) in [("methods", "Method"), ("eventTypes", "`event_type`")] {
        let names = capabilities[list].as_array().unwrap().iter().map(|name| name.as_str().unwrap());
        assert_lists(heading, names.map(|name| (name.trim_start_matches("sidekeep/"), Vec::new())));
    }
}

#[test]
fn methods_notifications_and_events_are_listed_with_their_fields() {
    let catalog = |part: &str| properties(&SCHEMA["properties"][part]);
    let both = |method: &'static Value| properties(method).flat_map(|(_, part)| fields(part)).collect();
    assert_lists("Method", catalog("methods").map(|(name, method)| (name, both(method))));
    assert_lists("Notification", catalog("notifications").map(|(name, params)| (name, fields(params))));
    assert_lists("`event_type`", catalog("payloads").map(|(name, payload)| (name, fields(payload))));
    for (heading, name) in
        [("Field of `state`", "SessionState"), ("Field of a node", "NodeView"), ("Field of an item", "Item")]
    {
        assert_lists(heading, fields(definition(name)).into_iter().map(|field| (field, Vec::new())));
    }
}

/// `unknown` is no state: it is how this release reads one from a later release.
#[test]
fn the_states_of_a_session_event_are_listed_with_their_fields() {
    let states = definition("SessionEvent")["oneOf"].as_array().unwrap().iter().map(|state| {
        let own = fields(state).into_iter().filter(|field| *field != "state");
        (state["properties"]["state"]["const"].as_str().unwrap(), own.collect())
    });
    assert_lists("`state`", states.filter(|(name, _)| *name != "unknown"));
}

#[test]
fn the_error_codes_are_listed() {
    let choices = definition("ErrorCode")["oneOf"].as_array().unwrap().iter();
    let codes =
        choices.flat_map(|choice| choice["enum"].as_array().into_iter().flatten().chain(choice.get("const")));
    let codes = codes.map(|code| code.as_str().unwrap()).filter(|code| *code != "UNKNOWN");
    assert_lists("Name", codes.map(|code| (code, Vec::new())));
}
