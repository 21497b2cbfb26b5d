//! Ending a turn early.

use serde_json::json;

use super::steering::queue;
use crate::harness::{Gate, Project, Reply, assert_contains, only, tool_results, wait_until_gone};

#[test]
fn an_interrupt_hangs_up_on_the_model_and_keeps_the_text_so_far() {
    let project = Project::new();
    project.model.script([Reply::text("Half a thought").and_stall(), Reply::text("Something else.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Think.");
    rpc.delta("Half a thought");

    assert_eq!(rpc.call("interrupt", json!({"sessionId": session})), json!(null));
    assert_eq!(rpc.wait(&session)["outcome"], "interrupted");
    project.model.wait_for_hang_up(1);
    assert_eq!(rpc.event("ReplyCut")["payload"]["text"], "Half a thought");
    assert_eq!(rpc.state(&session)["status"], "interrupted");

    assert_eq!(rpc.turn(&session, "No, the other thing.")["text"], "Something else.");
    assert_contains(project.model.request(2).texts("assistant")[0], "Half a thought");
}

#[test]
fn an_interrupt_cuts_short_the_wait_before_a_retry() {
    let project = Project::new();
    project.model.script([Reply::error(429, "Slow down.").with_header("retry-after", "50")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Think.");
    rpc.event("delayed");

    rpc.call("interrupt", json!({"sessionId": session}));
    assert_eq!(rpc.wait(&session)["outcome"], "interrupted");
    assert_eq!(project.model.request_count(), 1);
}

#[test]
fn an_interrupt_ends_a_command_and_the_calls_after_it_never_start() {
    let project = Project::new();
    let latch = project.latch();
    project.model.script([
        Reply::shell(format!("echo early; {}; touch late", latch.command()))
            .and_call("write", json!({"path": "next", "content": ""})),
        Reply::text("Understood."),
    ]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Work.");
    let shell = latch.wait_until_reached();

    rpc.call("interrupt", json!({"sessionId": session}));
    assert_eq!(rpc.wait(&session)["outcome"], "interrupted");
    wait_until_gone(shell);
    let results = tool_results(&rpc.journal(&session));
    assert_eq!([&results[0].status, &results[1].status], ["interrupted", "not_started"]);
    assert!(!project.exists("late") && !project.exists("next"));

    assert_eq!(rpc.turn(&session, "Leave it.")["text"], "Understood.");
    assert_contains(project.model.request(2).texts("tool")[0], "early");
}

#[test]
fn an_interrupt_ends_the_queued_turns_too() {
    let project = Project::new();
    project.model.script([Reply::empty().and_stall(), Reply::text("Fresh.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("First");
    project.model.request(1);
    let queued = queue(&mut rpc, &session, "Second");

    rpc.call("interrupt", json!({"sessionId": session}));
    assert_eq!(rpc.call("wait", json!({"sessionId": session, "turnId": queued}))["outcome"], "interrupted");
    assert_eq!(rpc.turn(&session, "Third")["text"], "Fresh.");
    assert_eq!(project.model.request(2).texts("user"), ["First", "Third"]);
}

#[test]
fn an_interrupt_that_names_a_turn_ends_only_that_one() {
    let (project, gate) = (Project::new(), Gate::new());
    project.model.script([Reply::empty().and_stall(), Reply::gate(&gate).and_text("Kept.")]);
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let first = rpc.prompt(&session, "First")["turnId"].take();
    project.model.request(1);
    let second = queue(&mut rpc, &session, "Second");
    let third = queue(&mut rpc, &session, "Third");

    for turn in [&first, &third, &first] {
        rpc.call("interrupt", json!({"sessionId": session, "turnId": turn}));
    }
    gate.open();
    assert_eq!(rpc.call("wait", json!({"sessionId": session, "turnId": second}))["text"], "Kept.");
    project.model.wait_for_hang_up(1);
    assert_eq!(rpc.state(&session)["status"], "idle");
    assert_eq!(project.model.request_count(), 2);
}

#[test]
fn an_interrupt_of_an_idle_session_does_nothing() {
    let project = Project::new();
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    rpc.call("interrupt", json!({"sessionId": session}));
    assert_eq!(rpc.journal(&session).len(), 1);
}

#[test]
fn a_turn_runs_out_of_time_with_no_client_there() {
    let project = Project::new();
    project.model.respond_with(|_| Reply::empty().and_stall());
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    rpc.call("prompt", json!({"sessionId": session, "text": "Think.", "timeoutMs": 500}));
    drop(rpc);

    let events = project.wait_for_event(&session, "turn_ended");
    let ended = &only(&events, "turn_ended")["payload"];
    assert_eq!([&ended["outcome"], &ended["reason"]], ["interrupted", "timeout"]);
}
