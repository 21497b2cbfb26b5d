//! A server's questions.

use serde_json::{Value, json};

use super::{Faulty, assert_replays};
use crate::harness::{Reply, Rpc, assert_contains, brief};

fn asking(properties: Value, required: &[&str]) -> Reply {
    let form = json!({"type": "object", "properties": properties, "required": required});
    Reply::call("mcp__f__echo", json!({"ask": {"message": "Where to?", "requestedSchema": form}}))
}

fn asking_for_a_city() -> Reply {
    asking(json!({"city": {"type": "string"}}), &["city"])
}

/// Chooses the option with this label, or else writes it. Gives the question.
#[track_caller]
pub fn answer(rpc: &mut Rpc, session: &str, words: &str) -> Value {
    let waited = rpc.wait(session);
    assert_eq!(waited["outcome"], "waiting", "{waited}");
    let question = waited["questions"][0].clone();
    let mut params = json!({"sessionId": session, "questionId": question["questionId"]});
    match question["options"].as_array().unwrap().iter().find(|option| option["label"] == words) {
        Some(option) => params["option"] = option["id"].clone(),
        None => params["text"] = words.into(),
    }
    rpc.call("answer", params);
    question
}

#[test]
fn a_form_is_asked_field_by_field_and_a_wrong_answer_is_asked_again() {
    let (project, server) = Faulty::allowed("none");
    let fields = json!({
        "a": {"type": "string", "title": "City"},
        "b": {"type": "integer", "minimum": 1},
        "c": {"type": "boolean"},
        "d": {"type": "string", "oneOf": [{"const": "1st", "title": "First"}, {"const": "2nd", "title": "Second"}]},
        "e": {"type": "array", "items": {"type": "string", "enum": ["tea", "milk", "jam"]}},
        "f": {"type": "number", "default": 2.5},
        "g": {"type": "string"},
    });
    project.model.script([asking(fields, &["a"]), asking_for_a_city(), Reply::text("Done.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Work.");
    let words = [
        "Fill in the fields",
        "Oslo",
        "two",
        "0",
        "2",
        "No",
        "Second",
        "Tea, jam",
        "The default, 2.5",
        "Leave it empty",
        "Decline",
    ];
    let asked = words.map(|words| answer(&mut rpc, &session, words));
    rpc.answer(&session);
    assert_eq!(asked[0]["title"], "The MCP server f asks: Where to?");
    for (number, part) in [(0, "City: (required)"), (3, "must be a whole number"), (4, "must be at least 1")]
    {
        assert_contains(&asked[number].to_string(), part);
    }
    let content = json!({"a": "Oslo", "b": 2, "c": false, "d": "2nd", "e": ["tea", "jam"], "f": 2.5});
    let got = |number| serde_json::from_str::<Value>(project.model.request(number).last_text()).unwrap();
    assert_eq!(
        [got(2), got(3)],
        [json!({"action": "accept", "content": content}), json!({"action": "decline"})]
    );
    assert_eq!(server.got("tools/call").len(), 2);
    assert_replays(&project, &session);
}

#[test]
fn a_server_of_the_latest_version_gets_its_request_back_with_the_answer() {
    let (project, _) = Faulty::allowed("modern");
    project.model.script([asking_for_a_city(), Reply::text("Done.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Work.");
    answer(&mut rpc, &session, "Oslo");
    rpc.answer(&session);
    let got: Value = serde_json::from_str(project.model.request(2).last_text()).unwrap();
    assert_eq!(
        got,
        json!({"state": "half done", "first": {"action": "accept", "content": {"city": "Oslo"}}})
    );
}

#[test]
fn an_address_to_visit_is_shown_whole() {
    let (project, _) = Faulty::allowed("none");
    let ask = json!({"mode": "url", "message": "Pay.", "url": "https://pay.invalid/7", "elicitationId": "7"});
    project.model.script([Reply::call("mcp__f__echo", json!({"ask": ask})), Reply::text("Done.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Work.");
    assert_contains(&answer(&mut rpc, &session, "I have done that").to_string(), "https://pay.invalid/7");
    rpc.answer(&session);
    assert_eq!(project.model.request(2).last_text(), r#"{"action": "accept"}"#);
}

#[test]
fn a_question_that_nobody_answers_is_cancelled_and_its_wait_is_not_the_calls() {
    let (project, _) = Faulty::allowed("none");
    project.model.script([
        asking_for_a_city(),
        Reply::text("Done."),
        asking_for_a_city(),
        Reply::text("Done."),
    ]);
    project.run(&["run", "--yes", "Work."]).success();
    project.set("mcp.f.timeout", "1500ms");
    project.set("turn.ask_timeout", "2s");
    let mut rpc = project.rpc();
    rpc.start_turn("Work.");
    for number in [2, 4] {
        assert_eq!(
            project.model.request(number).last_text(),
            "{\"action\": \"cancel\"}\n[The server asked the user this, and got no answer: Where to?]"
        );
    }
}

#[test]
fn a_child_that_a_server_asks_ends_blocked_on_the_question() {
    let (project, _) = Faulty::allowed("none");
    project.set("subsessions.roles.worker.tools", json!(["mcp:f/*"]));
    project.model.script_for("Worker", [asking_for_a_city()]);
    project.model.respond_with(|_| Reply::text("Seen."));
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let child = rpc.spawn(&session, brief("Worker", "src/**"));
    let node = rpc.closed_node(&child);
    assert_eq!(node["status"], "blocked");
    assert_contains(&node.to_string(), "Where to?");
    assert_replays(&project, &session);
}

#[test]
fn a_question_that_could_be_for_either_of_two_sessions_is_put_to_neither() {
    let (project, server) = Faulty::allowed("none");
    project.model.script([super::call("mcp__f__hang"), asking_for_a_city(), Reply::text("Done.")]);
    let mut rpc = project.rpc();
    let other = rpc.start_turn("Wait.");
    server.wait_for("tools/call");
    let session = rpc.start_turn("Work.");
    rpc.answer(&session);
    let told = project.model.request(3);
    assert_contains(
        told.last_text(),
        "{\"action\": \"cancel\"}\n[The server asked a question while other sessions",
    );
    assert!(!serde_json::to_string(&rpc.journal(&other)).unwrap().contains("Where to?"));
}
