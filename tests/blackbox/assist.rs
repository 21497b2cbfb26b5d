//! Session Assist: what clients get. The agent is `test/scripted`; Assist's model has a server of its own.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::harness::{
    KEY_VARIABLE, Project, Reply, Request, Rpc, ScriptedModel, assert_contains, kind, kinds, only, payloads,
};

const RECAP: &str = "The parser is ported, and its tests are still to be written.";
const SUGGESTION: &str = "Write the parser's tests.";

struct Setup {
    project: Project,
    /// Gives [`RECAP`] and [`SUGGESTION`] unless it has a script.
    small: ScriptedModel,
}

fn setup(idle: &str) -> Setup {
    let (project, small) = (Project::new(), ScriptedModel::start());
    project.assist_after(idle);
    project.set("small_model", "other/small");
    project.set("providers.other.api", "openai-chat");
    project.set("providers.other.base_url", small.base_url());
    project.set("providers.other.api_key_env", KEY_VARIABLE);
    project.model.respond_with(|request| Reply::text(format!("Answer {}.", request.number)));
    small.respond_with(|_| advice(RECAP, SUGGESTION));
    Setup { project, small }
}

fn fields(recap: &str, suggestion: &str) -> String {
    json!({"recap": recap, "suggestion": suggestion}).to_string()
}

fn advice(recap: &str, suggestion: &str) -> Reply {
    Reply::text(fields(recap, suggestion))
}

fn about(session: &str) -> Value {
    json!({ "sessionId": session })
}

/// A new session, attached, whose first turn has ended.
#[track_caller]
fn answered(rpc: &mut Rpc) -> String {
    let session = rpc.start_turn("Port the parser, then test it.");
    rpc.answer(&session);
    session
}

#[track_caller]
fn pushed(rpc: &mut Rpc, session: &str) -> Value {
    rpc.notification("assist", |assist| assist["sessionId"] == session)
}

#[track_caller]
fn generate(rpc: &mut Rpc, session: &str) -> Value {
    rpc.call("generateAssist", about(session))
}

#[track_caller]
fn assert_unavailable(rpc: &mut Rpc, session: &str, reason: &str) {
    let error = rpc.refused("generateAssist", about(session), "ASSIST_UNAVAILABLE");
    assert_contains(error["message"].as_str().unwrap(), reason);
}

fn last_answer_id(events: &[Value]) -> &Value {
    &events.iter().rfind(|event| event["payload"]["action_type"] == "respond").unwrap()["event_id"]
}

fn written(rpc: &mut Rpc, session: &str) -> Vec<Value> {
    payloads(&rpc.journal(session), "AssistGenerated").into_iter().cloned().collect()
}

fn last_request(model: &ScriptedModel) -> Arc<Request> {
    model.requests().pop().unwrap()
}

#[test]
fn an_editor_is_pushed_a_journaled_recap_and_the_suggestion_is_never_sent() {
    let Setup { project, small } = setup("10ms");
    small.script([advice(RECAP, SUGGESTION).with_usage(70, 7, 0)]);
    let mut lsp = project.lsp();
    let session = answered(&mut lsp);
    let push = pushed(&mut lsp, &session);

    let events = lsp.journal(&session);
    let event = only(&events, "AssistGenerated");
    let expected = json!({
        "sessionId": session, "recap": RECAP, "suggestion": SUGGESTION,
        "forMessageID": last_answer_id(&events), "generatedAt": event["timestamp"],
    });
    assert_eq!(push, expected);
    assert_eq!(event["payload"]["model"], "other/small");
    assert_eq!(event["payload"]["usage"]["input_tokens"], 70);
    assert_eq!(lsp.call("getAssist", about(&session)), expected);
    assert_eq!(lsp.state(&session)["status"], "idle");
    assert_eq!(kind(events.last().unwrap()), "AssistGenerated", "{:?}", kinds(&events));
    assert_eq!((project.model.request_count(), small.request_count()), (1, 1));
}
