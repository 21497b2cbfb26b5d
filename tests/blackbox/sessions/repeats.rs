//! A request that is sent again under its `requestId` is answered again, and does nothing.

use serde_json::json;

use crate::harness::{Gate, Project, Reply, payloads};

#[test]
fn a_repeated_create_or_prompt_gives_the_first_result_also_after_a_crash() {
    let project = Project::new();
    project.model.script([Reply::text("Done.")]);
    let mut rpc = project.rpc();
    let create = json!({"requestId": "create"});
    let created = rpc.call("createSession", create.clone());
    let session = created["sessionId"].as_str().unwrap();
    let prompt = json!({"sessionId": session, "text": "Go.", "requestId": "prompt"});
    let ids = [(); 2].map(|()| rpc.begin("prompt", prompt.clone()));
    let accepted = rpc.result(ids[0]);
    assert_eq!(rpc.result(ids[1]), accepted);
    rpc.answer(session);
    drop(rpc);
    project.kill_service();

    let mut rpc = project.rpc();
    assert_eq!(rpc.call("createSession", create), created);
    assert_eq!(rpc.call("prompt", prompt), accepted);
    assert_eq!(rpc.call("sessions", json!({}))["sessions"].as_array().unwrap().len(), 1);
    assert_eq!(payloads(&rpc.journal(session), "UserInput").len(), 1);
}

#[test]
fn a_repeated_interrupt_spares_a_later_turn_even_if_it_did_nothing_the_first_time() {
    let (project, gate) = (Project::new(), Gate::new());
    project.model.script([Reply::gate(&gate).and_text("Done.")]);
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let interrupt = json!({"sessionId": session, "requestId": "stop"});
    rpc.call("interrupt", interrupt.clone());
    rpc.prompt(&session, "Go.");
    rpc.call("interrupt", interrupt);
    gate.open();
    assert_eq!(rpc.answer(&session), "Done.");
}

#[test]
fn a_repeated_approval_succeeds_again() {
    let project = Project::new();
    project.set("permissions.shell", "ask");
    project.model.script([Reply::shell("echo ran >> runs"), Reply::text("Done.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go.");
    let id = rpc.question(&session)["approvalId"].take();
    for _ in 0..2 {
        rpc.call(
            "approve",
            json!({"sessionId": session, "approvalId": id, "decision": "once", "requestId": "y"}),
        );
    }
    rpc.answer(&session);
    assert_eq!(project.read("runs"), "ran\n");
}

#[test]
fn a_refused_request_does_not_use_up_its_id() {
    let project = Project::new();
    project.model.script([Reply::text("Done.")]);
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    rpc.refused("prompt", json!({"sessionId": session, "text": "", "requestId": "1"}), "INVALID_PARAMS");
    rpc.call("prompt", json!({"sessionId": session, "text": "Go.", "requestId": "1"}));
    assert_eq!(rpc.answer(&session), "Done.");
}

#[test]
fn scripts_that_count_their_ids_alike_do_not_swallow_each_others_prompts() {
    let project = Project::new();
    project.model.respond_with(|request| Reply::text(request.last_text()));
    for text in ["One", "Two"] {
        let mut rpc = project.rpc();
        let session = rpc.create_session();
        rpc.call("prompt", json!({"sessionId": session, "text": text, "requestId": "1"}));
        assert_eq!(rpc.answer(&session), text);
    }
}
