//! An edit that a crash cut off is settled by looking at the file.

use std::fs;
use std::thread;
use std::time::Duration;

use serde_json::json;

use crate::harness::{Project, Reply, ToolResult, assert_contains, tool_results, wait_until};

const BEFORE: &str = "one\n";
/// It holds the old text, so an edit that was made twice would show.
const AFTER: &str = "one\ntwo\n";

/// The service dies with the edit announced and no result recorded. The next one finds `content`.
fn settle(content: &str) -> (ToolResult, String) {
    let project = Project::new();
    project.write("a.txt", BEFORE);
    let edit = Reply::call("edit", json!({"path": "a.txt", "old": BEFORE, "new": AFTER}));
    project.model.script([edit, Reply::text("Done.")]);
    let session = project.rpc().create_session();
    project.fail_commits_of("ToolResult");
    project.rpc().prompt(&session, "Count on.");
    wait_until("the edit", || project.read("a.txt") == AFTER);
    project.kill_service();
    project.mend_commits();
    project.write("a.txt", content);

    let mut rpc = project.rpc();
    rpc.answer(&session);
    assert_eq!(fs::read_dir(&project.workspace).unwrap().count(), 1);
    (tool_results(&rpc.journal(&session)).remove(0), project.read("a.txt"))
}

#[test]
fn an_edit_that_was_made_is_not_made_again() {
    let (result, content) = settle(AFTER);
    assert_eq!((&*result.status, &*content), ("ok", AFTER));
}

#[test]
fn an_edit_that_was_not_made_is_made_now() {
    let (result, content) = settle(BEFORE);
    assert_eq!((&*result.status, &*content), ("ok", AFTER));
}

#[test]
fn a_file_that_someone_else_changed_meanwhile_is_left_alone() {
    let (result, content) = settle("one\nby hand\n");
    assert_eq!(content, "one\nby hand\n");
    assert_ne!(result.status, "ok");
    assert_contains(&result.error, "a.txt");
}

#[test]
fn a_file_is_never_half_written_and_a_crash_leaves_nothing_beside_it() {
    let project = Project::new();
    let filler = "a line that stays as it is\n".repeat(40_000);
    let version = |number: u32| format!("version {number}\n{filler}");
    project.write("a.txt", version(0));
    let length = version(0).len() as u64;
    let mut rpc = project.rpc();
    thread::scope(|scope| {
        let edits = scope.spawn(|| {
            for number in 1..=4 {
                let [old, new] = [number - 1, number].map(|number| format!("version {number}"));
                project.model.script([Reply::call("edit", json!({"path": "a.txt", "old": old, "new": new}))]);
                project.model.respond_with(|_| Reply::text("Done."));
                let session = rpc.start_turn("Raise the version.");
                rpc.notification("event", |e| e["session_id"] == session && e["event_type"] == "ToolStarted");
                project.kill_service();
                rpc.answer(&session);
            }
        });
        while !edits.is_finished() {
            assert_eq!(fs::metadata(project.path("a.txt")).unwrap().len(), length);
            thread::sleep(Duration::from_micros(200));
        }
    });
    assert!(project.read("a.txt") == version(4));
    assert_eq!(fs::read_dir(&project.workspace).unwrap().count(), 1);
}
