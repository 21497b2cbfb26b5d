//! What tools read, change and print.

use serde_json::json;

use super::{Capped, FLOOD, inflate};
use crate::harness::{Reply, assert_contains, tool_results};

#[test]
fn the_reads_that_run_at_once_can_each_meet_a_huge_line() {
    let capped = Capped::new();
    let project = &capped.project;
    project.write("line.txt", format!("{} word\n", "x".repeat(17 << 20)));
    let grep = |reply: Reply, number| {
        reply.and_call("grep", json!({"pattern": "word", "path": "line.txt", "limit": 10 + number}))
    };
    project.model.script([(0..16).fold(Reply::empty(), grep), Reply::text("Done.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go.");
    rpc.answer(&session);
    let results = tool_results(&rpc.journal(&session));
    assert_eq!(results.iter().filter(|result| result.ok().contains("word")).count(), 16);
    capped.assert_lives_on();
}

#[test]
fn a_commands_output_is_whole_up_to_its_limit_and_a_flood_keeps_its_two_ends() {
    let capped = Capped::new();
    let flood = format!("echo first; yes | head -c {FLOOD}; echo last");
    let calls = ["yes | head -c 30000", &flood].map(|command| ("shell", json!({"command": command})));
    let [inside, past] = capped.project.run_tools(calls);

    assert!(inside.ok() == "y\n".repeat(15_000));
    assert!(
        past.ok().starts_with("first\n") && past.ok().contains("last\n[To see") && past.ok().len() < 30_200
    );
    assert_contains(past.ok(), "left out");
    capped.assert_lives_on();
}

#[test]
fn the_largest_file_can_be_edited_and_reverted() {
    let capped = Capped::new();
    let project = &capped.project;
    let content = format!("old{}", format!("{}\n", "x".repeat(1023)).repeat(16 << 10).split_off(3));
    assert_eq!(content.len(), 16 << 20);
    project.write("a.txt", &content);

    project.run_tool("edit", json!({"path": "a.txt", "old": "old", "new": "new"})).ok();
    assert!(project.read("a.txt") == content.replace("old", "new"));
    project.run(&["revert", "--last"]).success();
    assert!(project.read("a.txt") == content);
    capped.assert_lives_on();
}

#[test]
fn a_file_far_larger_than_memory_is_read_in_part_and_cannot_be_changed() {
    let capped = Capped::new();
    let project = &capped.project;
    project.write("a.log", "a line of the log\n".repeat(100_000));
    inflate(project.path("a.log"));

    let [read, edit, write] = project.run_tools([
        ("read", json!({"path": "a.log", "limit": 1_000_000_000})),
        ("edit", json!({"path": "a.log", "old": "line", "new": "row"})),
        ("write", json!({"path": "a.log", "content": ""})),
    ]);
    assert!(read.ok().starts_with("1\ta line of the log\n") && read.ok().len() < 50_200);
    assert_contains(edit.failure(), "16 MiB");
    assert_contains(write.failure(), "16 MiB");
    assert_eq!(project.path("a.log").metadata().unwrap().len(), 1 << 36);
    capped.assert_lives_on();
}
