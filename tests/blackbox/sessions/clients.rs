//! Several clients share a session.

use serde_json::json;

use crate::harness::{Gate, Project, Reply, kinds, payloads};

#[test]
fn every_attached_client_gets_every_event_once_and_in_order() {
    let project = Project::new();
    project.model.script([Reply::shell("echo hello"), Reply::text("Done.")]);
    let (mut script, mut editor, mut bystander) = (project.rpc(), project.lsp(), project.rpc());
    let session = script.create_session();
    let other = bystander.create_session();
    bystander.call("attach", json!({"sessionId": other}));
    script.attach(&session, 0);
    editor.attach(&session, 0);
    editor.prompt(&session, "Go.");

    for client in [&mut script, &mut editor] {
        client.answer(&session);
        client.delta("Done.");
        assert_eq!(client.notifications("event"), client.journal(&session));
    }
    bystander.call("hello", json!({}));
    assert!(bystander.notifications("event").iter().all(|event| event["session_id"] == other));
    assert!(bystander.notifications("delta").is_empty());
}

#[test]
fn attach_without_a_cursor_sends_only_what_is_new_and_detach_ends_that() {
    let project = Project::new();
    project.model.respond_with(|_| Reply::text("Done."));
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    rpc.turn(&session, "Before");
    let attached = rpc.call("attach", json!({"sessionId": session}));
    assert_eq!(attached["state"]["status"], "idle");
    rpc.turn(&session, "During");
    assert_eq!(rpc.call("detach", json!({"sessionId": session})), json!(null));
    rpc.turn(&session, "After");

    let heard = rpc.notifications("event");
    assert_eq!(heard[0]["sequence"], attached["sequence"].as_u64().unwrap() + 1);
    assert_eq!(payloads(&heard, "UserInput"), [&json!({"content": "During", "origin": "person"})]);
    assert_eq!(rpc.notifications("delta").len(), 1);
    let events = rpc.journal(&session);
    assert_eq!([payloads(&events, "attached").len(), payloads(&events, "detached").len()], [1, 1]);
}

#[test]
fn a_client_that_joins_mid_reply_gets_the_text_so_far_and_then_the_rest() {
    let (project, gate) = (Project::new(), Gate::new());
    project.model.script([Reply::text("Früh, ").and_text("then ").and_gate(&gate).and_text("late.")]);
    let mut first = project.rpc();
    let session = first.start_turn("Talk.");
    let reply = first.delta("then ")["replyId"].take();

    let mut second = project.lsp();
    let draft = second.attach(&session, 0)["state"]["draft"].take();
    assert_eq!((&draft["replyId"], &draft["text"]), (&reply, &json!("Früh, then ")));
    gate.open();
    second.answer(&session);
    let rest = json!({"sessionId": session, "replyId": reply, "offset": 12, "kind": "text", "text": "late."});
    assert_eq!(second.notifications("delta"), [rest]);
    assert_eq!(second.state(&session)["draft"], json!(null));
}

#[test]
fn clients_that_join_a_running_turn_miss_nothing_between_the_past_and_the_present() {
    let (project, gate) = (Project::new(), Gate::new());
    project.model.script((0..60).map(|n| Reply::call("glob", json!({"pattern": format!("{n}")}))));
    project.model.script([Reply::gate(&gate).and_text("Done.")]);
    let mut clients = [(); 4].map(|()| project.rpc());
    let session = clients[0].create_session();
    clients[0].prompt(&session, "Search.");
    for (place, client) in clients.iter_mut().enumerate() {
        project.model.request(1 + place * 12);
        client.attach(&session, 0);
    }
    gate.open();
    for client in &mut clients {
        client.answer(&session);
        assert_eq!(client.notifications("event"), client.journal(&session));
    }
}

#[test]
fn a_client_that_stops_reading_holds_up_nobody_and_later_catches_up() {
    for connect in [Project::rpc, Project::lsp] {
        let project = Project::new();
        // Far more than the pipes and sockets between the service and the client can hold.
        let long = (0..64).fold(Reply::empty(), |reply, _| reply.and_text("x".repeat(4096)));
        project
            .model
            .script((0..8).map(|n| long.clone().and_call("glob", json!({"pattern": format!("{n}")}))));
        project.model.script([Reply::text("Done.")]);
        let (mut frozen, mut lively) = (connect(&project), project.rpc());
        let session = frozen.create_session();
        frozen.attach(&session, 0);
        frozen.set_reading(false);

        assert_eq!(lively.turn(&session, "Talk.")["text"], "Done.");
        frozen.set_reading(true);
        frozen.event("turn_ended");
        let (heard, journal) = (frozen.notifications("event"), lively.journal(&session));
        assert_eq!(kinds(&heard), kinds(&journal));
        assert!(heard == journal);
    }
}
