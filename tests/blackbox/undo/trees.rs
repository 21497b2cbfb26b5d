//! What subsessions changed, in their root's diff and revert.

use super::*;
use crate::harness::{
    Gate, Reply, assert_contains, brief, done_report, kind, payloads, reply_done, reply_spawn, wait_for, with,
};

fn replies<const N: usize>(calls: [Call; N]) -> Vec<Reply> {
    calls
        .into_iter()
        .map(|(name, arguments)| Reply::call(name, arguments))
        .chain([reply_done("Done.")])
        .collect()
}

impl Agent<'_> {
    /// Starts a turn in which the model spawns these, and gives the sequence from before it.
    fn delegate<const N: usize>(&mut self, briefs: [Value; N]) -> u64 {
        self.project.model.script([reply_spawn(briefs)]);
        self.project.model.respond_with(|_| Reply::text("Noted."));
        let before = self.sequence();
        self.rpc.prompt(&self.session, "Delegate.");
        before
    }

    /// Waits for the turn and for each node's, and gives the nodes.
    fn settle(&mut self) -> Vec<String> {
        self.rpc.answer(&self.session);
        let nodes = self.rpc.nodes(&self.session);
        let nodes: Vec<_> = nodes.iter().map(|node| node["nodeId"].as_str().unwrap().to_owned()).collect();
        nodes.iter().for_each(|node| drop(self.rpc.answer(node)));
        nodes
    }

    /// The paths in a diff, an uncertain one with a `?`.
    fn changed(&mut self, session: &str, turn: &Value) -> Vec<String> {
        let page = self.rpc.call("diff", json!({"sessionId": session, "turnId": turn}));
        let name = |file: &Value| {
            format!("{}{}", file["path"].as_str().unwrap(), if file["uncertain"] == true { "?" } else { "" })
        };
        page["files"].as_array().unwrap().iter().map(name).collect()
    }
}

#[test]
fn a_root_shows_and_reverts_what_was_changed_at_any_depth_by_its_own_turns() {
    let project = project_with([("src/a", "1\n"), ("src/deep/b", "1\n")]);
    let mut agent = Agent::new(&project);
    let start = agent.turn([edit("src/a", "1", "2")]);
    let lead = with(brief("Lead.", "src/**"), json!({"role": "lead", "depth": 1, "tokenCap": 300_000}));
    let gate = Gate::new();
    project.model.script_for("Dig.", replies([edit("src/deep/b", "1", "2"), write("src/deep/new/c", "c")]));
    project.model.script_for(
        "Lead.",
        [
            Reply::call("edit", edit("src/a", "2", "3").1),
            reply_spawn([brief("Dig.", "src/deep/**")]),
            Reply::gate(&gate).and_call("subsession_report", done_report("Led.")),
        ],
    );
    let middle = agent.delegate([lead]);
    gate.wait_until_reached();
    let (root, all) = (agent.session.clone(), Value::Null);
    let digger = agent.rpc.nodes(&root)[1]["nodeId"].as_str().unwrap().to_owned();
    agent.rpc.closed_node(&digger);
    agent.rpc.refused("revert", json!({"sessionId": root, "toSequence": middle}), "CHILDREN_LIVE");
    project.model.script_for("Lead.", [reply_done("Led.")]);
    gate.open();
    let lead = agent.settle().remove(0);

    let events = agent.journal();
    let turns: Vec<_> =
        events.iter().filter(|event| kind(event) == "turn_started").map(|e| &e["turn_id"]).collect();
    let everything = ["src/a", "src/deep/b", "src/deep/new/c"];
    assert_eq!(agent.changed(&root, &all), everything);
    assert_eq!(agent.changed(&root, turns[0]), ["src/a"]);
    assert_eq!(agent.changed(&root, turns[1]), everything);
    assert_eq!(agent.changed(&lead, &all), everything);
    assert_eq!(agent.changed(&digger, &all), everything[1..]);
    for dry_run in [true, false] {
        agent.rpc.refused(
            "revert",
            json!({"sessionId": lead, "toSequence": 1, "dryRun": dry_run}),
            "NODE_CLOSED",
        );
    }

    let second_spawn =
        events.iter().rfind(|event| kind(event) == "NodeSpawned").unwrap()["sequence"].as_u64();
    agent
        .revert_with(second_spawn.unwrap(), json!({"dryRun": true}))
        .cleanly(["src/deep/b", "src/deep/new/c"]);
    let reverted = agent.revert(middle).cleanly(everything);
    assert_eq!([project.read("src/a"), project.read("src/deep/b")], ["2\n", "1\n"]);
    assert!(!project.exists("src/deep/new"));
    assert_eq!(agent.changed(&root, &all), ["src/a"]);
    agent.revert(reverted.undo.unwrap()).cleanly(everything);
    assert_eq!(project.read("src/a"), "3\n");
    agent.revert(start).cleanly(everything);
    assert_eq!(project.read("src/a"), "1\n");
}

#[test]
fn an_edit_stays_exact_though_a_siblings_and_the_roots_commands_ran_around_it() {
    let project = project_with([("b/edited", "1\n"), ("a/built", "1\n")]);
    let (mut agent, latch, gate) = (Agent::new(&project), project.latch(), Gate::new());
    project.model.script([Reply::shell("true")]);
    project.model.script_for("Build.", replies([shell(&format!("{}; echo 2 > a/built", latch.command()))]));
    project.model.script_for("Edit.", [Reply::gate(&gate).and_call("edit", edit("b/edited", "1", "2").1)]);
    project.model.script_for("Edit.", replies([edit("b/edited", "2", "3"), write("b/new", "n")]));
    let start = agent.delegate([brief("Build.", "a/**"), brief("Edit.", "b/**")]);
    latch.wait_until_reached();
    gate.open();
    wait_for("the last edit", || project.exists("b/new").then_some(()));
    latch.open();
    let (nodes, root) = (agent.settle(), agent.session.clone());

    let events = project.events(&nodes[0]);
    assert_contains(&payloads(&events, "ToolResult")[0]["changes"].to_string(), "b/edited");
    assert_eq!(agent.changed(&root, &Value::Null), ["a/built?", "b/edited", "b/new"]);
    assert_eq!(agent.changed(&nodes[0], &Value::Null), ["a/built?"]);
    let built = agent.call("diff", json!({"paths": ["a"]}))["files"][0]["diff"].take();
    assert_eq!(built, "--- a/a/built\n+++ b/a/built\n@@ -1 +1 @@\n-1\n+2\n");

    let Restoration { restored, conflicts, uncertain, .. } = agent.revert_the_rest(start);
    assert_eq!(json!([restored, conflicts, uncertain]), json!([["b/edited", "b/new"], [], ["a/built"]]));
    agent.revert_commands(start).cleanly(["a/built"]);
    assert_eq!([project.read("a/built"), project.read("b/edited")], ["1\n", "1\n"]);
}

#[test]
fn a_fork_has_its_originals_nodes_as_they_then_were_and_says_so_once_they_are_gone() {
    let project = project_with([("a", "1\n"), ("b", "1\n")]);
    let mut agent = Agent::new(&project);
    let progress = ("subsession_report", json!({"kind": "progress", "summary": "Half."}));
    project.model.script_for("Work.", replies([edit("a", "1", "2"), progress, edit("b", "1", "2")]));
    let start = agent.delegate([brief("Work.", "*")]);
    agent.settle();
    let (original, end) = (agent.session.clone(), agent.sequence());
    let half =
        agent.journal().iter().find(|event| kind(event) == "NodeReported").unwrap()["sequence"].as_u64();

    let early = agent.rpc.fork(&original, half.unwrap());
    assert_eq!(agent.changed(&early, &Value::Null), ["a"]);
    agent.session = agent.rpc.fork(&original, end);
    let undo = agent.revert(start).cleanly(["a", "b"]).undo.unwrap();
    agent.revert(undo).cleanly(["a", "b"]);

    agent.rpc.call("deleteSession", json!({"sessionId": original}));
    let warning = "What a subsession changed is left out";
    assert_contains(&agent.call("diff", json!({}))["warnings"].to_string(), warning);
    let refused = agent.revert_with(start, json!({"dryRun": true}));
    assert_contains(&refused.warnings, warning);
    agent.revert_with(end, json!({"dryRun": true})).cleanly([]);
    assert_eq!(project.read("a"), "2\n");
}

#[test]
fn deleting_a_root_deletes_its_tree_and_frees_what_its_nodes_stored() {
    let project = project_with([("big", &noise(1, 400_000))]);
    let mut agent = Agent::new(&project);
    project.model.script_for("Work.", replies([write("big", "small")]));
    agent.delegate([brief("Work.", "*")]);
    let node = agent.settle().remove(0);
    assert!(stored(&project) > 300_000);

    agent.rpc.refused("deleteSession", json!({"sessionId": node}), "NODE_CLOSED");
    agent.call("deleteSession", json!({}));
    for table in ["sessions", "events", "pieces", "blobs"] {
        assert_eq!(project.count(&format!("SELECT count(*) FROM {table}")), 0, "{table}");
    }
    assert!(stored(&project) < 150_000, "{}", stored(&project));
}
