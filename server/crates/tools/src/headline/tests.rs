use serde_json::json;

use super::*;

fn result(status: &str, output: &str) -> ToolResult {
    serde_json::from_value(json!({ "call_id": "c", "tool_name": "t", "status": status, "output": output }))
        .unwrap()
}

fn line(name: &str, arguments: &Value, output: &str) -> String {
    let Headline { verb, subject, detail, .. } = describe(name, arguments, Some(&result("ok", output)));
    joined(&[&joined(&[&verb, &subject], " "), &detail], " · ")
}

#[test]
fn each_tool_words_its_calls() {
    let todos = json!([{ "text": "a", "status": "done" }, { "text": "b", "status": "doing" }]);
    let brief = json!({ "role": "worker", "mission": "Port the lexer" });
    for (name, arguments, output, expected) in [
        ("read", json!({ "path": "a.rs" }), "a\nb\n[Lines 1-2 of 9.]\n", "Read a.rs · 2 lines"),
        ("read", json!({ "path": "a.rs" }), "[The file is empty.]\n", "Read a.rs · empty"),
        ("write", json!({ "path": "a.rs" }), "Created a.rs.", "Write a.rs"),
        ("edit", json!({ "path": "a.rs" }), "Edited a.rs.", "Edit a.rs"),
        ("shell", json!({ "command": "make" }), "\n", "Run make · no output"),
        ("shell", json!({ "command": "serve", "background": true }), "up", "Run serve · in the background"),
        ("background", json!({ "id": "b9" }), "", "Check on b9"),
        ("background", json!({ "id": "b9", "stop": true }), "", "Stop b9"),
        ("grep", json!({ "pattern": "x", "path": "src", "glob": "" }), "a:1:x\n", "Search x in src · 1 line"),
        ("glob", json!({ "pattern": "*.rs" }), "[No files match.]\n", "Find *.rs · nothing found"),
        ("glob", json!({ "pattern": "*.rs" }), "a.rs\nb.rs\n", "Find *.rs · 2 files"),
        ("recall", json!({ "event": 7 }), "", "Recall event 7"),
        ("todo", json!({ "items": todos }), "Noted.", "To do · 1 of 2 done"),
        (
            "subsession_spawn",
            json!({ "brief": brief }),
            r#"{"nodeId":"n"}"#,
            "Spawn worker: Port the lexer · n",
        ),
        ("subsession_succeed", json!({ "nodeId": "n" }), r#"{"nodeId":"m"}"#, "Succeed n · m"),
        ("subsession_checkpoint", json!({ "phase": "lex", "status": "Half." }), "", "Checkpoint lex: Half."),
        ("subsession_report", json!({ "kind": "final", "outcome": "done" }), "", "Report done"),
        ("mcp__notes__echo", json!({ "text": "hi" }), "hi", r#"Call notes/echo text="hi""#),
        ("later_tool", json!({ "count": 1, "url": "u" }), "", "later_tool u"),
    ] {
        assert_eq!(line(name, &arguments, output), expected);
    }
}

#[test]
fn a_read_leads_to_its_first_line() {
    let line = |offset: Value| {
        describe("read", &json!({ "path": "a", "offset": offset }), None).location.unwrap().line
    };
    assert_eq!([json!(7), json!(0), json!("7"), json!(u64::MAX)].map(line), [Some(7), None, None, None]);
}

#[test]
fn a_call_that_failed_has_its_arguments_once_and_claims_no_success() {
    let arguments = json!({ "items": [{ "text": "a", "status": "done" }] });
    for name in builtin::catalog().names().chain(["mcp__a__b", "later_tool"]) {
        let headline = describe(name, &arguments, Some(&result("error", "")));
        let kinds: Vec<_> = headline.body.iter().map(|block| block.kind).collect();
        assert_eq!((kinds, headline.detail.as_str()), (vec![BlockKind::Json], ""), "{name}");
    }
}

#[test]
fn arguments_of_any_shape_get_a_headline() {
    let names =
        "path offset command background id stop pattern glob query event items brief nodeId phase kind";
    let odd = [json!(null), json!(-1.5), json!("é".repeat(2000)), json!([[]]), json!({ "role": 1 })];
    let in_every_place = odd.iter().map(|value| names.split(' ').map(|name| (name, value.clone())).collect());
    for arguments in odd.iter().cloned().chain(in_every_place) {
        for name in builtin::catalog().names().chain(["mcp_", "mcp__é", "unnamed"]) {
            for result in [None, Some(&result("ok", "é")), Some(&result("unknown", ""))] {
                assert!(!describe(name, &arguments, result).verb.is_empty(), "{name}");
            }
        }
    }
}
