//! Keeps `protocol.md` true.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::harness::{Project, Reply};

const REFERENCE: &str = include_str!("../../protocol.md");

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

#[test]
fn every_method_and_event_type_has_a_row() {
    let capabilities = Project::new().rpc().call("hello", json!({}))["capabilities"].take();
    for list in ["methods", "eventTypes"] {
        let names = capabilities[list].as_array().unwrap();
        assert!(!names.is_empty());
        for name in names.iter().map(|name| name.as_str().unwrap().trim_start_matches("sidekeep/")) {
            assert!(REFERENCE.contains(&format!("\n| `{name}` |")), "protocol.md has no row for {name}");
        }
    }
}
