//! A turn stays on the git branch where it began.

use serde_json::json;

use crate::harness::{Gate, Project, Reply, Rpc, assert_contains, kinds};

fn repository() -> Project {
    let project = Project::new();
    project.git(&["init", "-q", "-b", "main"]);
    project.git(&["commit", "-q", "--allow-empty", "-m", "Start"]);
    project
}

/// The user switches branch while the model is working out a write.
fn switch_under_a_turn(project: &Project, on_approval: &str) -> (Rpc, String) {
    let gate = Gate::new();
    let write = Reply::gate(&gate).and_call("write", json!({"path": "a.txt", "content": "a"}));
    project.model.script([write, Reply::text("Written.")]);
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    rpc.attach(&session, 0);
    rpc.call("prompt", json!({"sessionId": session, "text": "Write.", "onApproval": on_approval}));
    gate.wait_until_reached();
    project.git(&["switch", "-q", "-c", "release"]);
    gate.open();
    (rpc, session)
}

#[test]
fn a_switch_by_someone_else_pauses_the_turn_until_a_person_agrees() {
    let project = repository();
    let (mut rpc, session) = switch_under_a_turn(&project, "wait");

    assert_eq!(rpc.event("turn_started")["payload"]["branch"], "main");
    assert_contains(rpc.question(&session)["summary"].as_str().unwrap(), "from main to release");
    assert!(!project.exists("a.txt"));

    rpc.decide(&session, "once");
    assert_eq!(rpc.answer(&session), "Written.");
    assert_eq!(rpc.event("branch_changed")["payload"]["branch"], "release");
    assert!(project.exists("a.txt"));
}

#[test]
fn refusing_the_new_branch_ends_the_turn_with_nothing_written() {
    let project = repository();
    let (mut rpc, session) = switch_under_a_turn(&project, "wait");
    rpc.decide(&session, "deny");

    let waited = rpc.wait(&session);
    assert_eq!([&waited["outcome"], &waited["reason"]], ["interrupted", "branch_changed"]);
    assert!(!project.exists("a.txt"));
}

#[test]
fn consent_to_every_call_is_not_consent_to_another_branch() {
    let project = repository();
    let (mut rpc, session) = switch_under_a_turn(&project, "allow");
    assert_eq!(rpc.question(&session)["access"], json!({"kind": "branch", "from": "main", "to": "release"}));
}

#[test]
fn with_nobody_to_ask_a_switch_ends_the_turn() {
    let project = repository();
    let (mut rpc, session) = switch_under_a_turn(&project, "deny");
    assert_eq!(rpc.wait(&session)["reason"], "branch_changed");
    assert!(!project.exists("a.txt"));
}

#[test]
fn a_switch_while_no_service_ran_is_noticed_before_the_model_is_asked_again() {
    let project = repository();
    project.model.script([Reply::empty().and_stall()]);
    let session = project.rpc().start_turn("Write.");
    project.model.request(1);
    project.kill_service();
    project.git(&["switch", "-q", "-c", "release"]);

    assert_eq!(project.rpc().question(&session)["access"]["kind"], "branch");
    assert_eq!(project.model.request_count(), 1);
}

#[test]
fn the_agents_own_switch_and_one_between_turns_ask_nothing() {
    let project = repository();
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let write = |path: &str| ("write", json!({"path": path, "content": ""}));
    project.run_tools_in(
        &mut rpc,
        &session,
        [("shell", json!({"command": "git switch -c own"})), write("a")],
    );
    project.git(&["switch", "-q", "main"]);
    project.run_tools_in(&mut rpc, &session, [write("b")]);

    assert!(project.exists("a") && project.exists("b"));
    assert!(!kinds(&rpc.journal(&session)).contains(&"ApprovalRequested"));
}
