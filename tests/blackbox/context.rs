//! `context` rebuilds from the journal the very bytes that the model received.

use serde_json::{Value, json};

use crate::harness::{Gate, Project, Reply, Request, Rpc, kind, payloads};

/// Each reply of the session against the request that produced it, which is the one of the same place.
#[track_caller]
fn assert_rebuilds(project: &Project, session: &str, sent: &[impl AsRef<Request>]) {
    let events = project.rpc().journal(session);
    let replies: Vec<_> = events.iter().filter(|event| kind(event) == "ModelReply").collect();
    assert_eq!(replies.len(), sent.len());
    for (reply, request) in replies.iter().zip(sent) {
        let params = json!({"sessionId": session, "atSequence": reply["sequence"]});
        let ask = json!({"jsonrpc": "2.0", "id": 1, "method": "sidekeep/context", "params": params});
        // The answer is read as text, since parsing would hide a difference in bytes.
        let answer = project.run_with_input(&["rpc"], format!("{ask}\n")).success().stdout;
        let body = request.as_ref().body_text();
        assert!(answer.contains(&format!("\"request\":{body}")), "{answer}\ndoes not hold\n{body}");
        let result = &serde_json::from_str::<Value>(&answer).unwrap()["result"];
        assert_eq!((&result["exact"], &result["sequence"]), (&json!(true), &reply["sequence"]));
    }
}

#[track_caller]
fn assert_rebuilds_all(project: &Project, session: &str) {
    let mut sent = project.model.requests();
    sent.retain(|request| !request.wants_summary());
    assert_rebuilds(project, session, &sent);
}

/// One turn of two requests, with text that is hard to encode the same way twice.
fn awkward_turn() -> (Project, Rpc, String) {
    let project = Project::new();
    project.write("a.txt", "naïve \"text\" \u{2028}\r\n\u{1b}[0m\n".repeat(40));
    project.model.script([Reply::empty()
        .and_reasoning("Let me see.")
        .and_call_as("", "read", r#"{ "path": "a.txt", "offset": 1 }"#)
        .and_call_as(
            "odd",
            "grep",
            r#"{"pattern": "t", "zeal": 1.10, "big": 1e30, "pi": 0.30000000000000004}"#,
        )
        .and_call_as("broken", "read", "{not json")]);
    project.model.respond_with(|request| Reply::text(format!("Reply {}.", request.number)));
    let mut rpc = project.rpc();
    let session = rpc.start_turn("First 😀");
    rpc.answer(&session);
    (project, rpc, session)
}

#[test]
fn it_is_exact_after_a_stop_and_a_crash_and_with_no_service() {
    let (project, mut rpc, session) = awkward_turn();
    project.stop_service();
    rpc.turn(&session, "Second");
    project.kill_service();
    rpc.turn(&session, "Third");
    assert_rebuilds_all(&project, &session);

    project.stop_service();
    assert_rebuilds_all(&project, &session);
    assert_eq!(project.service_pid(), None);
}

#[test]
fn it_is_exact_after_a_change_of_settings_instructions_and_pins() {
    let (project, mut rpc, session) = awkward_turn();
    let changes: [&dyn Fn(&mut Rpc); 6] = [
        &|_| project.write("AGENTS.md", "Always use tabs.\n"),
        &|_| project.set("providers.test.models.scripted.parameters.temperature", 0.7),
        &|_| project.write("AGENTS.md", "Use four spaces.\n"),
        &|rpc| drop(rpc.call("pin", json!({"sessionId": session, "text": "No new crates."}))),
        &|_| project.set("providers.test.models.scripted.tools", json!(["read"])),
        &|_| project.set("model", "test/other"),
    ];
    for change in changes {
        change(&mut rpc);
        assert_eq!(rpc.turn(&session, "Again")["outcome"], "succeeded");
    }
    project.write_config("");
    std::fs::remove_file(project.path("AGENTS.md")).unwrap();
    assert_rebuilds_all(&project, &session);
}

#[test]
fn it_is_exact_before_and_after_compactions() {
    let (project, mut rpc, session) = awkward_turn();
    project.set("providers.test.models.scripted.context_window", 4000);
    project.model.intercept(|request| request.wants_summary().then(|| Reply::text("The notes.")));
    project.model.script((1..=9).map(|step| Reply::shell(format!("seq {step} 600"))));
    rpc.turn(&session, "Second");
    rpc.compact(&session);
    project.kill_service();
    rpc.turn(&session, "Third");
    assert!(payloads(&rpc.journal(&session), "Compacted").len() > 1);
    assert_rebuilds_all(&project, &session);
}

#[test]
fn it_is_exact_after_a_revert_a_revert_of_that_and_a_steer() {
    let (project, mut rpc, session) = awkward_turn();
    let first = rpc.sequence(&session);
    rpc.turn(&session, "Second");
    let undo = rpc.call("revert", json!({"sessionId": session, "toSequence": first}))["undoSequence"].take();
    rpc.turn(&session, "Instead");
    assert_eq!(project.model.request(4).texts("user"), ["First 😀", "Instead"]);

    rpc.call("revert", json!({"sessionId": session, "toSequence": undo}));
    let gate = Gate::new();
    project.model.script([Reply::gate(&gate).and_text("Wait.")]);
    rpc.prompt(&session, "Third");
    gate.wait_until_reached();
    rpc.prompt(&session, "A steer");
    gate.open();
    rpc.answer(&session);
    assert_eq!(project.model.request(6).texts("user"), ["First 😀", "Second", "Third", "A steer"]);
    assert_rebuilds_all(&project, &session);
}

#[test]
fn it_is_exact_in_a_fork_whose_original_is_gone() {
    let (project, mut rpc, session) = awkward_turn();
    let end = rpc.sequence(&session);
    let fork = rpc.fork(&session, end);
    rpc.call("deleteSession", json!({"sessionId": session}));
    rpc.turn(&fork, "Second");
    assert_rebuilds_all(&project, &fork);
}

#[test]
fn it_is_the_attempt_that_produced_the_reply() {
    let project = Project::new();
    project.model.script([
        Reply::text("Half").and_stall(),
        Reply::text("Cut").and_cut(),
        Reply::text("Whole."),
    ]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("First");
    rpc.delta("Half");
    rpc.call("interrupt", json!({"sessionId": session}));
    assert_eq!(rpc.turn(&session, "Second")["text"], "Whole.");
    assert_rebuilds(&project, &session, &[project.model.request(3)]);
}

#[test]
fn any_sequence_means_the_last_reply_at_or_before_it() {
    let (project, mut rpc, session) = awkward_turn();
    let mut replies = 0;
    for event in rpc.journal(&session) {
        replies += usize::from(kind(&event) == "ModelReply");
        let params = json!({"sessionId": session, "atSequence": event["sequence"]});
        if replies == 0 {
            rpc.refused("context", params, "NO_REPLY");
        } else {
            assert_eq!(&rpc.call("context", params)["request"], project.model.request(replies).json());
        }
    }
    assert_eq!(
        &rpc.call("context", json!({"sessionId": session}))["request"],
        project.model.request(2).json()
    );
    rpc.refused("context", json!({"sessionId": session, "atSequence": 9999}), "INVALID_PARAMS");
}

#[test]
fn a_request_that_does_not_match_its_hash_is_not_called_exact() {
    let (project, mut rpc, session) = awkward_turn();
    project.stop_service();
    project
        .sql("UPDATE events SET payload = replace(payload, 'First', 'Fixed') WHERE event_type = 'UserInput'");
    assert_eq!(rpc.call("context", json!({"sessionId": session}))["exact"], false);
}

#[test]
fn requests_are_not_stored() {
    let (_project, mut rpc, session) = awkward_turn();
    for _ in 0..5 {
        rpc.turn(&session, "Again");
    }
    assert_eq!(json!(rpc.journal(&session)).to_string().matches("Reply 2.").count(), 1);
}
