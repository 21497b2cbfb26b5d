//! People name points by their prompts and labels, and the commands that they are shown do so too.

use serde_json::json;

use crate::harness::{Gate, Project, Reply, assert_contains};

fn write(content: &str) -> [Reply; 2] {
    [Reply::call("write", json!({"path": "a.txt", "content": content})), Reply::text("Written.")]
}

#[test]
fn a_prompts_first_words_name_the_point_before_it_and_a_revert_is_undone_without_a_number() {
    let project = Project::new();
    project.model.script(["one", "two", "three", "four"].into_iter().flat_map(write));
    project.run(&["run", "Write the first"]).success();
    project.run(&["run", "-c", "Go on"]).success();
    project.run(&["run", "-c", "Go on"]).success();
    assert_contains(&project.run(&["revert", "--undo"]).exits_with(2).stderr, "nothing has been reverted");
    assert_contains(&project.run(&["revert", "--to", "Wri"]).exits_with(2).stderr, "neither the start");

    // The earlier of two like prompts has no name but its number.
    let listed = project.run(&["revert"]).exits_with(2).stderr;
    let ways: Vec<_> = listed.lines().skip(1).map(|row| row.split_once("--to ").unwrap().1).collect();
    assert_eq!([ways[0], ways[2]], ["'Write the first'", "'Go on'"]);
    project.run(&["revert", "--to", ways[1]]).success();
    assert_eq!(project.read("a.txt"), "one");
    project.run(&["revert", "--undo"]).success();
    assert_eq!(project.read("a.txt"), "three");

    let said = project.run(&["revert", "--to", "go on", "--files-only"]).success().stdout;
    assert_contains(&said, "to before \"Go on\".");
    assert_contains(&said, "To undo this: sidekeep revert --undo");
    assert_contains(&project.run(&["revert", "--undo"]).success().stdout, "Reverted 1 file to");
    assert_eq!(project.read("a.txt"), "three");
    project.run(&["run", "-c", "One more"]).success();
    assert_contains(&project.run(&["revert", "--undo"]).exits_with(2).stderr, "a prompt has come since");

    assert_contains(&project.run(&["checkpoint", "create"]).success().stdout, "revert --to checkpoint ");
    assert_contains(&project.run(&["fork", "--at", "checkpoint"]).success().stderr, " from a checkpoint.");
}

#[test]
fn the_point_of_a_queued_prompt_lies_after_the_turn_that_it_waited_for() {
    let (project, gate) = (Project::new(), Gate::new());
    project.model.script([Reply::gate(&gate).and_call("write", json!({"path": "a.txt", "content": "one"}))]);
    project.model.script([Reply::text("Written.")].into_iter().chain(write("two")));
    let mut rpc = project.rpc();
    let session = rpc.start_turn("First");
    gate.wait_until_reached();
    rpc.call("prompt", json!({"sessionId": session, "text": "Second thing", "delivery": "queue"}));
    gate.open();
    rpc.answer(&session);
    assert_contains(&project.run(&["revert", "--to", "Second"]).success().stdout, "before \"Second thing\"");
    assert_eq!(project.read("a.txt"), "one");
}
