//! Prompts that come while the session is busy.

use serde_json::{Value, json};
use sidekeep_protocol::limits;

use crate::harness::{Gate, Project, Reply, Rpc, only, payloads};

pub fn queue(rpc: &mut Rpc, session: &str, text: &str) -> Value {
    rpc.call("prompt", json!({"sessionId": session, "text": text, "delivery": "queue"}))["turnId"].take()
}

#[test]
fn a_prompt_during_a_command_joins_the_turn_after_the_result() {
    let project = Project::new();
    let latch = project.latch();
    project.model.script([Reply::shell(latch.command()), Reply::text("In blue.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Paint it.");
    latch.wait_until_reached();

    let steer = rpc.prompt(&session, "Make it blue.");
    assert_eq!(steer["turnId"], rpc.event("turn_started")["turn_id"]);
    latch.open();

    assert_eq!(rpc.answer(&session), "In blue.");
    let request = project.model.request(2);
    assert_eq!((request.last_role(), request.last_text()), ("user", "Make it blue."));
    let events = rpc.journal(&session);
    let input = events.iter().find(|event| event["sequence"] == steer["sequence"]).unwrap();
    assert_eq!(only(&events, "InputDelivered")["payload"]["input_event_id"], input["event_id"]);
}

#[test]
fn prompts_during_the_last_reply_keep_the_turn_going_and_arrive_in_order() {
    let (project, gate) = (Project::new(), Gate::new());
    project.model.script([Reply::text("Red.").and_gate(&gate), Reply::text("Dark blue.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Pick a colour.");
    rpc.delta("Red.");
    rpc.prompt(&session, "Make it blue.");
    rpc.prompt(&session, "And dark.");
    gate.open();

    assert_eq!(rpc.answer(&session), "Dark blue.");
    let request = project.model.request(2);
    assert_eq!(request.texts("assistant"), ["Red."]);
    assert_eq!(request.texts("user"), ["Pick a colour.", "Make it blue.", "And dark."]);
    assert_eq!(payloads(&rpc.journal(&session), "turn_ended").len(), 1);
}

#[test]
fn queued_prompts_become_turns_of_their_own_in_order() {
    let (project, gate) = (Project::new(), Gate::new());
    project.model.script([Reply::gate(&gate).and_call("glob", json!({"pattern": "*"}))]);
    project.model.script(["One.", "Two.", "Three."].map(Reply::text));
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let first = rpc.prompt(&session, "First")["turnId"].take();
    let [second, third] = ["Second", "Third"].map(|text| queue(&mut rpc, &session, text));
    let queued = json!([{"turnId": second, "title": "Second"}, {"turnId": third, "title": "Third"}]);
    assert_eq!(rpc.state(&session)["queued"], queued);
    gate.open();

    assert_eq!(rpc.answer(&session), "Three.");
    for (turn, answer) in [(first, "One."), (second, "Two.")] {
        assert_eq!(rpc.call("wait", json!({"sessionId": session, "turnId": turn}))["text"], answer);
    }
    assert_eq!(project.model.request(2).texts("user"), ["First"]);
    assert_eq!(project.model.request(3).texts("user"), ["First", "Second"]);
}

#[test]
fn steered_and_queued_prompts_survive_a_crash() {
    let project = Project::new();
    project.model.script([Reply::empty().and_stall(), Reply::text("Steered."), Reply::text("Queued.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("First");
    project.model.request(1);
    queue(&mut rpc, &session, "Later");
    rpc.prompt(&session, "Now");
    project.kill_service();

    assert_eq!(rpc.answer(&session), "Queued.");
    assert_eq!(project.model.request(3).texts("user"), ["First", "Now", "Later"]);
}

#[test]
fn waiting_prompts_are_bounded() {
    let project = Project::new();
    project.model.script([Reply::empty().and_stall()]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("First");
    for _ in 0..limits::UNDELIVERED_PROMPTS {
        queue(&mut rpc, &session, "More");
    }
    rpc.refused("prompt", json!({"sessionId": session, "text": "Too much"}), "LIMIT_EXCEEDED");
}
