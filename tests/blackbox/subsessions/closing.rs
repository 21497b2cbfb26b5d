//! Interrupts, orphans, and the doors that stay shut.

use super::*;

#[test]
fn interrupting_a_root_stops_its_tree_and_its_commands_and_wakes_no_model() {
    let mut family = Family::new();
    let latch = family.project.latch();
    family.project.model.script_for("Below", [Reply::shell(latch.command())]);
    let parent =
        family.start(lead("Lead", "a"), [reply_spawn([brief("Below", "a/b")]), Reply::text("Waiting.")]);
    let command = latch.wait_until_reached();
    family.start(brief("Beside", "b"), []);
    family.project.wait_for_event(&parent, "awaiting");
    family.wait_for_requests("Beside", 1);

    family.rpc.call("interrupt", json!({ "sessionId": family.root }));
    assert_eq!(family.rpc.wait(&family.root)["outcome"], "interrupted");
    assert_eq!(family.statuses(), ["retired", "orphaned", "retired"]);
    wait_until_gone(command);
    family.project.model.wait_for_hang_up(family.project.model.requests_for("Beside")[0].number);
    assert_eq!(family.project.model.request_count(), 4);

    family.rpc.turn(&family.root, "What happened?");
    assert_eq!(family.project.model.request(5).texts("user").len(), 3);
}

#[test]
fn a_parent_that_fails_orphans_all_below_it_and_an_orphans_successor_goes_to_the_root() {
    let (mut family, gate) = (Family::new(), Gate::new());
    family.project.set("subsessions.roles.lead.depth_cap", 2);
    let give_up = json!({ "kind": "final", "outcome": "failed", "summary": "No." });
    let replies = [reply_done("Too soon.").and_gate(&gate), Reply::call("subsession_report", give_up)];
    let top = family.start(with(lead("Top", "**"), json!({ "depth": 2 })), replies);
    let middle = family.rpc.spawn(&top, lead("Middle", "a"));
    let bottom = family.rpc.spawn(&middle, brief("Bottom", "a/b"));
    gate.open();

    family.rpc.answer(&family.root);
    assert_eq!(verdicts(&tool_results(&family.rpc.journal(&top))), ["CHILDREN_LIVE", "ok"]);
    assert_eq!(family.statuses(), ["failed", "orphaned", "orphaned"]);
    assert_eq!(payloads(&family.rpc.journal(&family.root), "UserInput").len(), 1);
    let successor = family.rpc.call("succeed", json!({ "nodeId": bottom }));
    assert_eq!(family.rpc.node(&text(&successor["nodeId"]))["parentId"], family.root);
}

#[test]
fn a_roots_time_limit_stops_its_tree() {
    let mut family = Family::new();
    let root = family.root.clone();
    family.project.model.script_for("Hurry", [reply_spawn([brief("Dawdle", "**")]), Reply::text("Waiting.")]);
    family.rpc.call("prompt", json!({ "sessionId": root, "text": "Hurry", "timeoutMs": 3000 }));
    assert_eq!(family.rpc.wait(&root)["reason"], "timeout");
    assert_eq!(family.statuses(), ["retired"]);
}

#[test]
fn a_roots_model_error_leaves_its_children_running_and_their_report_wakes_it() {
    let (mut family, gate) = (Family::new(), Gate::new());
    let replies = [reply_spawn([brief("Work", "**")]), Reply::error(404, "no"), Reply::text("Back.")];
    family.project.model.script_for("Begin", replies);
    family.project.model.script_for("Work", [reply_done("Did it.").and_gate(&gate)]);
    family.rpc.prompt(&family.root, "Begin");
    family.project.wait_for_event(&family.root, "SystemError");
    gate.open();
    assert_eq!(family.rpc.answer(&family.root), "Back.");
}

#[test]
fn a_node_has_no_side_door_and_goes_only_with_its_tree() {
    let (mut family, gate) = (Family::new(), Gate::new());
    let child = family.start(lead("Work", "**"), [checkpoint("one").and_gate(&gate), reply_done("Did it.")]);
    let Family { rpc, root, project } = &mut family;
    let doors = [
        ("revert", json!({ "toSequence": 1 })),
        ("fork", json!({})),
        ("deleteSession", json!({})),
        ("compact", json!({})),
        ("setModel", json!({ "model": "test/other" })),
        ("prompt", json!({ "text": "More", "delivery": "queue" })),
    ];
    let knock = |rpc: &mut Rpc, session: &str, doors: &[(&str, Value)], code| {
        for (method, params) in doors {
            rpc.refused(method, with(params.clone(), json!({ "sessionId": session })), code);
        }
    };
    knock(rpc, &child, &doors, "SESSION_BUSY");
    knock(rpc, root, &doors[..3], "CHILDREN_LIVE");
    gate.wait_until_reached();
    rpc.prompt(&child, "Mind the tests.");
    gate.open();
    rpc.answer(root);
    assert_eq!(project.model.requests_for("Work")[1].last_text(), "Mind the tests.");

    let more = [
        ("prompt", json!({ "text": "More" })),
        ("resume", json!({})),
        ("spawn", json!({ "brief": brief("x", "x") })),
    ];
    knock(rpc, &child, &[&doors[..], &more].concat(), "NODE_CLOSED");
    rpc.refused("succeed", json!({ "nodeId": child }), "NOT_SUCCEEDABLE");
    for (method, id) in [("succeed", "nobody"), ("handover", "nobody"), ("succeed", root.as_str())] {
        rpc.refused(method, json!({ "nodeId": id }), "NODE_NOT_FOUND");
    }

    let fork = text(&rpc.call("fork", json!({ "sessionId": root }))["sessionId"]);
    assert_eq!(rpc.nodes(&fork).len(), 0);
    rpc.call("deleteSession", json!({ "sessionId": root }));
    rpc.refused("state", json!({ "sessionId": child }), "SESSION_NOT_FOUND");
}
