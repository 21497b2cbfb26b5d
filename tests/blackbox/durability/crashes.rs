//! The service is killed, and the turn goes on with no prompt.

use serde_json::json;

use crate::harness::{Project, Reply, kinds, only, payloads, tool_results};

#[test]
fn a_connected_front_restarts_the_service_and_its_client_sees_no_gap() {
    for connect in [Project::rpc, Project::lsp] {
        let project = Project::sandboxed();
        project.model.script([Reply::text("Half").and_stall(), Reply::text("Whole.")]);
        let mut rpc = connect(&project);
        let session = rpc.start_turn("Talk.");
        let pending = rpc.begin("wait", json!({"sessionId": session}));
        let cut = rpc.delta("Half");
        let killed = project.kill_service();

        assert_eq!(rpc.result(pending)["text"], "Whole.");
        assert_ne!(project.wait_for_service(), killed);
        let events = rpc.journal(&session);
        assert_eq!(rpc.notifications("event"), events);
        assert_eq!(only(&events, "resumed")["payload"]["reason"], "crash");
        assert_eq!([payloads(&events, "attached").len(), payloads(&events, "UserInput").len()], [1, 1]);
        assert_ne!(only(&events, "ModelReply")["payload"]["reply_id"], cut["replyId"]);
        assert!(rpc.received().iter().all(|message| message.get("error").is_none()));
    }
}

#[test]
fn with_no_front_the_next_command_that_works_resumes_the_turn_and_one_that_reads_does_not() {
    let project = Project::sandboxed();
    project.model.script([Reply::empty().and_stall(), Reply::text("Whole.")]);
    let session = project.rpc().start_turn("Talk.");
    project.model.request(1);
    project.kill_service();

    project.run(&["ps"]).success();
    assert!(!kinds(&project.events(&session)).contains(&"resumed"));
    assert_eq!((project.service_pid(), project.model.request_count()), (None, 1));

    project.run(&["server", "start"]).success();
    let events = project.wait_for_event(&session, "turn_ended");
    assert_eq!(only(&events, "AgentAction")["payload"]["params"]["content"], "Whole.");
}

#[test]
fn a_reply_that_was_cut_off_is_asked_for_again_and_its_draft_stays_readable() {
    let project = Project::sandboxed();
    let cut = Reply::text("Half a thought").and_call("shell", json!({"command": "touch ran"})).and_stall();
    project.model.script([cut, Reply::text("A whole thought.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Think.");
    project.wait_for_saved_draft("Half a thought");
    project.kill_service();

    assert_eq!(rpc.answer(&session), "A whole thought.");
    let kept = rpc.event("ReplyCut");
    assert_eq!([&kept["payload"]["text"], &kept["payload"]["reason"]], ["Half a thought", "restart"]);
    assert_eq!(project.model.request(2).body_text(), project.model.request(1).body_text());
    assert!(!project.exists("ran"));
}

#[test]
fn every_session_that_was_at_work_goes_on() {
    let project = Project::sandboxed();
    project.model.script(vec![Reply::empty().and_stall(); 3]);
    project.model.respond_with(|request| Reply::text(request.last_text()));
    let mut rpc = project.rpc();
    let sessions = ["One", "Two", "Three"].map(|text| (rpc.start_turn(text), text));
    project.model.request(3);
    project.kill_service();

    project.model.request(6);
    for (session, text) in sessions {
        assert_eq!(rpc.answer(&session), text);
    }
}

/// The kill lands somewhere soon after each event in turn, so between them they cover every stage.
#[test]
fn a_crash_at_any_point_of_a_turn_does_each_thing_exactly_once() {
    let project = Project::sandboxed();
    project.model.respond_with(|request| {
        let path = request.texts("user")[0];
        match request.texts("tool").len() {
            0 => Reply::call("edit", json!({"path": path, "old": "start\n", "new": "start\nedit\n"}))
                .and_call("shell", json!({"command": format!("echo command >> {path}")})),
            2 => Reply::call("read", json!({"path": path})).and_call("glob", json!({"pattern": path})),
            _ => Reply::text("Done."),
        }
    });
    let mut rpc = project.rpc();
    for moment in 2..=20 {
        let path = format!("file{moment}");
        project.write(&path, "start\n");
        let session = rpc.create_session();
        rpc.attach(&session, 0);
        let prompt = rpc.begin("prompt", json!({"sessionId": session, "text": path}));
        rpc.notification("event", |event| event["session_id"] == session && event["sequence"] == moment);
        project.kill_service();

        rpc.result(prompt);
        assert_eq!(rpc.answer(&session), "Done.");
        assert_eq!(project.read(&path), "start\nedit\ncommand\n");
        let events = rpc.journal(&session);
        let statuses: Vec<_> = tool_results(&events).into_iter().map(|result| result.status).collect();
        assert_eq!(statuses, ["ok"; 4], "after event {moment}");
        assert_eq!(payloads(&events, "UserInput").len(), 1);
        let mut heard = rpc.notifications("event");
        heard.retain(|event| event["session_id"] == session);
        assert_eq!(heard, events);
    }
}
