//! A model can delegate with few words, keep an eye on its children, and lose nothing of what they did.

use serde_json::{Value, json};

use super::{Family, checkpoint, text, verdicts, write};
use crate::harness::*;

fn report(summary: &str) -> Reply {
    Reply::call("subsession_report", json!({ "kind": "final", "outcome": "done", "summary": summary }))
}

/// All that the root has heard from its children.
fn heard(family: &mut Family) -> String {
    let events = family.rpc.journal(&family.root);
    payloads(&events, "UserInput").iter().map(|input| text(&input["content"])).collect::<Vec<_>>().join("\n")
}

#[test]
fn a_role_and_a_mission_are_enough_to_read_and_readers_own_no_files() {
    let (project, gate) = (Project::new(), Gate::new());
    let spawn = |reply: Reply, arguments: Value| reply.and_call("subsession_spawn", arguments);
    let spawns = [
        json!({ "role": "explorer", "mission": "Look here" }),
        json!({ "brief": { "role": "explorer", "mission": "Look there" } }),
        json!({ "role": "worker", "mission": "Write all" }),
        json!({ "role": "lead", "mission": "Lead it", "scope": "src/**" }),
    ];
    project.model.script([spawns.into_iter().fold(Reply::empty(), spawn), write("notes.md")]);
    project.model.respond_with(|_| Reply::text("Noted."));
    for mission in ["Look here", "Look there", "Lead it"] {
        let arguments = json!({ "kind": "final", "outcome": "done", "summary": "Seen." });
        project.model.script_for(mission, [Reply::gate(&gate).and_call("subsession_report", arguments)]);
    }
    let mut rpc = project.rpc();
    let root = rpc.start_turn("Go");
    rpc.event("awaiting");
    gate.open();
    rpc.answer(&root);

    let events = rpc.journal(&root);
    let results = tool_results(&events);
    assert_eq!(verdicts(&results), ["ok", "ok", "BRIEF_INVALID", "ok", "ok"]);
    assert_contains(&results[2].error, "scope needs at least one glob");
    let spawned = payloads(&events, "NodeSpawned");
    assert_eq!(
        spawned[0]["brief"],
        json!({
            "briefVersion": 1, "role": "explorer", "mission": "Look here", "scope": ["**"], "tokenCap": 500_000,
            "depth": 0, "report": { "sections": [], "maxTokens": 2000 },
        })
    );
    assert_eq!(spawned[2]["brief"]["depth"], 1);
}

#[test]
fn a_reviewer_sees_the_change_and_can_change_nothing() {
    let mut family = Family::new();
    family.project.write("a.txt", "old\n");
    for arguments in [&["init"][..], &["add", "."]] {
        family.project.git(arguments);
    }
    family.project.write("a.txt", "new\n");
    let replies =
        [Reply::shell("git diff"), Reply::shell("git checkout a.txt"), write("a.txt"), reply_done("Fine.")];
    let (_, results) = family.run(with(brief("Review", "**"), json!({ "role": "reviewer" })), replies);
    assert_contains(results[0].ok(), "+new");
    assert_eq!(verdicts(&results), ["ok", "denied", "error", "ok"]);
    assert_eq!(family.project.read("a.txt"), "new\n");
}

#[test]
fn a_parent_lists_steers_and_stops_its_own_running_children() {
    let (project, gate) = (Project::new(), Gate::new());
    project.model.script_for(
        "First",
        [checkpoint("reading"), Reply::gate(&gate).and_text("Hm."), reply_done("Steered.")],
    );
    project.model.script_for("Second", [Reply::empty().and_stall()]);
    project.model.respond_with(|_| Reply::text("Noted."));
    let mut rpc = project.rpc();
    let root = rpc.create_session();
    let [first, second] = [("First", "a/**"), ("Second", "b/**")]
        .map(|(mission, scope)| rpc.spawn(&root, brief(mission, scope)));
    gate.wait_until_reached();
    let calls = [
        json!({}),
        json!({ "nodeId": first, "message": "Use tabs." }),
        json!({ "nodeId": second, "stop": true }),
        json!({ "nodeId": second, "message": "Too late." }),
        json!({ "nodeId": root, "stop": true }),
    ];
    project.model.script(calls.map(|arguments| Reply::call("subsession_manage", arguments)));
    rpc.call("prompt", json!({ "sessionId": root, "text": "Look after them.", "delivery": "steer" }));
    wait_until("the calls", || tool_results(&rpc.journal(&root)).len() == 5);
    gate.open();
    rpc.answer(&root);

    let results = tool_results(&rpc.journal(&root));
    assert_eq!(verdicts(&results), ["ok", "ok", "ok", "NODE_CLOSED", "NODE_NOT_FOUND"]);
    assert_contains(results[0].ok(), &format!("{first} (worker: First): running, in the phase \"reading\""));
    assert_eq!(project.model.requests_for("First")[2].last_text(), "Use tabs.");
    assert_eq!([&first, &second].map(|node| text(&rpc.node(node)["status"])), ["done", "retired"]);
}

#[test]
fn a_follow_up_to_a_node_that_is_done_is_a_new_one_with_a_note_and_no_transcript() {
    let mut family = Family::new();
    let private =
        Reply::text("A private thought.").and_call("write", json!({ "path": "src/a", "content": "a" }));
    let (done, _) = family.run(brief("Port it", "src/**"), [private, reply_done("Ported.")]);
    let node = &done["nodeId"];
    family.rpc.refused("succeed", json!({ "nodeId": node }), "NOT_SUCCEEDABLE");
    let patch = json!({ "mission": "Test it", "tokenCap": 9_000_000 });
    family.rpc.refused("succeed", json!({ "nodeId": node, "patch": patch }), "BUDGET_EXCEEDED");
    family.rpc.call("succeed", json!({ "nodeId": node, "patch": { "mission": "Test it" } }));

    family.wait_for_requests("Test it", 1);
    let request = &family.project.model.requests_for("Test it")[0];
    for part in ["Its mission was: Port it", "Ported.", "Changed files: src/a"] {
        assert_contains(request.texts("user")[0], part);
    }
    assert!(!request.body_text().contains("private thought"));
    assert_eq!(family.statuses(), ["done", "running"]);
}

#[test]
fn a_reader_has_no_checks_and_a_writer_that_follows_it_needs_a_scope_of_its_own() {
    let mut family = Family::new();
    let reader = with(brief("Look", "**"), json!({ "role": "explorer" }));
    let checked = with(reader.clone(), json!({ "verify": ["make"] }));
    family.rpc.refused("spawn", json!({ "sessionId": family.root, "brief": checked }), "BRIEF_INVALID");
    let (done, _) = family.run(reader, [reply_done("Seen.")]);
    let follow_up = json!({ "nodeId": done["nodeId"], "patch": { "role": "worker", "mission": "Mend it" } });
    assert_eq!(family.rpc.refused("succeed", follow_up, "BRIEF_INVALID")["data"]["field"], "scope");
}

#[test]
fn a_blocked_child_can_only_write_its_checkpoint_and_its_parent_hears_of_its_edits() {
    let mut family = Family::new();
    family.project.set("permissions.shell", "ask");
    let last = || checkpoint("six edits").and_call("write", json!({ "path": "src/late", "content": "x" }));
    family.project.model.intercept(move |request| request.is_last_step().then(last));
    let edits = (1..=6).map(|number| write(&format!("src/{number}")));
    let (node, results) = family.run(brief("Port", "src/**"), edits.chain([Reply::shell("touch x")]));

    assert_eq!((&node["status"], &node["needs"]), (&json!("blocked"), &json!("touch x")));
    assert_eq!(node["checkpoint"]["phase"], "six edits");
    assert_eq!(verdicts(&results)[6..], ["denied", "error", "ok"]);
    assert!(!family.project.exists("src/late"));
    assert_contains(&heard(&mut family), "Changed files: src/1, src/2, src/3, src/4, src/5, src/6");
}

#[test]
fn a_blocked_child_whose_last_step_fails_is_still_blocked() {
    let mut family = Family::new();
    family.project.set("permissions.shell", "ask");
    family.project.model.intercept(|request| request.is_last_step().then(|| Reply::error(401, "no key")));
    let (node, _) = family.run(brief("Port", "src/**"), [Reply::shell("touch x")]);
    assert_eq!((&node["status"], &node["needs"]), (&json!("blocked"), &json!("touch x")));
}

#[test]
fn a_check_that_fails_beside_other_writers_names_them() {
    let mut family = Family::new();
    let writer = family.start(brief("Write the lexer", "lexer/**"), []);
    let reader = family.start(with(brief("Read", "**"), json!({ "role": "explorer" })), []);
    let brief = with(brief("Port", "src/**"), json!({ "verify": ["false"] }));
    let failed =
        Reply::call("subsession_report", json!({ "kind": "final", "outcome": "failed", "summary": "No." }));
    let (_, results) = family.run(brief, [Reply::shell("false"), Reply::shell("exit 2"), failed]);
    assert_contains(&results[0].error, &format!("{writer} (Write the lexer) in lexer/**"));
    assert!(!results[0].error.contains(&reader) && !results[1].error.contains(&writer));
}

#[test]
fn checks_that_are_joined_and_sections_that_are_loosely_written_are_accepted() {
    let mut family = Family::new();
    let brief = with(brief("Port", "src/**"), json!({ "verify": ["true", "test -d ."] }));
    let loose = with(done_report("Ported."), json!({ "sections": { "Changes": ["One.", "Two."] } }));
    let (node, _) =
        family.run(brief, [Reply::shell("true && test -d ."), Reply::call("subsession_report", loose)]);
    assert_eq!(node["report"]["sections"], json!({ "changes": "One.\nTwo." }));
}

#[test]
fn what_a_child_says_in_the_place_of_a_report_reaches_its_parent_within_the_cap() {
    let mut family = Family::new();
    let finding = format!("The bug is in lexer.rs. {}", "More. ".repeat(2000));
    let (node, _) = family.run(brief("Find", "src/**"), [Reply::text(finding), Reply::text("That was all.")]);
    assert_eq!(node["status"], "failed");
    let heard = heard(&mut family);
    assert_contains(&heard, "The bug is in lexer.rs.");
    assert_contains(&heard, "That was all.");
    assert!(heard.len() < 400 * 4 + 200, "{}", heard.len());
}

#[test]
fn reports_that_are_larger_together_than_the_window_are_each_read() {
    let (project, gate) = (Project::new(), Gate::new());
    project.set("providers.test.models.scripted.context_window", 32_000);
    let missions = ["North", "East", "South", "West"];
    let spec = json!({ "role": "explorer", "report": { "sections": [], "maxTokens": 16_000 } });
    let briefs = missions.map(|mission| with(brief(mission, "**"), spec.clone()));
    // All four report while their parent's next reply is on its way.
    project.model.script([reply_spawn(briefs), Reply::gate(&gate).and_text("Waiting.")]);
    let whole = |mission: &str| format!("{} End of {mission}.", mission[..4].repeat(8745));
    missions.iter().for_each(|mission| project.model.script_for(mission, [report(&whole(mission))]));
    project.model.respond_with(|request| match request.body_text().len() > 32_000 * 4 {
        true => Reply::error(400, "This model's maximum context length is 32000 tokens"),
        false => Reply::text("Read."),
    });
    let mut rpc = project.rpc();
    let root = rpc.start_turn("Explore");
    wait_until("the reports", || payloads(&rpc.journal(&root), "NodeClosed").len() == 4);
    gate.open();
    assert_eq!(rpc.answer(&root), "Read.");

    let requests = project.model.requests_for("Explore");
    assert!(requests.iter().all(|request| request.body_text().len() <= 32_000 * 4));
    for mission in missions {
        assert!(requests.iter().any(|request| request.last_text().contains(&whole(mission))), "{mission}");
    }
    assert_eq!(payloads(&rpc.journal(&root), "NodeSpawned")[0]["brief"]["report"]["maxTokens"], 32_000 / 3);
}
