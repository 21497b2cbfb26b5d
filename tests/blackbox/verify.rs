//! A turn that cannot succeed until the person's check passes.

use serde_json::{Value, json};

use crate::harness::{Project, Reply, assert_contains, payloads};

const CHECK: &str = "echo ran >> runs; test -e fixed || { echo it is broken; exit 3; }";

fn fix() -> Reply {
    Reply::call("write", json!({"path": "fixed", "content": ""}))
}

#[test]
fn a_failure_goes_back_to_the_model_and_the_turn_succeeds_once_the_check_passes() {
    let project = Project::new();
    project.model.script([Reply::text("All done!"), fix(), Reply::text("Now it is.")]);

    let run = project.run(&["run", "--verify", CHECK, "Fix it."]).success();

    assert_eq!((run.stdout.as_str(), project.read("runs").as_str()), ("Now it is.\n", "ran\nran\n"));
    assert_contains(&run.stderr, "Verify echo ran");
    assert_contains(&run.stderr, "Done and verified");
    assert_contains(project.model.request(2).last_text(), "it is broken");
    assert_contains(project.model.request(2).last_text(), "the user's own check");
    assert_eq!(project.model.request_count(), 3);

    // The conversation is still one that a provider takes.
    project.model.script([Reply::text("Fine.")]);
    project.run(&["run", "--continue", "Thanks."]).success();
    assert_eq!(project.read("runs"), "ran\nran\n");
}

#[test]
fn a_model_that_runs_the_check_itself_and_then_breaks_it_is_not_believed() {
    let project = Project::new();
    project.model.script([fix(), Reply::shell(CHECK), Reply::shell("rm fixed")]);
    project.model.respond_with(|_| Reply::text("The check passed."));
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    rpc.call("prompt", json!({"sessionId": session, "text": "Fix it.", "verify": CHECK}));

    let waited = rpc.wait(&session);
    assert_eq!((&waited["outcome"], &waited["verified"]), (&json!("failed"), &json!(false)));
    assert_eq!(project.read("runs").lines().count(), 1 + 5);
    assert_eq!(payloads(&rpc.journal(&session), "SystemError")[0]["error_code"], "VERIFY_FAILED");

    project.model.script([fix()]);
    rpc.call("resume", json!({"sessionId": session}));
    assert_eq!(rpc.wait(&session)["verified"], true);
}

#[test]
fn a_check_needs_the_usual_permission_and_one_that_is_denied_verifies_nothing() {
    let project = Project::new();
    project.set("permissions.shell", "ask");
    project.model.script([Reply::text("Done.")]);

    let run = project.run(&["run", "--verify", CHECK, "--on-approval", "deny", "Fix it."]).exits_with(1);

    assert_contains(&run.stderr, "not verified");
    assert!(!project.exists("runs"));
    assert_eq!(project.model.request_count(), 1);
    assert_contains(&project.run(&["run", "--verify", " ", "Go."]).stderr, "is empty");
}

#[test]
fn a_sessions_check_survives_a_crash_hears_a_steer_first_and_gets_its_recap() {
    let project = Project::new();
    project.assist_after("1h");
    let latch = project.latch();
    project.model.script([Reply::text("Done."), Reply::text("That too.")]);
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    rpc.call("runCommand", json!({"sessionId": session, "text": format!("/verify {}", latch.command())}));
    rpc.prompt(&session, "Go.");
    latch.wait_until_reached();
    rpc.prompt(&session, "One more thing.");
    project.kill_service();
    latch.open();

    let waited = rpc.wait(&session);
    assert_eq!((&waited["text"], &waited["verified"]), (&json!("That too."), &json!(true)));
    let events = rpc.journal(&session);
    assert_eq!(
        payloads(&events, "AgentAction").iter().filter(|action| action["is_check"] == true).count(),
        2
    );
    project.model.script([Reply::text(r#"{"recap": "Did both.", "suggestion": ""}"#)]);
    assert_eq!(rpc.call("generateAssist", json!({"sessionId": session}))["recap"], "Did both.");
}

#[test]
fn an_imported_session_runs_no_check_of_its_senders() {
    let project = Project::new();
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    rpc.call("setVerify", json!({"sessionId": session, "command": CHECK}));
    let path = project.scratch().join("sent.jsonl");
    rpc.call("exportSession", json!({"sessionId": session, "path": path}));
    let copy = rpc.call("importSession", json!({"path": path}))["sessionId"].as_str().unwrap().to_owned();
    project.model.script([Reply::text("Hello.")]);

    assert_eq!(rpc.turn(&copy, "Go.")["verified"], Value::Null);
    assert!(!project.exists("runs"));
}

#[test]
fn plan_mode_does_not_let_a_prompt_succeed_without_its_check() {
    let project = Project::new();
    project.model.respond_with(|_| Reply::text("A plan."));
    assert_contains(
        &project.run(&["run", "--plan", "--verify", "false", "Go."]).exits_with(1).stderr,
        "not verified",
    );
}
