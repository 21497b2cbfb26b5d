//! What a session or a turn changed.

use super::*;
use crate::harness::assert_contains;

/// The files of an only page, without their digests and the ids of their hunks.
fn diffs(agent: &mut Agent, params: Value) -> Value {
    let mut page = agent.call("diff", params);
    assert_eq!((&page["hasMore"], &page["warnings"]), (&json!(false), &Value::Null));
    for file in page["files"].as_array_mut().unwrap() {
        file.as_object_mut()
            .unwrap()
            .retain(|field, _| !["before", "after", "hunks"].contains(&field.as_str()));
    }
    page["files"].take()
}

#[test]
fn both_sides_of_a_change_can_be_read_whole_unless_binary_too_large_or_gone() {
    let project = project_with([("a", "é 1\r\n"), ("gone", "x")]);
    let mut agent = Agent::new(&project);
    agent.turn([edit("a", "1", "2"), shell("rm gone; printf 'a\\0' > binary; seq 400000 > long")]);
    let files = agent.call("diff", json!({}))["files"].take();
    let [a, binary, gone, long] = [0, 1, 2, 3].map(|place| &files[place]);
    assert_eq!((binary.get("before"), gone.get("after")), (None, None));

    project.stop_service();
    let mut rpc = project.rpc();
    for (digest, text) in [(&a["before"], "é 1\r\n"), (&a["after"], "é 2\r\n"), (&gone["before"], "x")] {
        assert_eq!(rpc.call("fileVersion", json!({"digest": digest})), json!({"text": text}));
    }
    for (digest, reason) in
        [(&binary["after"], "binary"), (&long["after"], "too_large"), (&json!("../a"), "gone")]
    {
        let refusal = rpc.refused("fileVersion", json!({"digest": digest}), "VERSION_UNAVAILABLE");
        assert_eq!(refusal["data"]["reason"], reason, "{refusal}");
    }
    assert_eq!(project.service_pid(), None);
}

#[test]
fn a_diff_is_by_session_or_by_turn_and_needs_no_service() {
    let project = project_with([("a", "1\n"), ("gone", "x\n")]);
    let mut agent = Agent::new(&project);
    agent.turn([edit("a", "1", "2"), write("new", "n\n")]);
    let middle = agent.turn([edit("a", "2", "3"), shell("rm gone")]);
    let file = |path, status, uncertain, diff| json!({"path": path, "status": status, "uncertain": uncertain, "diff": diff});
    let a = |old, new| format!("--- a/a\n+++ b/a\n@@ -1 +1 @@\n-{old}\n+{new}\n");
    let gone = file("gone", "deleted", true, "--- a/gone\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n".to_owned());
    let new = file("new", "added", false, "--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+n\n".to_owned());

    let turn = agent.journal().iter().rev().find_map(|event| event["turn_id"].as_str()).unwrap().to_owned();
    assert_eq!(diffs(&mut agent, json!({})), json!([file("a", "modified", false, a(1, 3)), gone, new]));
    assert_eq!(
        diffs(&mut agent, json!({"turnId": turn})),
        json!([file("a", "modified", false, a(2, 3)), gone])
    );
    for path in [json!("new"), json!(project.path("new"))] {
        assert_eq!(diffs(&mut agent, json!({"paths": [path]})), json!([new]));
    }
    agent.rpc.refused("diff", json!({"sessionId": agent.session, "turnId": "none"}), "TURN_NOT_FOUND");

    agent.revert_commands(middle);
    project.stop_service();
    agent.rpc = project.rpc();
    assert_eq!(diffs(&mut agent, json!({})), json!([file("a", "modified", false, a(1, 2)), new]));
    assert_eq!(project.service_pid(), None);
}

#[test]
fn the_users_changes_are_not_shown_as_the_agents() {
    let project = project_with([("a", "1\n")]);
    let mut agent = Agent::new(&project);
    agent.turn([edit("a", "1", "2")]);
    project.write("a", "2\nmine\n");
    agent.turn([edit("a", "2", "3")]);
    project.write("a", "all mine\n");

    let diff = agent.call("diff", json!({}))["files"][0]["diff"].take();
    let changed =
        diff.as_str().unwrap().lines().filter(|line| line.starts_with(['+', '-']) && !line.contains('/'));
    assert_eq!(changed.collect::<Vec<_>>(), ["-1", "+2", "-2", "+3"]);
}

#[test]
fn pages_are_bounded_and_a_binary_file_gets_one_line() {
    let project = Project::new();
    let mut agent = Agent::new(&project);
    agent.turn([shell(
        "printf 'a\\0' > binary; seq 100000 > long; for n in $(seq 100 349); do echo > $n; done",
    )]);

    let first = agent.call("diff", json!({}));
    assert_eq!((first["files"].as_array().unwrap().len(), &first["hasMore"]), (200, &json!(true)));
    let second = agent.call("diff", json!({"afterPath": first["files"][199]["path"]}));
    let files = second["files"].as_array().unwrap();
    assert_eq!((files.len(), &files[0]["path"], &second["hasMore"]), (52, &json!("300"), &json!(false)));
    assert_eq!(files[50]["diff"], "No diff of binary: it is a binary file\n");
    let long = files[51]["diff"].as_str().unwrap();
    assert!(long.len() < 530_000);
    assert_contains(long, "The rest of the change is not shown");
}
