//! A fork is a session of its own, wherever it was cut.

use serde_json::{Value, json};

use crate::harness::{Project, Reply, Rpc, assert_contains, kinds, only, tool_results};

fn chatty_project() -> Project {
    let project = Project::new();
    project.model.respond_with(|request| Reply::text(format!("About {}", request.last_text())));
    project
}

fn last_prompts(project: &Project) -> Vec<String> {
    project.model.requests().pop().unwrap().texts("user").into_iter().map(str::to_owned).collect()
}

fn without_session(events: &[Value]) -> Vec<Value> {
    let mut events = events.to_vec();
    events.iter_mut().for_each(|event| event["session_id"] = Value::Null);
    events
}

/// Has a question, a command, a steer, a queued prompt, a checkpoint, a compaction and a revert.
fn eventful_session(project: &Project, rpc: &mut Rpc) -> String {
    project.set("permissions.shell", "ask");
    project.model.script([Reply::text("Running.")
        .and_call("shell", json!({"command": "echo ran >> runs"}))
        .and_call("glob", json!({"pattern": "*"}))]);
    let session = rpc.start_turn("first");
    rpc.question(&session);
    rpc.prompt(&session, "steer");
    rpc.call("prompt", json!({"sessionId": session, "text": "queued", "delivery": "queue"}));
    rpc.call("createCheckpoint", json!({"sessionId": session}));
    rpc.decide(&session, "once");
    rpc.answer(&session);
    let before = rpc.sequence(&session);
    rpc.compact(&session);
    rpc.call("revert", json!({"sessionId": session, "toSequence": before}));
    rpc.turn(&session, "last");
    session
}

#[test]
fn at_any_sequence_it_is_at_rest_runs_nothing_again_and_can_go_on() {
    let project = chatty_project();
    let mut rpc = project.rpc();
    let session = eventful_session(&project, &mut rpc);
    let original = rpc.journal(&session);

    for at in 1..=original.len() {
        let requests = project.model.request_count();
        let fork = rpc.fork(&session, at as u64);
        let (events, state) = (rpc.journal(&fork), rpc.state(&fork));
        assert_eq!(without_session(&events[..at]), without_session(&original[..at]));
        assert!(events.iter().all(|event| event["session_id"] == fork));
        let mark = &events[at]["payload"];
        assert_eq!(
            [&mark["state"], &mark["from"], &mark["at"]],
            [&json!("forked"), &json!(session), &json!(at)]
        );
        assert_eq!(state["status"], "idle", "at {at}");
        assert_eq!((&state["approvals"], &state["queued"]), (&json!([]), &json!([])), "at {at}");

        // The scripted model checks that each call in this request has exactly one result.
        assert_eq!(rpc.turn(&fork, "more")["text"], "About more", "at {at}");
        assert_eq!(project.model.request_count(), requests + 1);
        assert_eq!(rpc.call("context", json!({"sessionId": fork}))["exact"], true, "at {at}");
    }
    assert_eq!(project.read("runs"), "ran\n");
    assert_eq!(rpc.journal(&session), original);
}

#[test]
fn the_two_go_their_own_ways_also_after_a_crash() {
    let project = chatty_project();
    let mut rpc = project.rpc();
    let session = rpc.start_turn("shared");
    rpc.answer(&session);
    let at = rpc.sequence(&session);
    rpc.turn(&session, "original");
    let fork = rpc.fork(&session, at);
    rpc.turn(&fork, "fork");
    project.kill_service();

    rpc.turn(&session, "again");
    assert_eq!(last_prompts(&project), ["shared", "original", "again"]);
    rpc.turn(&fork, "again");
    assert_eq!(last_prompts(&project), ["shared", "fork", "again"]);

    let end = rpc.sequence(&fork);
    let grandchild = rpc.fork(&fork, end);
    for gone in [&session, &fork] {
        rpc.call("deleteSession", json!({"sessionId": gone}));
    }
    project.stop_service();
    rpc.turn(&grandchild, "alone");
    assert_eq!(last_prompts(&project), ["shared", "fork", "again", "alone"]);
}

#[test]
fn forking_under_a_running_command_leaves_it_to_the_original() {
    let project = chatty_project();
    let latch = project.latch();
    project.model.script([Reply::shell(format!("{}; echo finished", latch.command()))]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("run");
    latch.wait_until_reached();
    let fork = rpc.call("fork", json!({"sessionId": session}))["sessionId"].take();
    let fork = fork.as_str().unwrap();
    assert_eq!(tool_results(&rpc.journal(fork))[0].status, "unknown");
    rpc.call("deleteSession", json!({"sessionId": fork}));

    latch.open();
    assert_contains(&rpc.answer(&session), "finished");
    assert_eq!(latch.arrivals().len(), 1);
}

#[test]
fn a_copied_turn_can_be_waited_for_and_explained_and_a_cut_one_resumed() {
    let project = chatty_project();
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let first = rpc.turn(&session, "first");
    let second = rpc.prompt(&session, "second");
    rpc.answer(&session);
    let fork = rpc.fork(&session, second["sequence"].as_u64().unwrap() + 1);

    assert_eq!(rpc.call("wait", json!({"sessionId": fork, "turnId": first["turnId"]})), first);
    let events = rpc.journal(&fork);
    let chain =
        rpc.call("why", json!({"sessionId": fork, "eventId": only(&events, "AgentAction")["event_id"]}));
    assert_eq!(kinds(chain["events"].as_array().unwrap()), ["AgentAction", "ModelReply", "UserInput"]);

    rpc.call("resume", json!({"sessionId": fork}));
    rpc.answer(&fork);
    assert_eq!(last_prompts(&project)[..2], ["first", "second"]);
}

#[test]
fn it_has_the_checkpoints_and_pins_of_its_own_past_only() {
    let project = chatty_project();
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let mut marks = Vec::new();
    for word in ["early", "late"] {
        rpc.call("pin", json!({"sessionId": session, "text": word}));
        rpc.call("createCheckpoint", json!({"sessionId": session, "label": word}));
        marks.push(rpc.sequence(&session));
    }
    // The base of the second checkpoint, but not its event.
    let fork = rpc.fork(&session, marks[1] - 1);
    let listed = rpc.call("checkpoints", json!({"sessionId": fork}))["checkpoints"].take();
    let labels: Vec<_> =
        listed.as_array().unwrap().iter().filter_map(|each| each["label"].as_str()).collect();
    assert_eq!(labels, ["early"]);
    let early = rpc.fork(&session, marks[0]);
    project.kill_service();
    assert_eq!(rpc.state(&early)["pins"], json!(["early"]));
}

#[test]
fn a_repeated_request_makes_one_fork_which_is_the_latest_session() {
    let project = chatty_project();
    let mut rpc = project.rpc();
    let session = rpc.start_turn("first");
    rpc.answer(&session);
    let request = json!({"sessionId": session, "title": "Another way", "requestId": "once"});
    let ids = [(); 2].map(|()| rpc.begin("fork", request.clone()));
    let created = rpc.result(ids[0]);
    assert_eq!(rpc.result(ids[1]), created);
    project.kill_service();
    assert_eq!(rpc.call("fork", request), created);

    let sessions = rpc.call("sessions", json!({}))["sessions"].take();
    let titles: Vec<_> = sessions.as_array().unwrap().iter().map(|session| &session["title"]).collect();
    assert_eq!(titles, ["Another way", "first"]);
}

#[test]
fn a_fork_that_is_refused_or_cannot_be_stored_leaves_nothing() {
    let project = chatty_project();
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    for at in [2, u64::MAX] {
        rpc.refused("fork", json!({"sessionId": session, "atSequence": at}), "INVALID_PARAMS");
    }
    rpc.refused("fork", json!({"sessionId": "none"}), "SESSION_NOT_FOUND");
    rpc.refused("fork", json!({"sessionId": session, "title": "x".repeat(2000)}), "LIMIT_EXCEEDED");
    project.fail_commits_of("SessionEvent");
    rpc.refused("fork", json!({"sessionId": session}), "JOURNAL_WRITE_FAILED");
    project.mend_commits();
    assert_eq!(rpc.call("sessions", json!({}))["sessions"].as_array().unwrap().len(), 1);
}
