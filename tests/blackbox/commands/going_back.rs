//! `diff`, `revert`, `checkpoint` and `fork`.

use insta::assert_snapshot;
use serde_json::json;

use super::{BEFORE, advised, shell, typed, worked_project};
use crate::harness::{Gate, Project, Reply, assert_contains};
use crate::terminal::session_ids;

#[test]
fn diff_shows_a_session_a_turn_or_a_folder_and_lists_what_commands_changed_apart() {
    assert_snapshot!(typed(
        &worked_project(),
        &[
            "sidekeep diff",
            "sidekeep diff --stat",
            "sidekeep diff --last --stat",
            "sidekeep diff --turn 9 --stat",
            "cd src && sidekeep diff --stat --workspace .. . ../NOTES.md",
            "sidekeep diff --stat \"$PWD/src/greet.py\"",
            "sidekeep diff untouched",
            "sidekeep diff --turn 1",
        ]
    ));
}

#[test]
fn a_diff_applies_as_a_patch_also_with_crlf() {
    let project = Project::new();
    project.write("año uno.txt", "one\r\ntwo\r\n");
    let edit = json!({"path": "año uno.txt", "old": "two", "new": "2"});
    project.run_tools([
        ("read", json!({"path": "año uno.txt"})),
        ("edit", edit),
        ("shell", json!({"command": "echo x > log"})),
    ]);
    shell(&project, "sidekeep diff | git apply --reverse").success();
    assert_eq!((&*project.read("año uno.txt"), project.exists("log")), ("one\r\ntwo\r\n", false));
}

#[test]
fn a_diff_of_many_pages_is_one_json_document_with_the_agents_own_changes_first() {
    let project = Project::new();
    let command = "for n in $(seq 1200); do echo $n > a$n; done";
    project.run_tools([
        ("shell", json!({"command": command})),
        ("write", json!({"path": "z", "content": "z\n"})),
    ]);
    let diff = project.run(&["diff", "--json"]).success().json();
    let files = diff["files"].as_array().unwrap();
    assert_eq!((files.len(), &files[0]["path"]), (1201, &json!("z")));
    assert!(files[1..].iter().all(|file| file["uncertain"] == true));
    assert_eq!(
        project.run(&["diff", "--json", "nothing"]).success().json(),
        json!({"files": [], "warnings": []})
    );

    let shown = project.run_with_input(&["attach"], "/diff\n").success().stdout;
    assert!(shown.lines().count() < 700 && shown.contains("For all of it: sidekeep diff --last"), "{shown}");
}

#[test]
fn revert_offers_points_and_says_what_it_would_do_and_did() {
    let project = worked_project();
    project.write("NOTES.md", "Mine now.\n");
    assert_snapshot!(typed(
        &project,
        &[
            "sidekeep revert",
            "sidekeep revert --to 2 --dry-run",
            "sidekeep revert --last",
            "sidekeep revert --to 2 src",
            "sidekeep revert --to 2 src",
            "sidekeep revert --last",
            "sidekeep events query --type Reverted,FilesRestored",
            "sidekeep revert --to 999",
            "sidekeep revert --to yesterday",
        ]
    ));
    assert_eq!((&*project.read("src/greet.py"), &*project.read("NOTES.md")), (BEFORE, "Mine now.\n"));
}

#[test]
fn the_commands_that_a_revert_advises_work_as_printed() {
    let project = worked_project();
    let files =
        || (project.read("src/greet.py") == BEFORE, project.exists("NOTES.md"), project.exists("out.log"));
    let asked = project.run(&["revert", "--to", "2"]).exits_with(3).stdout;
    let first = shell(&project, advised(&asked, "To leave them: ")).exits_with(1).stdout;
    assert_eq!(files(), (true, false, true));
    let second = shell(&project, advised(&first, "To revert them too: ")).success().stdout;
    assert_eq!(files(), (true, false, false));
    shell(&project, advised(&second, "To undo this: ")).success();
    assert_eq!(files(), (true, false, true));
    let listed = project.run(&["revert"]).exits_with(2).stderr;
    let earlier = listed.lines().find(|row| row.contains("Before the undoing")).unwrap();
    shell(&project, &format!("sidekeep revert {}", &earlier[earlier.find("--to").unwrap()..])).success();
    assert_eq!(files(), (false, true, true));

    project.model.script([Reply::text("Still here.")]);
    project.run(&["run", "--continue", "Go on"]).success();
    assert_eq!(project.model.request(7).texts("user")[..2], ["Fix the greeting", "Write a note"]);
    let dry = project.run(&["revert", "--to", "2", "--dry-run", "--json"]).success().json();
    assert_eq!(
        dry,
        json!({
            "restored": ["NOTES.md", "src/greet.py"], "deleted": ["NOTES.md"], "conflicts": [], "uncertain": ["out.log"],
            "needsAnswer": true, "incomplete": true,
        })
    );
}

#[test]
fn the_last_turn_is_a_queued_prompt_and_not_a_steer_and_each_revert_goes_one_further() {
    let (project, gate) = (Project::new(), Gate::new());
    let write = |path| Reply::call("write", json!({"path": path, "content": "x"}));
    let first = Reply::gate(&gate).and_call("write", json!({"path": "one", "content": "x"}));
    project.model.script([first, Reply::text("One."), write("two"), Reply::text("Two.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("First");
    gate.wait_until_reached();
    rpc.call("prompt", json!({"sessionId": session, "text": "Second", "delivery": "queue"}));
    rpc.prompt(&session, "A steer");
    assert_contains(&project.run(&["revert", "--last"]).exits_with(1).stderr, "at work");
    gate.open();
    assert_eq!(rpc.answer(&session), "Two.");

    let undo = || project.run(&["revert", "--last", "--json"]);
    assert_eq!(undo().success().json()["restored"], json!(["two"]));
    project.model.script([Reply::text("Three.")]);
    rpc.turn(&session, "Third");
    let said = project.model.request(5).body_text().to_owned();
    assert!(said.contains("A steer") && said.contains("One.") && !said.contains("Second"), "{said}");
    assert_eq!(undo().success().json()["restored"], json!([]));
    assert_eq!(undo().success().json()["restored"], json!(["one"]));
    assert_contains(&undo().exits_with(1).stderr, "taken back");
}

#[test]
fn a_checkpoints_label_names_a_point_to_fork_from_or_revert_to() {
    let project = Project::new();
    project.model.script([
        Reply::text("Planned."),
        Reply::call("write", json!({"path": "a", "content": "x"})),
        Reply::text("Built."),
    ]);
    project.run(&["run", "Plan"]).success();
    let original = session_ids(&project).remove(0);
    let marks = [
        "sidekeep checkpoint list",
        "sidekeep checkpoint create 'the plan'",
        "sidekeep run -c Build",
        "sidekeep checkpoint create",
        "sidekeep checkpoint list",
        "sidekeep fork --at 'the plan' --title 'Plan B'",
        "sidekeep session list",
    ];
    assert_snapshot!(typed(&project, &marks));

    project.model.script([Reply::text("Otherwise.")]);
    project.run(&["run", "--continue", "Build it otherwise"]).success();
    assert_eq!(project.model.request(4).texts("assistant"), ["Planned."]);
    let reverted =
        project.run(&["revert", "--to", "the plan", "--session", &original, "--json"]).success().json();
    assert_eq!((&reverted["restored"], project.exists("a")), (&json!(["a"]), false));

    let created = project.run(&["checkpoint", "create", "--label", "end", "--json"]).success().json();
    let listed = project.run(&["checkpoint", "list", "--json"]).success().json();
    let last = listed["checkpoints"].as_array().unwrap().last().unwrap();
    assert_eq!((&last["snapshotId"], &last["label"]), (&created["snapshotId"], &json!("end")));
    assert_eq!(project.run(&["fork"]).success().stdout.trim_end(), session_ids(&project)[0]);
}
