//! Waiting for a background command, and going round in circles.

use serde_json::{Value, json};

use crate::harness::{Latch, Project, Reply, Rpc, assert_contains, tool_results, wait_until};

/// Starts a quiet build, in a turn that has ended. Gives the session and the command's id.
fn build(project: &Project, rpc: &mut Rpc, latch: &Latch, afterwards: &str) -> (String, Value) {
    let session = rpc.create_session();
    let call = json!({ "command": format!("{}; {afterwards}", latch.command()), "background": true });
    project.run_tools_in(rpc, &session, [("shell", call)]);
    let id = rpc.state(&session)["background"][0]["id"].take();
    (session, id)
}

/// Makes the calls, and lets the build go on only once the last has been made. Gives that one's output.
fn last_output(project: &Project, afterwards: &str, calls: &[Value]) -> String {
    let (latch, mut rpc) = (project.latch(), project.rpc());
    let (session, id) = build(project, &mut rpc, &latch, afterwards);
    for mut call in calls.iter().cloned() {
        call["id"] = id.clone();
        project.model.script([Reply::call("background", call)]);
    }
    project.model.script([Reply::text("Done.")]);
    rpc.prompt(&session, "Wait.");
    wait_until("the last call to be made", || {
        let is_a_look = |event: &&Value| event["payload"]["action_type"] == "background";
        rpc.journal(&session).iter().filter(is_a_look).count() == calls.len()
    });
    latch.open();
    assert_eq!(rpc.answer(&session), "Done.");
    tool_results(&rpc.journal(&session)).pop().unwrap().ok().to_owned()
}

#[test]
fn the_model_waits_for_the_end_and_waiting_is_not_a_loop() {
    let project = Project::new();
    let mut calls = vec![json!({ "wait_seconds": 0.01 }); 7];
    calls.push(json!({ "wait_seconds": 300 }));
    let output = last_output(&project, "echo built; exit 3", &calls);
    assert_eq!(output, "built\n[It is over: the command ended with exit status 3.]\n");
    assert!(!project.model.requests().last().unwrap().body_text().contains("the same calls"));
}

#[test]
fn the_model_waits_for_a_pattern() {
    let then = "echo starting; sleep 0.3; echo Ready on 80; sleep 600";
    let output = last_output(&Project::new(), then, &[json!({ "until": r"^Ready on \d+$" })]);
    assert_eq!(output, "starting\nReady on 80\n[It is still running.]\n[Its output matches the pattern.]\n");
    let output = last_output(&Project::new(), "exit 1", &[json!({ "until": "Ready" })]);
    assert_contains(&output, "exit status 1.]\n[Its output does not match the pattern.]");
}

#[test]
fn a_second_look_at_a_quiet_command_waits_for_news() {
    let output = last_output(&Project::new(), "sleep 0.3; echo news; sleep 600", &[json!({}), json!({})]);
    assert_eq!(output, "news\n[It is still running.]\n");
}

#[test]
fn the_end_is_announced_once_without_a_question() {
    let project = Project::new();
    let (latch, mut rpc) = (project.latch(), project.rpc());
    let (session, id) = build(&project, &mut rpc, &latch, "exit 3");
    latch.open();
    wait_until("its end", || rpc.state(&session)["background"] == json!([]));
    project.run_tools_in(&mut rpc, &session, [("glob", json!({ "pattern": "*" }))]);
    let notice = format!(
        "The background command {} is over: the command ended with exit status 3.",
        id.as_str().unwrap()
    );
    for number in [3, 4] {
        assert_eq!(project.model.request(number).texts("user")[2..], [notice.as_str()]);
    }
}

#[test]
fn a_loop_gets_a_warning_that_the_model_can_heed() {
    let project = Project::new();
    project.model.script(vec![Reply::call("read", json!({ "path": "missing" })); 4]);
    project.model.script([Reply::call("read", json!({ "path": "." })), Reply::text("It is not there.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Find it.");
    assert_eq!(rpc.answer(&session), "It is not there.");
    assert_eq!(project.model.request(4).texts("user").len(), 1);
    assert_contains(project.model.request(5).last_text(), "If you repeat them again, the turn is stopped");
    assert_eq!(project.model.request(6).texts("user").len(), 2);
}
