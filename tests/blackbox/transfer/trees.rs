//! Exports and imports of sessions that have subsessions.

use super::*;
use crate::harness::{brief, payloads, reply_done, reply_spawn, with};

/// A lead whose worker edits `a` and then fails. Gives the root, the lead and the worker.
pub fn grown(project: &Project) -> [String; 3] {
    project.write("a", "1\n");
    let checkpoint = json!({"phase": "edit", "status": "Edited.", "decisions": [], "next": ["Test"]});
    project.model.script_for(
        "Dig.",
        [
            Reply::call("edit", json!({"path": "a", "old": "1", "new": "2"})).with_usage(900, 10, 0),
            Reply::call("subsession_checkpoint", checkpoint),
            Reply::call("subsession_report", json!({"kind": "progress", "summary": "Half."})),
            Reply::call("subsession_report", json!({"kind": "final", "outcome": "failed", "summary": "No."})),
        ],
    );
    project.model.script_for("Lead.", [reply_spawn([brief("Dig.", "a")])]);
    // The lead waits until it has heard from its worker.
    project.model.respond_with(|request| {
        let has_heard = request.opens_with("Lead.") && request.body_text().contains("[Final report");
        if has_heard { reply_done("Led.") } else { Reply::text("Noted.") }
    });
    let lead = with(brief("Lead.", "**"), json!({"role": "lead", "depth": 1, "tokenCap": 300_000}));
    project.model.script([reply_spawn([lead])]);
    let mut rpc = project.rpc();
    let root = rpc.create_session();
    assert_eq!(rpc.turn(&root, "Delegate.")["outcome"], "succeeded");
    ids(project, &root).try_into().unwrap()
}

/// The root, and then its nodes.
pub fn ids(project: &Project, root: &str) -> Vec<String> {
    let nodes = project.rpc().nodes(root);
    [root]
        .into_iter()
        .chain(nodes.iter().map(|node| node["nodeId"].as_str().unwrap()))
        .map(str::to_owned)
        .collect()
}

#[test]
fn any_of_its_sessions_exports_a_tree_which_arrives_whole_with_its_undo() {
    let (here, there) = (Project::new(), Project::new());
    let tree = grown(&here);
    let exported = export(&here, &tree[2]);
    assert_eq!(exported, export(&here, &tree[0]));

    there.write("a", "2\n");
    assert_eq!(import(&there, &exported), tree[0]);
    assert_eq!(export(&there, &tree[0]), exported);
    let mut rpc = there.rpc();
    assert_eq!(rpc.tree(&tree[2]), here.rpc().tree(&tree[0]));
    assert_eq!(rpc.call("context", json!({"sessionId": tree[2]}))["exact"], true);
    assert_eq!(rpc.call("revert", json!({"sessionId": tree[0], "toSequence": 1}))["restored"], json!(["a"]));
    assert_eq!(there.read("a"), "1\n");
}

#[test]
fn beside_its_original_a_tree_gets_new_ids_throughout_and_outlives_it() {
    let project = Project::new();
    let old = grown(&project);
    let mut rpc = project.rpc();
    project.model.script_for("Dig.", [reply_done("Dug.")]);
    let successor = rpc.call("succeed", json!({"nodeId": old[2]}))["nodeId"].take();
    rpc.answer(&old[0]);
    let (old, original) = (ids(&project, &old[0]), rpc.tree(&old[0]));
    assert_eq!(old[3], successor);

    let new = ids(&project, &import(&project, &export(&project, &old[0])));
    assert!(new.iter().all(|id| !old.contains(id)), "{new:?}");
    assert_eq!(rpc.tree(&old[3]), original);
    rpc.call("deleteSession", json!({"sessionId": old[0]}));

    let rename = |text: String, (old, new)| text.replace(&format!("{old:?}"), &format!("{new:?}"));
    assert_eq!(rpc.tree(&new[3]).to_string(), old.iter().zip(&new).fold(original.to_string(), rename));
    let briefed = payloads(&project.events(&new[3]), "Briefed")[0].clone();
    assert_eq!(
        [&briefed["root_id"], &briefed["node_id"], &briefed["brief"]["continues"]],
        [&new[0], &new[3], &new[2]]
    );
    for id in &new {
        assert_eq!(rpc.call("context", json!({"sessionId": id}))["exact"], true);
    }
    assert_eq!(rpc.call("revert", json!({"sessionId": new[0], "toSequence": 1}))["restored"], json!(["a"]));
}

#[test]
fn a_tree_exported_at_work_arrives_at_rest_and_its_nodes_can_be_succeeded() {
    let (here, there) = (Project::new(), Project::new());
    let latch = here.latch();
    here.model.script_for("Run.", [Reply::shell(latch.command())]);
    here.model.script_for("Think.", [Reply::text("Hm").and_stall()]);
    let mut rpc = here.rpc();
    let root = rpc.create_session();
    let nodes =
        [("Run.", "a"), ("Think.", "b")].map(|(mission, scope)| rpc.spawn(&root, brief(mission, scope)));
    latch.wait_until_reached();

    import(&there, &export(&here, &root));
    there.stop_service();
    let mut rpc = there.rpc();
    for node in &nodes {
        assert_eq!(rpc.wait(node)["outcome"], "interrupted");
        assert_eq!(rpc.node(node)["status"], "retired");
    }
    assert_eq!(tool_results(&rpc.journal(&nodes[0]))[0].status, "unknown");
    assert_eq!((&rpc.state(&root)["status"], there.model.request_count()), (&json!("idle"), 0));
    assert_eq!(latch.arrivals().len(), 1);

    there.model.script_for("Think.", [reply_done("Thought.")]);
    there.model.script([Reply::text("Good.")]);
    rpc.call("succeed", json!({"nodeId": nodes[1]}));
    assert_eq!(rpc.answer(&root), "Good.");
    there.run_with_input(&["replay", "-"], export(&there, &root)).success();
}

#[test]
fn an_exported_fork_lacks_its_originals_nodes_and_does_not_take_them_over() {
    let project = Project::new();
    let [root, _, worker] = grown(&project);
    let mut rpc = project.rpc();
    let last = rpc.sequence(&root);
    let copy = import(&project, &export(&project, &rpc.fork(&root, last)));
    assert_eq!(rpc.nodes(&copy), [Value::Null; 0]);
    let warnings = rpc.call("diff", json!({"sessionId": copy}))["warnings"].to_string();
    assert_contains(&warnings, "What 2 subsessions changed is left out");
    rpc.call("deleteSession", json!({"sessionId": copy}));
    assert_eq!(rpc.node(&worker)["status"], "failed");
}

/// The export without these sessions.
fn without(exported: &str, ids: &[&String]) -> String {
    let is_kept = |id: &Value| ids.iter().all(|gone| id != *gone);
    let mut lines: Vec<Value> = exported.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    lines.retain(|line| ["event", "blob", "file"].iter().all(|kind| is_kept(&line[kind]["session_id"])));
    lines[0]["sessions"].as_array_mut().unwrap().retain(is_kept);
    let count = |kind| lines.iter().filter(|line| line.get(kind).is_some()).count();
    let end = json!({"end": {"events": count("event"), "blobs": count("blob"), "files": count("file")}});
    lines[..lines.len() - 1].iter().chain([&end]).map(|line| format!("{line}\n")).collect()
}

#[test]
fn a_file_that_is_not_one_whole_tree_is_refused_and_leaves_nothing() {
    let (here, there) = (Project::new(), Project::new());
    let [root, lead, worker] = grown(&here);
    let (exported, local) = (export(&here, &root), there.rpc().create_session());
    let field = |name: &str, from: &str, to: &str| {
        exported.replace(&format!(r#""{name}":"{from}""#), &format!(r#""{name}":"{to}""#))
    };
    let faults = [
        (without(&exported, &[&worker]), format!("spawns subsession {worker}, which the file does not hold")),
        (without(&exported, &[&root, &lead]), format!("session {worker} belongs to the tree of {root}")),
        (field("root_id", &root, &local), format!("session {lead} belongs to the tree of {local}")),
        (field("node_id", &worker, &local), format!("the root has not spawned session {worker}")),
        (field("parent_id", &root, &worker), format!("the parent of subsession {lead}, {worker}, is not")),
        (field("parent_id", &lead, &local), format!("the parent of subsession {worker}, {local}, is not")),
        (field("event_type", "NodeClosed", "Later"), "is running by its root's events".to_owned()),
        (
            field("event_type", "NodeClosed", "Later").replace(r#""state":"closed""#, r#""state":"later""#),
            format!("subsession {lead} is running outside any turn"),
        ),
    ];
    for (text, expected) in faults {
        assert_contains(
            &there.run_with_input(&["session", "import", "-"], text).exits_with(1).stderr,
            &expected,
        );
    }
    assert_eq!(there.count("SELECT count(*) FROM sessions"), 1);
    let versions = sidekeep_undo::Versions::new(there.store().versions());
    assert_eq!(versions.source_digests(&SessionId(worker)).unwrap(), []);
}
