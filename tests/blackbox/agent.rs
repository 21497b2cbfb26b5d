//! The loop: a prompt, replies, their calls, and the stops that end a runaway turn.

mod branch;
mod context;
mod interrupt;
mod keys;
mod situation;
mod steering;

use serde_json::json;

use crate::harness::{Gate, Project, Reply, assert_contains, kinds, only, payloads, tool_results, wait_for};

#[test]
fn a_turn_reads_edits_and_checks_a_file_and_then_answers() {
    let project = Project::new();
    project.write("greeting.txt", "helo\n");
    project.model.script([
        Reply::call("read", json!({"path": "greeting.txt"})).with_usage(100, 10, 0),
        Reply::text("A typo.")
            .and_call("edit", json!({"path": "greeting.txt", "old": "helo", "new": "hello"})),
        Reply::shell("cat greeting.txt"),
        Reply::text("Mended.").with_usage(200, 5, 90),
    ]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Mend the greeting.");

    assert_eq!(rpc.answer(&session), "Mended.");
    assert_eq!(project.read("greeting.txt"), "hello\n");
    assert_eq!(project.model.request(1).texts("user"), ["Mend the greeting."]);
    assert_contains(project.model.request(2).last_text(), "helo");
    assert_contains(project.model.request(4).last_text(), "hello");
    let state = rpc.state(&session);
    assert_eq!(state["status"], "idle");
    assert_eq!(state["usage"], json!({"inputTokens": 300, "outputTokens": 15, "cachedTokens": 90}));
}

#[test]
fn a_reply_is_shown_as_it_streams_and_journaled_once_whole() {
    let (project, gate) = (Project::new(), Gate::new());
    project.model.script([Reply::empty()
        .and_reasoning("Hm.")
        .and_text("Grüß ")
        .and_gate(&gate)
        .and_text("dich")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Greet me.");

    assert_eq!(rpc.delta("Hm.")["kind"], "reasoning");
    let first = rpc.delta("Grüß ");
    assert_eq!((&first["kind"], &first["offset"]), (&json!("text"), &json!(0)));
    assert_eq!(rpc.state(&session)["status"], "running");
    assert!(!kinds(&rpc.journal(&session)).contains(&"ModelReply"));

    gate.open();
    assert_eq!(rpc.answer(&session), "Grüß dich");
    let second = rpc.delta("dich");
    assert_eq!((&second["replyId"], &second["offset"]), (&first["replyId"], &json!("Grüß ".len())));
    let events = rpc.journal(&session);
    assert_eq!(only(&events, "ModelReply")["payload"]["reply_id"], first["replyId"]);
    let action = json!({"action_type": "respond", "params": {"content": "Grüß dich"}});
    assert_eq!(only(&events, "AgentAction")["payload"], action);
}

#[test]
fn a_reply_in_many_chunks_makes_the_same_events_as_in_one() {
    let project = Project::new();
    let chunked = (0..2000).fold(Reply::empty(), |reply, _| reply.and_text("word "));
    project.model.script([Reply::text("word ".repeat(2000)), chunked]);
    let mut rpc = project.rpc();
    let [whole, chunked] = [(); 2].map(|()| {
        let session = rpc.start_turn("Talk.");
        assert_eq!(rpc.answer(&session), "word ".repeat(2000));
        rpc.journal(&session)
    });
    assert_eq!(kinds(&whole), kinds(&chunked));
}

#[test]
fn the_calls_of_one_reply_take_effect_in_their_order() {
    let project = Project::new();
    project.model.script([
        Reply::call("write", json!({"path": "a.txt", "content": "one\n"}))
            .and_call("read", json!({"path": "a.txt"}))
            .and_call("edit", json!({"path": "a.txt", "old": "one", "new": "two"}))
            .and_call("shell", json!({"command": "cat a.txt; echo three > a.txt"}))
            .and_call("read", json!({"path": "a.txt"})),
        Reply::text("Done."),
    ]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Count.");
    rpc.answer(&session);

    let request = project.model.request(2);
    let results = request.texts("tool");
    assert_eq!(results.len(), 5);
    for (place, word) in [(1, "one"), (3, "two"), (4, "three")] {
        assert_contains(results[place], word);
    }
}

#[test]
fn a_call_that_fails_does_not_stop_the_others_of_its_reply() {
    let project = Project::new();
    project.model.script([
        Reply::call("read", json!({"path": "missing.txt"}))
            .and_call("teleport", json!({}))
            .and_call("write", json!({"path": "a.txt", "content": "a"})),
        Reply::text("Done."),
    ]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Try.");
    rpc.answer(&session);

    assert_eq!(project.read("a.txt"), "a");
    let request = project.model.request(2);
    assert_contains(request.texts("tool")[0], "missing.txt");
    assert_contains(request.texts("tool")[1], "unknown tool \"teleport\"");
}

/// Calls that ran one by one could never finish out of order, so one overtaking is proof.
#[test]
fn a_quick_read_overtakes_a_slow_one_and_the_model_still_gets_them_in_order() {
    let project = Project::new();
    project.write("large.txt", "ärger über große wörter\n".repeat(5000) + "the needle\n");
    project.write("small.txt", "tiny\n");
    project.model.respond_with(|request| match request.last_role() {
        "user" => Reply::call("grep", json!({"pattern": r"\b\w{3} \w{6}\b$", "path": "large.txt"}))
            .and_call("read", json!({"path": "small.txt"})),
        _ => Reply::text("Done."),
    });
    let mut rpc = project.rpc();
    let request = wait_for("a read to overtake a search", || {
        let session = rpc.start_turn("Look.");
        rpc.answer(&session);
        let overtook = tool_results(&rpc.journal(&session))[0].tool_name == "read";
        overtook.then(|| project.model.request(project.model.request_count()))
    });
    assert_contains(request.texts("tool")[0], "the needle");
    assert_contains(request.texts("tool")[1], "tiny");
}

#[test]
fn a_busy_session_does_not_hold_up_another() {
    let project = Project::new();
    let latch = project.latch();
    project.model.script([Reply::shell(latch.command()), Reply::text("Quick."), Reply::text("Slow.")]);
    let mut rpc = project.rpc();
    let slow = rpc.start_turn("Take long.");
    latch.wait_until_reached();

    let quick = rpc.start_turn("Be quick.");
    assert_eq!(rpc.answer(&quick), "Quick.");
    assert_eq!(project.model.request(2).texts("user"), ["Be quick."]);
    latch.open();
    assert_eq!(rpc.answer(&slow), "Slow.");
}

#[test]
fn a_turn_that_repeats_itself_is_stopped_and_the_session_goes_on() {
    let project = Project::new();
    project.model.respond_with(|_| Reply::call("read", json!({"path": "missing.txt"})));
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Find it.");

    let waited = rpc.wait(&session);
    assert_eq!(waited["outcome"], "failed");
    assert_contains(waited["message"].as_str().unwrap(), "repeated");
    assert_eq!(rpc.event("SystemError")["payload"]["error_code"], "LOOP_DETECTED");
    assert_eq!(project.model.request_count(), 5);

    project.model.script([Reply::text("I give up.")]);
    assert_eq!(rpc.turn(&session, "Stop looking.")["text"], "I give up.");
}

#[test]
fn the_same_command_with_a_new_result_each_time_is_not_a_loop() {
    let project = Project::new();
    project.model.script(vec![Reply::shell("echo . >> polls; wc -l < polls"); 8]);
    project.model.script([Reply::text("Ready.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Poll.");
    assert_eq!(rpc.answer(&session), "Ready.");
}

#[test]
fn a_turn_stops_at_its_step_limit_and_resume_continues_it() {
    let project = Project::new();
    project.set("turn.max_steps", 3);
    project
        .model
        .script((0..4).map(|n| Reply::call("write", json!({"path": format!("{n}"), "content": ""}))));
    project.model.script([Reply::text("All four.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Write four files.");

    let waited = rpc.wait(&session);
    assert_eq!(waited["outcome"], "failed");
    assert_contains(waited["message"].as_str().unwrap(), "turn.max_steps");
    assert_eq!(rpc.event("SystemError")["payload"]["error_code"], "STEP_LIMIT");
    assert_eq!((project.exists("2"), project.exists("3")), (true, false));

    rpc.call("resume", json!({"sessionId": session}));
    assert_eq!(rpc.answer(&session), "All four.");
    assert!(project.exists("3"));
    rpc.refused("resume", json!({"sessionId": session}), "NOTHING_TO_RESUME");
}

#[test]
fn the_default_step_limit_leaves_room_for_long_work() {
    let project = Project::new();
    project.model.script([Reply::text("Done.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go.");
    rpc.answer(&session);
    let events = rpc.journal(&session);
    assert!(payloads(&events, "RulesChanged")[0]["max_steps"].as_u64().unwrap() >= 2000);
}

#[test]
fn an_empty_or_oversized_prompt_is_refused_and_leaves_no_event() {
    let project = Project::new();
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    rpc.refused("prompt", json!({"sessionId": session, "text": " \n"}), "INVALID_PARAMS");
    let text = "x".repeat(sidekeep_protocol::limits::PROMPT + 1);
    let error = rpc.refused("prompt", json!({"sessionId": session, "text": text}), "LIMIT_EXCEEDED");
    assert_eq!(error["data"]["limit"], text.len() - 1);
    assert_eq!(kinds(&rpc.journal(&session)), ["created"]);
}
