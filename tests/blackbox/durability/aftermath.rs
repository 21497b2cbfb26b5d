//! What a person does after a crash, or to a damaged store.

use std::fs;

use serde_json::json;

use crate::harness::{Project, Reply, assert_contains};

/// A turn has written `a`, and its service was killed during the next request.
fn crashed() -> (Project, String) {
    let project = Project::new();
    project
        .model
        .script([Reply::call("write", json!({"path": "a", "content": "x"})), Reply::empty().and_stall()]);
    project.model.respond_with(|_| Reply::shell("touch ran"));
    let session = project.run(&["run", "--detach", "Write."]).success().stdout.trim().to_owned();
    project.model.request(2);
    project.kill_service();
    (project, session)
}

#[test]
fn a_revert_or_a_delete_ends_the_open_turn_and_does_not_resume_it() {
    let (project, _) = crashed();
    project.run(&["revert", "--last"]).success();
    assert!(!project.exists("a"));
    assert_eq!(project.model.request_count(), 2);

    let (project, session) = crashed();
    project.run(&["session", "delete", "--yes", &session]).success();
    assert_eq!(project.model.request_count(), 2);
}

#[test]
fn commits_that_damage_has_hidden_are_missed_and_the_files_are_kept() {
    for (name, keep) in [("journal.db-wal", 0.5), ("journal.db", 0.0)] {
        let (project, _) = crashed();
        let folder = project.store().folder().to_owned();
        let mut bytes = fs::read(folder.join(name)).unwrap();
        bytes.truncate((bytes.len() as f64 * keep) as usize);
        fs::write(folder.join(name), bytes).unwrap();
        let log = fs::read(folder.join("journal.db-wal")).unwrap();

        for command in [&["events", "dump"][..], &["run", "More."]] {
            assert_contains(&project.run(command).stderr, "journal.mark to go on with what is left");
        }
        assert!(fs::read(folder.join("journal.db-wal")).unwrap() == log);
        fs::remove_file(folder.join("journal.mark")).unwrap();
        project.run(&["session", "list"]).success();
    }
}

#[test]
fn a_file_that_a_revert_had_to_leave_is_not_overwritten_unread() {
    let project = Project::new();
    let write = |content| Reply::call("write", json!({"path": "a", "content": content}));
    project.model.script([write("agent\n"), Reply::text("Done."), write("again\n"), Reply::text("Oh.")]);
    project.run(&["run", "Write."]).success();
    project.write("a", "agent\nuser\n");
    project.run(&["revert", "--last"]).exits_with(1);
    project.run(&["run", "--continue", "Write it anew."]).success();
    assert_contains(project.model.request(3).texts("user")[0], "keep later changes: a");
    assert_eq!(project.read("a"), "agent\nuser\n");
}

#[test]
fn a_labelled_checkpoint_comes_along_in_an_export() {
    let (project, elsewhere) = (Project::new(), Project::new());
    project.model.respond_with(|_| Reply::text("Fine."));
    project.run(&["run", "One."]).success();
    project.run(&["checkpoint", "create", "good"]).success();
    project.run(&["run", "--continue", "Two."]).success();
    let exported = project.run(&["session", "export"]).success().stdout;
    elsewhere.run_with_input(&["session", "import", "-"], exported).success();
    let state = |project: &Project| project.run(&["state", "--at", "good", "--json"]).success().stdout;
    assert_eq!(state(&elsewhere), state(&project));
}

#[test]
fn an_overflow_drops_all_else_when_the_request_itself_fills_most_of_the_window() {
    let project = Project::new();
    project.model.respond_with(|request| match request.body.len() {
        90_000.. => Reply::error(400, "This model's maximum context length is 22500 tokens"),
        _ if request.last_text() == "Two." => Reply::text("long ".repeat(1600)),
        _ => Reply::text("Fine."),
    });
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    for prompt in ["One.", "Two.", "Three.", &"word ".repeat(16_000)] {
        assert_eq!(rpc.turn(&session, prompt)["outcome"], "succeeded");
    }
}
