//! What needs a person's word, and how the question waits for it.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::harness::{Gate, Project, Reply, Rpc, assert_contains, kinds, only, payloads, tool_results};

const COMMAND: &str = "echo ran >> runs";

/// With the default permissions.
fn project() -> Project {
    let project = Project::new();
    project.unset("permissions.shell");
    project
}

/// Starts a turn of these replies and a last word.
fn start(project: &Project, replies: impl IntoIterator<Item = Reply>) -> (Rpc, String) {
    project.model.script(replies.into_iter().chain([Reply::text("Done.")]));
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go.");
    (rpc, session)
}

fn answer(session: &str, approval: &Value, decision: &str) -> Value {
    json!({"sessionId": session, "approvalId": approval["approvalId"], "decision": decision})
}

#[test]
fn with_no_sandbox_a_command_waits_for_approval() {
    let project = project();
    let (mut rpc, session) = start(&project, [Reply::shell(COMMAND)]);

    let approval = rpc.question(&session);
    assert_eq!(
        approval["access"],
        json!({"kind": "command", "command": COMMAND, "confinement": "unavailable"})
    );
    assert_eq!(rpc.event("ApprovalRequested")["payload"]["approval_id"], approval["approvalId"]);
    assert_eq!(rpc.state(&session)["approvals"], json!([approval]));
    assert_eq!(rpc.call("sessions", json!({}))["sessions"][0]["status"], "waiting");
    assert!(!project.exists("runs"));

    assert_eq!(rpc.call("approve", answer(&session, &approval, "once")), json!(null));
    assert_eq!(rpc.answer(&session), "Done.");
    assert_eq!(project.read("runs"), "ran\n");
}

#[test]
fn once_covers_one_call() {
    let project = project();
    let (mut rpc, session) = start(&project, [Reply::shell(COMMAND), Reply::shell(COMMAND)]);
    let first = rpc.decide(&session, "once");
    assert_ne!(rpc.question(&session)["approvalId"], first["approvalId"]);
    assert_eq!(project.read("runs"), "ran\n");
}

#[test]
fn always_covers_that_command_in_that_session_also_after_a_restart() {
    let project = project();
    let (mut rpc, session) = start(&project, [Reply::shell(COMMAND), Reply::shell(COMMAND)]);
    rpc.decide(&session, "always");
    rpc.answer(&session);
    project.kill_service();
    project.run_tools_in(&mut rpc, &session, [("shell", json!({"command": COMMAND}))]);
    assert_eq!(project.read("runs"), "ran\n".repeat(3));

    project.model.script([Reply::shell(format!("{COMMAND}; touch more")), Reply::shell(COMMAND)]);
    assert_eq!(rpc.turn(&session, "A longer command.")["outcome"], "waiting");
    let other = rpc.start_turn("Another session.");
    rpc.question(&other);
}

#[test]
fn a_denial_reaches_the_model_with_its_reason_and_the_turn_goes_on() {
    let project = project();
    let (mut rpc, session) = start(&project, [Reply::shell(COMMAND)]);
    let mut denial = answer(&session, &rpc.question(&session), "deny");
    denial["reason"] = "use the Makefile".into();
    rpc.call("approve", denial);

    assert_eq!(rpc.answer(&session), "Done.");
    assert_eq!(tool_results(&rpc.journal(&session))[0].status, "denied");
    assert_contains(project.model.request(2).last_text(), "use the Makefile");
    assert!(!project.exists("runs"));
}

#[test]
fn any_client_may_answer_and_only_the_first_answer_counts() {
    let project = project();
    let (mut asker, session) = start(&project, [Reply::shell(COMMAND)]);
    let approval = asker.question(&session);

    project.lsp().call("approve", answer(&session, &approval, "once"));
    asker.refused("approve", answer(&session, &approval, "deny"), "APPROVAL_NOT_FOUND");
    assert_eq!(asker.event("ApprovalResolved")["payload"]["decision"], "once");
    asker.answer(&session);
    assert_eq!(project.read("runs"), "ran\n");
}

#[test]
fn an_approval_waits_through_a_detach_a_stop_and_any_number_of_crashes() {
    let project = project();
    let (mut rpc, session) = start(&project, [Reply::shell(COMMAND)]);
    let approval = rpc.question(&session);
    rpc.call("detach", json!({"sessionId": session}));
    rpc.close().success();
    project.stop_service();
    for _ in 0..4 {
        assert_eq!(project.rpc().attach(&session, 0)["state"]["approvals"], json!([approval]));
        project.kill_service();
    }
    assert!(!project.exists("runs"));

    let mut rpc = project.rpc();
    rpc.call("approve", answer(&session, &approval, "once"));
    assert_eq!(rpc.answer(&session), "Done.");
    assert_eq!(project.read("runs"), "ran\n");
    assert_eq!(payloads(&rpc.journal(&session), "ApprovalRequested").len(), 1);
}

#[test]
fn an_interrupt_withdraws_the_question() {
    let project = project();
    let (mut rpc, session) = start(&project, [Reply::shell(COMMAND)]);
    let approval = rpc.question(&session);
    rpc.call("interrupt", json!({"sessionId": session}));

    assert_eq!(rpc.wait(&session)["outcome"], "interrupted");
    rpc.refused("approve", answer(&session, &approval, "once"), "APPROVAL_NOT_FOUND");
    assert_eq!(only(&rpc.journal(&session), "ApprovalResolved")["payload"]["decision"], "withdrawn");
    assert_eq!(rpc.turn(&session, "Never mind.")["text"], "Done.");
    assert!(!project.exists("runs"));
}

#[test]
fn a_path_that_leads_out_of_the_workspace_needs_approval() {
    let project = project();
    let outside = project.scratch().join("outside.txt");
    fs::write(&outside, "private\n").unwrap();
    symlink(&outside, project.path("link.txt")).unwrap();
    let calls = [
        Reply::call("read", json!({"path": "../outside.txt"})),
        Reply::call("read", json!({"path": "link.txt"})),
        Reply::call("grep", json!({"pattern": "priv", "path": outside})),
        Reply::call("write", json!({"path": outside, "content": "changed"})),
        Reply::call("edit", json!({"path": "link.txt", "old": "absent", "new": "changed"})),
    ];
    let count = calls.len();
    let (mut rpc, session) = start(&project, calls);
    for _ in 0..count {
        let approval = rpc.decide(&session, "deny");
        assert_eq!(
            [&approval["access"]["path"], &approval["access"]["place"]],
            [&json!(outside), &json!("outside")]
        );
    }
    rpc.answer(&session);
    assert_eq!(fs::read_to_string(&outside).unwrap(), "private\n");
    assert!(!project.model.request(count + 1).body_text().contains("private"));
}

#[test]
fn an_approved_read_outside_the_workspace_is_made() {
    let project = project();
    fs::write(project.scratch().join("outside.txt"), "shared\n").unwrap();
    let (mut rpc, session) = start(&project, [Reply::call("read", json!({"path": "../outside.txt"}))]);
    rpc.decide(&session, "once");
    rpc.answer(&session);
    assert_contains(project.model.request(2).last_text(), "shared");
}

#[test]
fn a_write_to_what_decides_what_runs_needs_approval() {
    let project = project();
    let paths = [".git/hooks/pre-commit", ".sidekeep/config.toml"];
    let (mut rpc, session) =
        start(&project, paths.map(|path| Reply::call("write", json!({"path": path, "content": "#"}))));
    for path in paths {
        assert_eq!(rpc.decide(&session, "deny")["access"]["place"], "protected");
        assert!(!project.exists(path));
    }
}

#[test]
fn an_edit_that_must_ask_shows_its_diff_and_keeps_what_the_user_changes_meanwhile() {
    let project = project();
    project.set("permissions.edit", "ask");
    project.write("a.txt", "old\n");
    let edit = Reply::call("edit", json!({"path": "a.txt", "old": "old", "new": "new"}));
    let (mut rpc, session) = start(&project, [edit]);

    assert_contains(rpc.question(&session)["diff"].as_str().unwrap(), "-old\n+new");
    assert_eq!(project.read("a.txt"), "old\n");
    project.write("a.txt", "old\nthe user's line\n");
    rpc.decide(&session, "once");
    rpc.answer(&session);
    assert_eq!(project.read("a.txt"), "new\nthe user's line\n");
}

#[test]
fn a_change_that_has_become_another_while_it_waited_asks_again() {
    let edit = ("edit", json!({"path": "a", "old": "x", "new": "y", "all": true}));
    for ((tool, arguments), at_first) in
        [(edit, Some("x\n")), (("write", json!({"path": "a", "content": "y\n"})), None)]
    {
        let project = project();
        project.set("permissions.edit", "ask");
        at_first.inspect(|text| project.write("a", text));
        let (mut rpc, session) = start(&project, [Reply::call(tool, arguments)]);
        rpc.question(&session);
        project.write("a", "x\nthe user's x\n");
        rpc.decide(&session, "once");
        assert_contains(rpc.question(&session)["diff"].as_str().unwrap(), "-the user's x");
        assert_eq!(project.read("a"), "x\nthe user's x\n");
    }
}

#[test]
fn an_approval_is_for_the_file_that_was_shown_not_for_wherever_its_link_leads_later() {
    let project = project();
    let [shown, other] = ["shown.txt", "other.txt"].map(|name| project.scratch().join(name));
    for path in [&shown, &other] {
        fs::write(path, "kept").unwrap();
    }
    symlink(&shown, project.path("link")).unwrap();
    let (mut rpc, session) = start(&project, [Reply::call("write", json!({"path": "link", "content": "x"}))]);
    rpc.question(&session);
    fs::remove_file(project.path("link")).unwrap();
    symlink(&other, project.path("link")).unwrap();

    assert_eq!(rpc.decide(&session, "once")["access"]["path"], json!(shown));
    assert_eq!(rpc.question(&session)["access"]["path"], json!(other));
    assert_eq!(fs::read_to_string(other).unwrap(), "kept");
}

#[test]
fn settings_that_are_tightened_while_the_model_replies_apply_to_that_replys_calls() {
    let (project, gate) = (Project::new(), Gate::new());
    let (mut rpc, session) =
        start(&project, [Reply::gate(&gate).and_call("shell", json!({"command": COMMAND}))]);
    gate.wait_until_reached();
    project.set("permissions.shell", "deny");
    gate.open();

    rpc.answer(&session);
    assert_eq!(tool_results(&rpc.journal(&session))[0].status, "denied");
    assert!(!project.exists("runs"));
}

#[test]
fn a_prompt_can_answer_its_questions_beforehand_but_not_override_the_settings() {
    for (shell, on_approval, status) in
        [("auto", "allow", "ok"), ("ask", "deny", "denied"), ("deny", "allow", "denied")]
    {
        let project = project();
        project.set("permissions.shell", shell);
        project.model.script([Reply::shell(COMMAND), Reply::text("Done.")]);
        let mut rpc = project.rpc();
        let session = rpc.create_session();
        rpc.call("prompt", json!({"sessionId": session, "text": "Go.", "onApproval": on_approval}));
        rpc.answer(&session);

        let events = rpc.journal(&session);
        assert_eq!(tool_results(&events)[0].status, status, "{shell}, {on_approval}");
        assert_eq!(project.exists("runs"), status == "ok");
        assert!(!kinds(&events).contains(&"ApprovalRequested"));
    }
}

#[test]
fn consent_given_with_a_prompt_ends_with_its_turn() {
    let project = project();
    project.model.script([Reply::text("Done."), Reply::shell(COMMAND)]);
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    rpc.call("prompt", json!({"sessionId": session, "text": "Go.", "onApproval": "allow"}));
    rpc.answer(&session);
    assert_eq!(rpc.turn(&session, "Again.")["outcome"], "waiting");
}
