//! Blocked children, what a person can allow, and successors.

use super::*;

impl Family {
    fn succeed(&mut self, node: &str, more: Value) -> String {
        text(&self.rpc.call("succeed", with(json!({ "nodeId": node }), more))["nodeId"])
    }
}

#[test]
fn a_blocked_grandchild_frees_its_slot_and_wakes_its_parent_which_cannot_grant() {
    let mut family = Family::new();
    family.project.set("permissions.shell", "ask");
    family.project.set("subsessions.max_concurrent", 1);
    let gate = Gate::new();
    let parent =
        family.start(lead("Lead", "**"), [reply_spawn([brief("Build", "a")]), Reply::text("Waiting.")]);
    family.project.model.script_for("Build", [Reply::shell("touch a").and_gate(&gate)]);
    family.project.wait_for_event(&parent, "awaiting");
    let child = text(&family.rpc.nodes(&parent)[1]["nodeId"]);
    let succeed = |more| Reply::call("subsession_succeed", with(json!({ "nodeId": child }), more));
    let attempts = [json!({ "patch": { "grant": "touch a" } }), json!({ "grant": "touch a" }), json!({})];
    family.project.model.script_for("Lead", attempts.map(succeed));
    family.project.model.script_for("Build", [Reply::shell("touch a")]);
    gate.open();

    wait_until("both to be blocked", || family.statuses() == ["running", "blocked", "blocked"]);
    assert_contains(
        family.project.model.requests_for("Lead")[2].last_text(),
        "approval-required: Run touch a",
    );
    let mut results = tool_results(&family.rpc.journal(&parent));
    assert_contains(results.remove(2).failure(), "`grant` is not an argument");
    assert_eq!(verdicts(&results), ["ok", "BRIEF_INVALID", "ok"]);
    let tree = family.rpc.tree(&parent);
    assert_eq!(tree["blocked"], json!([tree["nodes"][2]["nodeId"]]));
    assert!(!family.project.exists("a"));
}

#[test]
fn a_grant_holds_for_that_successor_alone_and_for_what_it_names() {
    let mut family = Family::new();
    family.project.set("permissions.shell", "ask");
    let first = family.start(lead("Lead", "**"), [Reply::shell("touch a")]);
    family.rpc.closed_node(&first);
    family.rpc.refused("succeed", json!({ "nodeId": first, "grant": "write:../a" }), "INVALID_PARAMS");

    let (model, gate) = (&family.project.model, Gate::new());
    let overreach = Reply::shell("touch b; mkdir c").and_gate(&gate);
    model.script_for("Lead", [Reply::shell("touch a"), reply_spawn([brief("Below", "**")]), overreach]);
    model.script_for("Below", [Reply::shell("touch b")]);
    let second = family.succeed(&first, json!({ "grant": ["touch *"] }));
    wait_until("its child to be blocked", || family.statuses() == ["blocked", "running", "blocked"]);
    gate.open();
    assert_eq!(family.rpc.closed_node(&second)["needs"], "touch b; mkdir c");

    family.project.model.script_for("Lead", [Reply::shell("touch b")]);
    let third = family.succeed(&second, json!({}));
    assert_eq!(family.rpc.closed_node(&third)["status"], "blocked");
    assert!(family.project.exists("a") && !family.project.exists("b"));
}

#[test]
fn a_blocked_write_names_the_grant_that_lets_it_through() {
    let mut family = Family::new();
    family.project.set("permissions.edit", "ask");
    let (node, _) = family.run(brief("Write", "**"), [write("app/[id] é.ts")]);
    family.project.model.script_for("Write", [write("app/[id] é.ts"), write("app/i é.ts")]);
    let successor = family.succeed(&text(&node["nodeId"]), json!({ "grant": node["needs"] }));
    assert_eq!(family.rpc.closed_node(&successor)["needs"], "write:app/i é.ts");
    assert_eq!(family.project.read("app/[id] é.ts"), "new");
}

#[test]
fn no_grant_is_advised_that_would_allow_more_than_was_asked() {
    let mut family = Family::new();
    family.project.set("permissions.shell", "ask");
    for command in ["ls *", "write:**"] {
        let (node, _) = family.run(brief("Ask", "**"), [Reply::shell(command)]);
        assert_eq!((&node["status"], node.get("needs")), (&json!("blocked"), None));
    }
}

#[test]
fn what_a_person_allowed_the_root_passes_down() {
    let project = Project::new();
    project.set("permissions.shell", "ask");
    project.model.respond_with(|_| Reply::text("Noted."));
    project.model.script_for("Always", [Reply::shell("true"), reply_spawn([brief("Heir", "**")])]);
    project.model.script_for("Heir", [Reply::shell("true"), Reply::shell("false")]);
    let mut rpc = project.rpc();
    let root = rpc.start_turn("Always");
    rpc.decide(&root, "always");
    rpc.answer(&root);
    assert_eq!(rpc.nodes(&root)[0]["needs"], "false");

    project.model.script_for("Yes", [reply_spawn([brief("Trusted", "**")])]);
    project.model.script_for("Trusted", [Reply::shell("touch a"), reply_done("Touched it.")]);
    project.run(&["run", "--yes", "Yes"]).success();
    assert!(project.exists("a"));
}

#[test]
fn a_killed_child_goes_on_from_its_checkpoint_and_never_from_its_transcript() {
    let mut family = Family::new();
    let (latch, gate) = (family.project.latch(), Gate::new());
    let replies = [Reply::shell("echo TRANSCRIPT"), checkpoint("porting"), Reply::shell(latch.command())];
    let first = family.start(brief("Port it", "src/**"), replies);
    let command = latch.wait_until_reached();
    family.rpc.call("interrupt", json!({ "sessionId": first }));
    wait_until_gone(command);
    let node = family.rpc.node(&first);
    assert_eq!(node["status"], "retired");
    let events = family.project.events(&first);
    let pointed = events.iter().find(|event| event["event_id"] == node["checkpoint"]["eventId"]).unwrap();
    assert_eq!(pointed["payload"]["next"], json!(["Test it"]));
    let note = text(&family.rpc.call("handover", json!({ "nodeId": first }))["text"]);

    let rival = family.start(brief("Rival", "src/a/**"), [reply_done("Did it.").and_gate(&gate)]);
    let refusal = family.rpc.refused("succeed", json!({ "nodeId": first }), "SCOPE_OVERLAP");
    assert_eq!(refusal["data"]["sibling"], rival);
    family.project.model.script_for("Port it", [Reply::error(404, "no"), reply_done("Ported it.")]);
    let second = family.succeed(&first, json!({ "patch": { "scope": ["src/b/**"], "tokenCap": 7000 } }));
    assert_eq!(family.rpc.closed_node(&second)["tokenCap"], 7000);
    family.rpc.refused("succeed", json!({ "nodeId": first }), "NOT_SUCCEEDABLE");

    // The second recorded nothing, so the third gets the first's checkpoint.
    let (third, _) = family.run(with(brief("Port it", "src/b/**"), json!({ "continues": second })), []);
    assert_eq!((&third["status"], &third["continues"]), (&json!("done"), &json!(second)));
    let requests = family.project.model.requests_for("Port it");
    for seed in [&note, requests[3].last_text(), requests[4].last_text()] {
        for part in ["Port it", "porting", "Half done", "Keep tabs", "Test it", "It was stopped"] {
            assert_contains(seed, part);
        }
    }
    assert!(requests[3..].iter().all(|request| !request.body_text().contains("TRANSCRIPT")));
}

#[test]
fn a_seed_is_bounded_however_much_was_recorded() {
    let mut family = Family::new();
    let long = "é".repeat(7000);
    let note = json!({ "phase": "p", "status": long, "decisions": [], "next": ["The last step"] });
    let last = json!({ "kind": "final", "outcome": "blocked", "summary": long, "blockers": ["No schema"] });
    let roomy = with(brief("Ramble", "**"), json!({ "report": { "sections": [], "maxTokens": 16_000 } }));
    let (node, _) =
        family.run(roomy, [Reply::call("subsession_checkpoint", note).and_call("subsession_report", last)]);
    family.succeed(&text(&node["nodeId"]), json!({}));
    family.wait_for_requests("Ramble", 2);
    let request = family.project.model.requests_for("Ramble").pop().unwrap();
    assert!(request.last_text().len() < 5000);
    ["No schema", "The last step"].into_iter().for_each(|part| assert_contains(request.last_text(), part));
}

#[test]
fn a_handover_holds_the_sections_of_the_final_report() {
    let mut family = Family::new();
    let report =
        json!({ "kind": "final", "outcome": "failed", "summary": "No.", "sections": { "changes": "Half." } });
    let (node, _) = family.run(brief("Try", "**"), [Reply::call("subsession_report", report)]);
    let note = family.rpc.call("handover", json!({ "nodeId": node["nodeId"] }));
    assert_contains(&text(&note["text"]), "No.\nchanges: Half.\n");
}
