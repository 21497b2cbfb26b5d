//! People name points by their prompts and labels, and the commands that they are shown do so too.

use serde_json::json;

use crate::harness::{Gate, Project, Reply, assert_contains};
use crate::transfer::{export, import};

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
}

#[test]
fn words_that_begin_different_prompts_revert_nothing() {
    let project = Project::new();
    project.model.script(["one", "two", "three"].into_iter().flat_map(write));
    project.run(&["run", "Fix the parser"]).success();
    project.run(&["run", "-c", "Fix the parser and the lexer"]).success();
    project.run(&["run", "-c", "Fix the docs"]).success();
    let refused = project.run(&["revert", "--to", "Fix the"]).exits_with(2).stderr;
    assert_contains(&refused, "begins several prompts");
    assert_eq!(project.read("a.txt"), "three");
    // A whole prompt keeps its meaning when a longer one comes, and quotes may stand round it.
    project.run(&["revert", "--to", "\"Fix the parser\""]).success();
    assert!(!project.exists("a.txt"));
}

#[test]
fn a_reverted_prompt_gives_up_its_name_once_work_has_gone_on() {
    let project = Project::new();
    project.model.script(["one", "two", "three", "four", "five"].into_iter().flat_map(write));
    project.run(&["run", "Begin"]).success();
    for prompt in ["Go on", "Take a wrong turn", "Go on"] {
        project.run(&["run", "-c", prompt]).success();
    }
    project.run(&["revert", "--to", "Take a"]).success();
    project.run(&["run", "-c", "Take the right one"]).success();
    project.run(&["revert", "--to", "Go on"]).success();
    assert_eq!(project.read("a.txt"), "one");
}

#[test]
fn the_command_for_a_checkpoint_without_a_label_still_leads_there_after_another() {
    let project = Project::new();
    project.model.script(["one", "two"].into_iter().flat_map(write));
    project.run(&["run", "First"]).success();
    assert_contains(&project.run(&["checkpoint", "create"]).success().stdout, "revert --to 'checkpoint 1' ");
    project.run(&["run", "-c", "Second"]).success();
    project.run(&["checkpoint", "create", "named"]).success();
    assert_contains(&project.run(&["checkpoint", "create"]).success().stdout, "Made checkpoint 2.");
    assert_contains(&project.run(&["revert"]).exits_with(2).stderr, "Checkpoint 2 ");
    assert_contains(&project.run(&["revert", "--to", "checkpoint 1"]).success().stdout, "to checkpoint 1.");
    assert_eq!(project.read("a.txt"), "one");
    assert_contains(&project.run(&["fork", "--at", "Checkpoint 2"]).success().stderr, " from checkpoint 2.");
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

#[test]
fn a_label_still_names_its_checkpoint_in_an_imported_session() {
    let project = Project::new();
    project.model.script([Reply::text("Tested.")]);
    let session = project.run(&["run", "--summary", "Green or red?"]).success().json()["sessionId"].clone();
    project.run(&["checkpoint", "create", "green"]).success();
    let copy = import(&project, &export(&project, session.as_str().unwrap()));
    let said = project.run(&["revert", "--to", "green", "--dry-run", "--session", &copy]).success().stdout;
    assert_contains(&said, "to the checkpoint \"green\".");
    for listed in [&copy, session.as_str().unwrap()] {
        let list = project.run(&["checkpoint", "list", "--session", listed]).success().stdout;
        assert_eq!(list.matches("request   green\n").count(), 1, "{list}");
    }
}
