//! Session Assist: what clients get. The agent is `test/scripted`; Assist's model has a server of its own.

mod choosing;
mod on_demand;
mod seeing;
mod when;

use std::sync::Arc;

use serde_json::{Value, json};

use crate::harness::{
    KEY_VARIABLE, Project, Reply, Request, Rpc, ScriptedModel, assert_contains, kind, kinds, only, payloads,
    wait_until,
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

/// Ends any wait, and lets the service exit. It does that only once Assist has nothing left to do.
#[track_caller]
fn settle(project: &Project, mut last_client: Rpc) {
    project.set("assist.idle", "1ms");
    project.set("service.idle_exit", "1ms");
    last_client.close().success();
    wait_until("the service to exit", || project.service_pid().is_none());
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

#[test]
fn it_is_there_after_a_crash_and_with_no_service_with_no_new_call() {
    let Setup { project, small } = setup("10ms");
    let mut rpc = project.rpc();
    let session = answered(&mut rpc);
    let push = pushed(&mut rpc, &session);
    rpc.close();
    project.kill_service();

    let mut lsp = project.lsp();
    assert_eq!(lsp.call("getAssist", about(&session)), push);
    assert_eq!(lsp.call("sessions", json!({}))["sessions"][0]["recap"], RECAP);
    assert_eq!(project.service_pid(), None);
    let mut rpc = project.rpc();
    assert_eq!(rpc.call("attach", about(&session))["state"]["assist"], push);
    drop(lsp);
    settle(&project, rpc);
    assert_eq!(small.request_count(), 1);
}

#[test]
fn new_content_makes_it_stale_for_every_client_and_deletes_nothing() {
    let Setup { project, small: _serving } = setup("1h");
    let (mut rpc, mut lsp) = (project.rpc(), project.lsp());
    let session = answered(&mut rpc);
    lsp.attach(&session, 0);
    let fresh = generate(&mut rpc, &session);

    rpc.turn(&session, "Go on.");
    for client in [&mut rpc, &mut lsp] {
        let stale = client.notification("assist", |assist| assist["recap"] == "");
        assert_eq!((&stale["suggestion"], &stale["forMessageID"]), (&json!(""), &fresh["forMessageID"]));
        assert_eq!(client.call("getAssist", about(&session)), Value::Null);
    }
    assert_eq!(written(&mut rpc, &session)[0]["recap"], RECAP);
}

#[test]
fn a_dismissal_reaches_every_client_lasts_and_keeps_the_recap() {
    let Setup { project, small: _serving } = setup("10ms");
    let (mut rpc, mut lsp) = (project.rpc(), project.lsp());
    let session = answered(&mut lsp);
    let mut expected = pushed(&mut lsp, &session);
    rpc.call("dismissSuggestion", json!({"sessionId": session, "forMessageID": "another-answer"}));
    assert_eq!(rpc.call("getAssist", about(&session)), expected);

    rpc.call("dismissSuggestion", about(&session));
    expected["suggestion"] = json!("");
    assert_eq!(lsp.notification("assist", |assist| assist["suggestion"] == ""), expected);
    project.stop_service();
    assert_eq!(project.rpc().call("getAssist", about(&session)), expected);
}

#[test]
fn fields_are_clamped_and_found_in_a_fence_or_prose_and_an_empty_suggestion_keeps_the_recap() {
    let Setup { project, small } = setup("1h");
    let mut rpc = project.rpc();
    let session = answered(&mut rpc);
    small.script([
        Reply::text(format!("```json\n{}\n```", fields(&"é".repeat(400), &"word ".repeat(200)))),
        Reply::text(format!("Here you are: {} Anything else?", fields(RECAP, ""))),
    ]);
    let long = generate(&mut rpc, &session);
    assert_eq!(
        ["recap", "suggestion"].map(|field| long[field].as_str().unwrap().chars().count()),
        [320, 500]
    );
    let finished = generate(&mut rpc, &session);
    assert_eq!((&finished["recap"], &finished["suggestion"]), (&json!(RECAP), &json!("")));
}

#[test]
fn a_useless_reply_or_a_failure_ends_quietly_with_no_write() {
    for reply in [
        Reply::text("I would rather not."),
        Reply::empty().and_reasoning("Let me think").with_finish("length"),
        Reply::error(400, "This model's maximum context length is 512 tokens."),
        Reply::error(401, "Incorrect API key."),
    ] {
        let Setup { project, small } = setup("10ms");
        small.script([reply]);
        let mut rpc = project.rpc();
        let session = answered(&mut rpc);
        wait_until("the run to end", || project.log().contains("no recap could be made"));
        let events = rpc.journal(&session);
        assert_eq!(kind(events.last().unwrap()), "turn_ended");
        assert!(rpc.notifications("notice").is_empty() && rpc.notifications("assist").is_empty());
        settle(&project, rpc);
        assert_eq!(small.request_count(), 1);
    }
}

#[test]
fn its_tokens_count_for_the_session_but_not_the_turn_and_the_session_still_replays() {
    let Setup { project, small } = setup("10ms");
    project.model.script([Reply::text("Done.").with_usage(100, 10, 0)]);
    small.script([advice(RECAP, SUGGESTION).with_usage(70, 7, 0)]);
    let mut rpc = project.rpc();
    let session = answered(&mut rpc);
    pushed(&mut rpc, &session);

    let state = rpc.state(&session);
    assert_eq!([&state["usage"]["inputTokens"], &state["turnUsage"]["inputTokens"]], [170, 100]);
    rpc.call("dismissSuggestion", about(&session));
    let path = project.scratch().join("export.jsonl");
    rpc.call("exportSession", json!({"sessionId": session, "path": path}));
    project.run(&["replay", path.to_str().unwrap()]).success();
}
