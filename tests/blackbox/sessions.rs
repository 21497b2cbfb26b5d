//! Sessions and their events, as the methods show them.

mod clients;
mod journal_faults;
mod keeping;
mod repeats;

use std::collections::BTreeSet;

use serde_json::{Value, json};
use sidekeep_protocol::limits;

use crate::harness::{Project, Reply, Rpc, kind, kinds, only, sequences, wait_until};

/// A finished turn with one command, in a session that nobody attached to.
fn finished_turn(project: &Project) -> (Rpc, String) {
    project.model.script([Reply::shell("echo hello"), Reply::text("Done.")]);
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    rpc.prompt(&session, "Say hello.");
    rpc.answer(&session);
    (rpc, session)
}

#[test]
fn every_event_has_the_envelope_and_its_place_in_an_unbroken_count() {
    let project = Project::new();
    // Each session counts for itself.
    finished_turn(&project);
    let (mut rpc, session) = finished_turn(&project);
    let events = rpc.journal(&session);

    let outline = "created UserInput RulesChanged ContextEpoch turn_started \
                   ModelReply AgentAction ToolStarted ToolResult ModelReply AgentAction turn_ended";
    assert_eq!(kinds(&events).join(" "), outline);
    assert_eq!(sequences(&events), (1..=12).collect::<Vec<_>>());
    let ids: BTreeSet<_> = events.iter().map(|event| event["event_id"].as_str().unwrap()).collect();
    assert_eq!(ids.len(), events.len());
    for event in &events {
        let fields: Vec<_> = event.as_object().unwrap().keys().map(String::as_str).collect();
        let envelope = "event_id event_type session_id sequence timestamp source_event_id turn_id schema_version payload";
        assert_eq!(fields.join(" "), envelope);
        assert_eq!((&event["session_id"], &event["schema_version"]), (&json!(session), &json!(1)));
        assert!(event["timestamp"].as_i64().unwrap() > 1_700_000_000_000, "not milliseconds: {event}");
        assert_eq!(event["turn_id"].is_string(), kind(event) != "created", "{event}");
    }
    assert_eq!(events[1]["payload"], json!({"content": "Say hello.", "origin": "person"}));
    let call = json!({"call_id": "call_3_1", "action_type": "shell", "params": {"command": "echo hello"}});
    assert_eq!(events[6]["payload"], call);
}

#[test]
fn the_causes_of_a_turns_end_lead_back_to_its_prompt() {
    let project = Project::new();
    let (mut rpc, session) = finished_turn(&project);
    let events = rpc.journal(&session);
    let cause = |event: &&Value| events.iter().find(|other| other["event_id"] == event["source_event_id"]);

    let chain: Vec<_> =
        std::iter::successors(Some(only(&events, "turn_ended")), cause).take(20).map(kind).collect();
    assert_eq!(
        chain.join(" "),
        "turn_ended AgentAction ModelReply ToolResult AgentAction ModelReply UserInput"
    );
}

#[test]
fn events_come_in_pages_and_can_be_filtered() {
    let project = Project::new();
    let (mut rpc, session) = finished_turn(&project);
    let all = rpc.journal(&session);
    let mut page = |mut params: Value| {
        params["sessionId"] = json!(session);
        let page = rpc.call("events", params);
        (sequences(page["events"].as_array().unwrap()), page["hasMore"].as_bool().unwrap())
    };

    assert_eq!(page(json!({"limit": 2})), (vec![1, 2], true));
    assert_eq!(page(json!({"afterSequence": 10, "limit": 2})), (vec![11, 12], false));
    assert_eq!(page(json!({"afterSequence": u64::MAX})), (vec![], false));
    assert_eq!(page(json!({"types": ["UserInput", "ToolResult"]})), (vec![2, 9], false));
    assert_eq!(page(json!({"types": ["ModelReply"], "limit": 1})), (vec![6], true));
    assert_eq!(page(json!({"types": ["ModelReply"], "afterSequence": 6, "limit": 1})), (vec![10], false));
    let since = all[8]["timestamp"].as_i64();
    let recent: Vec<_> = all.iter().filter(|event| event["timestamp"].as_i64() >= since).cloned().collect();
    assert!(recent.len() < all.len());
    assert_eq!(page(json!({"since": since})), (sequences(&recent), false));
}

#[test]
fn a_page_is_bounded_in_bytes_and_an_event_larger_than_a_page_still_comes() {
    let project = Project::new();
    let text = "x".repeat(limits::PAGE_BYTES + 1);
    project.model.script([Reply::text("Long.")]);
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    rpc.turn(&session, &text);

    let page = rpc.call("events", json!({"sessionId": session, "limit": u32::MAX}));
    assert_eq!(kinds(page["events"].as_array().unwrap()), ["created", "UserInput"]);
    assert_eq!(page["hasMore"], true);
    assert!(page["events"][1]["payload"]["content"] == text);
}

#[test]
fn sessions_are_listed_by_their_latest_work_with_title_and_status() {
    let project = Project::new();
    project.model.script([Reply::empty().and_stall()]);
    let mut rpc = project.rpc();
    let busy = rpc.create_session();
    let named = rpc.call("createSession", json!({"title": "It's \"named\"; --"}))["sessionId"].take();
    rpc.prompt(&busy, "Port the parser\nand its tests");
    rpc.call("attach", json!({"sessionId": named}));

    let list = rpc.call("sessions", json!({}));
    let row = |session: &Value| json!([session["sessionId"], session["title"], session["status"]]);
    let rows: Value = list["sessions"].as_array().unwrap().iter().map(row).collect();
    assert_eq!(rows, json!([[busy, "Port the parser", "running"], [named, "It's \"named\"; --", "idle"]]));
}

#[test]
fn a_restart_changes_no_event_no_state_and_no_answer() {
    let project = Project::new();
    let (mut rpc, session) = finished_turn(&project);
    let mut view = || (rpc.journal(&session), rpc.state(&session), rpc.wait(&session));
    let before = view();
    project.kill_service();
    assert_eq!(view(), before);
}

#[test]
fn an_unused_session_is_unloaded_and_loses_nothing() {
    let project = Project::new();
    project.set("service.session_timeout", "50ms");
    project.set_env("SIDEKEEP_LOG", "debug");
    let (mut rpc, session) = finished_turn(&project);
    let unloaded =
        |log: &str| log.split_once("turn ended").is_some_and(|(_, rest)| rest.contains("unloaded"));
    wait_until("the session to be unloaded", || unloaded(&project.log()));

    project.model.script([Reply::text("Still here.")]);
    assert_eq!(rpc.turn(&session, "Again.")["text"], "Still here.");
    assert!(project.model.request(3).messages().starts_with(project.model.request(2).messages()));
}

#[test]
fn an_unknown_session_or_turn_is_refused_by_name() {
    let project = Project::new();
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let params = json!({"sessionId": "' OR 1=1 --", "text": "Hi.", "approvalId": "a", "decision": "once"});
    for method in ["attach", "prompt", "wait", "interrupt", "approve", "resume", "events", "state"] {
        rpc.refused(method, params.clone(), "SESSION_NOT_FOUND");
    }
    rpc.refused("wait", json!({"sessionId": session}), "TURN_NOT_FOUND");
    rpc.refused("wait", json!({"sessionId": session, "turnId": "none"}), "TURN_NOT_FOUND");
}
