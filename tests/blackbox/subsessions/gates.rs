//! A client's method and a model's tool meet the same gates.

use super::*;

#[test]
fn the_method_and_the_tool_are_refused_alike_in_the_gates_order_and_leave_nothing_behind() {
    let mut family = Family::new();
    family.project.set("subsessions.max_concurrent", 1);
    family.project.set("subsessions.tree_budget", 150_000);
    let tools = json!(["read", "write", "subsession_spawn"]);
    family.project.set("subsessions.roles.scribe.tools", json!(["write"]));
    family.project.set("providers.test.models.scripted.tools", tools);
    let sibling = family.start(with(brief("Stay", "src/**"), json!({ "role": "scribe" })), []);
    let Family { rpc, project, root } = &mut family;

    let mut faulty = with(brief("", "src/a.rs"), json!({ "role": "nobody", "depth": 1 }));
    let (mut briefs, mut refusals) = (Vec::new(), Vec::new());
    let gates = [
        ("BRIEF_INVALID", json!({ "mission": "Look" })),
        ("ROLE_UNKNOWN", json!({ "role": "worker" })),
        ("DEPTH_EXCEEDED", json!({ "depth": 0 })),
        ("TOOL_FILTER_VIOLATION", json!({ "role": "scribe" })),
        ("SCOPE_OVERLAP", json!({ "allowOverlap": true })),
        ("BUDGET_EXCEEDED", json!({ "tokenCap": 50_000 })),
        ("CONCURRENCY_EXCEEDED", json!({})),
    ];
    let before = rpc.sequence(root);
    for (code, mend) in &gates {
        refusals.push(rpc.refused("spawn", json!({ "sessionId": root, "brief": faulty }), code));
        briefs.push(faulty.clone());
        faulty = with(faulty, mend.clone());
    }
    assert_eq!(rpc.sequence(root), before);
    assert_eq!(refusals[0]["data"]["field"], "mission");
    assert_eq!(
        refusals[4]["data"],
        json!({ "code": "SCOPE_OVERLAP", "sibling": sibling, "paths": ["src/a.rs"] })
    );

    project.model.script_for("Delegate", [reply_spawn(briefs)]);
    rpc.prompt(root, "Delegate");
    family.wait_for_requests("Delegate", 2);
    let results = tool_results(&family.rpc.journal(&family.root));
    assert_eq!(verdicts(&results), gates.map(|(code, _)| code));
    assert_eq!(family.statuses(), ["running"]);

    family.project.set("subsessions.max_concurrent", 2);
    let last = family.start(faulty, []);
    assert_eq!(family.rpc.node(&last)["overlaps"], json!([sibling]));
}

#[test]
fn a_leaf_is_not_offered_delegation_and_is_refused_if_it_tries() {
    let mut family = Family::new();
    let (node, results) =
        family.run(brief("Leaf", "**"), [reply_spawn([brief("Below", "a")]), reply_done("Did it myself.")]);
    assert_eq!(verdicts(&results), ["DEPTH_EXCEEDED", "ok"]);
    let request = &family.project.model.requests_for("Leaf")[0];
    let of_the_tree: Vec<_> =
        request.tools().into_iter().filter(|name| name.starts_with("subsession")).collect();
    assert_eq!(of_the_tree, ["subsession_checkpoint", "subsession_report"]);
    assert_eq!(family.rpc.nodes(&family.root), [node]);
}

#[test]
fn a_role_sets_the_model_and_the_tools_and_an_unsafe_table_is_refused() {
    let mut family = Family::new();
    family.project.set("small_model", "test/tiny");
    let explorer = with(brief("Look", "**"), json!({ "role": "explorer" }));
    let (_, results) = family.run(explorer, [write("a"), Reply::shell("touch a"), reply_done("Looked.")]);
    assert_eq!(verdicts(&results), ["error", "denied", "ok"]);
    assert!(!family.project.exists("a"));
    assert_eq!(family.project.model.requests_for("Look")[0].json()["model"], "tiny");
    family.rpc.answer(&family.root);

    family.project.set("subsessions.roles.scout.tools", json!(["grep"]));
    let scout = with(brief("Scout", "**"), json!({ "role": "scout" }));
    family.run(scout.clone(), [reply_done("Scouted.")]);
    let request = &family.project.model.requests_for("Scout")[0];
    assert_eq!(request.json()["model"], "scripted");
    assert!(request.tools().contains(&"grep") && !request.tools().contains(&"read"));
    family.rpc.answer(&family.root);

    family.project.set("subsessions.roles.scout.tools", json!(["subsession_spawn"]));
    let refusal =
        family.rpc.refused("spawn", json!({ "sessionId": family.root, "brief": scout }), "CONFIG_INVALID");
    assert_contains(&text(&refusal["message"]), "has depth_cap 0");
}

#[test]
fn a_spawn_happens_whole_and_once() {
    let mut family = Family::new();
    let spawn = json!({ "sessionId": family.root, "brief": brief("Stay", "**"), "requestId": "one" });
    family.project.fail_commits_of("Briefed");
    family.rpc.refused("spawn", spawn.clone(), "JOURNAL_WRITE_FAILED");
    assert_eq!((family.statuses().len(), family.rpc.sequence(&family.root)), (0, 1));

    family.project.mend_commits();
    assert_eq!(family.rpc.call("spawn", spawn.clone()), family.rpc.call("spawn", spawn));
    let [node] = &family.rpc.nodes(&family.root)[..] else { panic!("not one node") };
    assert_eq!(node["claimedAt"], only(&family.rpc.journal(&family.root), "NodeSpawned")["timestamp"]);
}
