//! Sweeps, and what counts as a sign of life.

use std::time::{Duration, Instant};

use super::*;

#[test]
fn a_spawn_sweeps_a_silent_node_orphans_its_children_and_takes_its_slot() {
    let mut family = Family::new();
    family.project.set("subsessions.max_concurrent", 1);
    let latch = family.project.latch();
    family.project.model.script_for("Below", [Reply::shell(latch.command())]);
    let stuck = family.start(lead("Stuck", "**"), [reply_spawn([brief("Below", "a")])]);
    let command = latch.wait_until_reached();
    family.wait_for_requests("Stuck", 2);
    family.project.set("subsessions.retire_timeout", "100ms");
    family.rpc.call("renameSession", json!({ "sessionId": family.root, "title": "Settings are read" }));
    family.project.wait_for_event(&stuck, "silent");

    family.start(brief("Next", "**"), []);
    assert_eq!(family.statuses(), ["failed", "orphaned", "running"]);
    assert_contains(&text(&family.rpc.node(&stuck)["report"]["summary"]), "no sign of life for 100ms");
    wait_until_gone(command);
}

#[test]
fn a_succession_and_a_models_spawn_sweep_too() {
    let mut family = Family::new();
    family.project.set("subsessions.retire_timeout", "100ms");
    let first = family.start(brief("Stuck", "**"), [Reply::empty().and_endless_keep_alives()]);
    family.project.wait_for_event(&first, "silent");
    let second = text(&family.rpc.call("succeed", json!({ "nodeId": first }))["nodeId"]);
    family.project.wait_for_event(&second, "silent");

    family.project.model.script_for("[Final", [reply_spawn([brief("Next", "**")])]);
    family.rpc.prompt(&family.root, "Try another way.");
    wait_until("a third node", || family.statuses() == ["failed", "failed", "running"]);
}

#[test]
fn a_stream_a_command_and_a_wait_for_children_are_signs_of_life() {
    let mut family = Family::new();
    family.project.set("subsessions.retire_timeout", "3s");
    family.project.set("subsessions.max_concurrent", 9);
    let latch = family.project.latch();
    let drip = |first: Reply, more: fn(Reply) -> Reply| {
        (0..600).fold(first, |reply, _| more(reply).and_pause(Duration::from_millis(50)))
    };
    let arguments = |reply: Reply| {
        let call = json!({ "index": 0, "id": "c", "function": { "name": "write", "arguments": " " } });
        reply.and_event(json!({ "choices": [{ "index": 0, "delta": { "tool_calls": [call] } }] }))
    };
    family.start(brief("Talk", "a"), [drip(Reply::empty(), |reply| reply.and_text("and "))]);
    family.start(brief("Think", "b"), [drip(Reply::empty(), |reply| reply.and_reasoning("hm "))]);
    family.start(brief("Call", "c"), [drip(Reply::empty(), arguments)]);
    family.project.model.script_for("Command", [Reply::shell(latch.command())]);
    let waiter =
        family.start(lead("Wait", "d"), [reply_spawn([brief("Command", "d")]), Reply::text("Waiting.")]);
    latch.wait_until_reached();
    family.project.wait_for_event(&waiter, "awaiting");
    let stuck = family.start(brief("Stuck", "e"), []);
    family.project.wait_for_event(&stuck, "silent");

    family.start(brief("Sweep", "f"), []);
    assert_eq!(
        family.statuses(),
        ["running", "running", "running", "running", "running", "failed", "running"]
    );
}

#[test]
fn a_restart_sweeps_a_node_that_had_fallen_silent() {
    for by_a_crash in [false, true] {
        let mut family = Family::new();
        family.project.set("subsessions.retire_timeout", "100ms");
        let stuck = family.start(brief("Stuck", "**"), []);
        family.wait_for_requests("Stuck", 1);
        family.project.wait_for_event(&stuck, "silent");
        family.end_service(by_a_crash);
        family.reconnect();
        assert_eq!(family.rpc.answer(&family.root), "Noted.");
        assert_eq!(family.statuses(), ["failed"]);
        assert_eq!(family.project.model.requests_for("Stuck").len(), 1);
    }
}

#[test]
fn time_with_no_service_is_not_silence() {
    for by_a_crash in [false, true] {
        let mut family = Family::new();
        family.start(brief("Slow", "**"), []);
        family.wait_for_requests("Slow", 1);
        family.end_service(by_a_crash);
        let down = Instant::now();
        family.project.set("subsessions.retire_timeout", "1s");
        family.project.model.script_for("Slow", [reply_done("Did it.")]);
        wait_until("the time-out to pass", || down.elapsed() > Duration::from_secs(1));
        family.reconnect();
        family.rpc.answer(&family.root);
        assert_eq!(family.statuses(), ["done"]);
    }
}

#[test]
fn a_node_that_spoke_again_outlives_a_restart() {
    for by_a_crash in [false, true] {
        let (mut family, gate) = (Family::new(), Gate::new());
        family.project.set("subsessions.retire_timeout", "100ms");
        let late = Reply::gate(&gate).and_text("Here I am").and_stall();
        let child = family.start(brief("Late", "**"), [late, reply_done("Did it.")]);
        family.project.wait_for_event(&child, "silent");
        family.project.set("subsessions.retire_timeout", "10m");
        family.rpc.call("renameSession", json!({ "sessionId": family.root, "title": "Settings are read" }));
        gate.open();
        family.project.wait_for_saved_draft("Here I am");
        family.end_service(by_a_crash);
        family.reconnect();
        family.rpc.answer(&family.root);
        assert_eq!(family.statuses(), ["done"]);
    }
}
