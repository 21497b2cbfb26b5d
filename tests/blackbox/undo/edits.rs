//! What `write` and `edit` did is known exactly.

use super::*;
use crate::harness::{assert_contains, kinds};

#[test]
fn files_go_back_byte_for_byte_and_so_do_the_folders_made_for_them() {
    let original = "\u{feff}echo one\r\necho café\r\n";
    let project = project_with([("run é.sh", original)]);
    set_mode(&project, "run é.sh", 0o750);
    fs::create_dir(project.path("empty")).unwrap();
    let mut agent = Agent::new(&project);
    let start = agent.turn([edit("run é.sh", "one", "two"), write("empty/new/deep/a", "a")]);
    agent.turn([edit("run é.sh", "two", "three")]);

    agent.revert(start).cleanly(["empty/new/deep/a", "run é.sh"]);
    assert_eq!((project.read("run é.sh").as_str(), mode(&project, "run é.sh")), (original, 0o750));
    assert!(project.exists("empty") && !project.exists("empty/new"));
}

#[test]
fn a_dry_run_tells_the_same_and_changes_nothing() {
    let project = project_with([("a", "1"), ("b", "1")]);
    let mut agent = Agent::new(&project);
    let start = agent.turn([edit("a", "1", "2"), edit("b", "1", "2"), shell("touch c")]);
    project.write("b", "mine");
    let end = agent.sequence();

    let foretold = agent.revert_with(start, json!({"dryRun": true}));
    assert_eq!([&foretold.restored, &foretold.conflicts, &foretold.uncertain], [&["a"], &["b"], &["c"]]);
    assert_eq!((agent.sequence(), project.read("a").as_str()), (end, "2"));
    assert_eq!(Restoration { undo: None, ..agent.revert_the_rest(start) }, foretold);
}

#[test]
fn a_revert_is_undone_and_reverts_go_forward_again() {
    let project = project_with([("a", "1")]);
    let mut agent = Agent::new(&project);
    let start = agent.turn([edit("a", "1", "2"), write("new/b", "b")]);
    let middle = agent.turn([edit("a", "2", "3")]);
    set_mode(&project, "new/b", 0o700);
    let files = || (project.read("a"), project.exists("new"));

    let undo = agent.revert(start).cleanly(["a", "new/b"]).undo.unwrap();
    assert_eq!(files(), ("1".into(), false));
    agent.revert(middle).cleanly(["a", "new/b"]);
    assert_eq!((files(), mode(&project, "new/b")), (("2".into(), true), 0o700));
    agent.revert(undo).cleanly(["a"]);
    assert_eq!(files(), ("3".into(), true));
    agent.revert(start).cleanly(["a", "new/b"]);
    agent.revert(start).cleanly([]);
    assert_eq!(files(), ("1".into(), false));
}

#[test]
fn a_file_that_the_user_edited_too_stays_and_is_reported() {
    let project = project_with([("after", "1"), ("between", "1"), ("deleted", "1"), ("first", "0")]);
    let mut agent = Agent::new(&project);
    let start = agent.turn(["after", "between", "deleted"].map(|path| edit(path, "1", "2")));
    project.write("between", "2 mine");
    project.write("first", "1 mine");
    let middle = agent.turn([edit("between", "2", "3"), edit("first", "1", "2")]);
    project.write("after", "2 mine");
    fs::remove_file(project.path("deleted")).unwrap();

    let reverted = agent.revert(start);
    assert_eq!(reverted.restored, ["first"]);
    assert_eq!(reverted.conflicts, ["after", "between", "deleted"]);
    assert_contains(&reverted.warnings, "between is left as it is: someone else changed the same lines");
    assert_eq!(["after", "between", "first"].map(|path| project.read(path)), ["2 mine", "3 mine", "1 mine"]);
    assert!(!project.exists("deleted"));

    agent.revert(middle).cleanly(["between"]);
    assert_eq!(project.read("between"), "2 mine");
}

#[test]
fn another_sessions_work_is_someone_elses() {
    let project = project_with([("a", "1"), ("b", "1")]);
    let (mut first, mut second) = (Agent::new(&project), Agent::new(&project));
    let start = first.turn([edit("a", "1", "2")]);
    second.turn([edit("a", "2", "3"), edit("b", "1", "2")]);

    assert_eq!(first.revert(start).conflicts, ["a"]);
    assert_eq!([project.read("a"), project.read("b")], ["3", "2"]);
}

#[test]
fn paths_choose_files_and_folders() {
    let project = Project::new();
    let mut agent = Agent::new(&project);
    let start = agent.turn(["src/a", "src/deep/b", "src2/c", "d", "e"].map(|path| write(path, "x")));

    agent.revert_with(start, json!({"paths": ["./src/", project.path("d")]})).cleanly([
        "d",
        "src/a",
        "src/deep/b",
    ]);
    assert!(project.exists("src2/c") && project.exists("e") && !project.exists("src"));

    let missed = agent.revert_with(start, json!({"paths": ["srk"]}));
    assert_eq!((missed.restored, missed.undo), (vec![], None));
    assert_contains(&missed.warnings, "did not change srk");
    let nothing = json!({"sessionId": agent.session, "toSequence": start, "paths": []});
    agent.rpc.refused("revert", nothing, "INVALID_PARAMS");
}

#[test]
fn a_hard_link_and_a_symbolic_link_stay_what_they_are() {
    let project = project_with([("a", "1"), ("b", "1")]);
    fs::hard_link(project.path("a"), project.path("twin")).unwrap();
    std::os::unix::fs::symlink("b", project.path("link")).unwrap();
    let mut agent = Agent::new(&project);
    let start = agent.turn([edit("a", "1", "22"), edit("link", "1", "22")]);

    agent.revert(start).cleanly(["a", "b"]);
    assert_eq!([project.read("twin"), project.read("link")], ["1", "1"]);
    assert!(project.path("link").is_symlink());
}

#[test]
fn a_revert_across_a_switch_of_branch_warns() {
    let project = project_with([("a", "1")]);
    project.git(&["init", "-q", "-b", "main"]);
    let mut agent = Agent::new(&project);
    let start = agent.turn([edit("a", "1", "2")]);
    project.git(&["switch", "-q", "-c", "release"]);
    agent.turn([edit("a", "2", "3")]);
    let since_the_switch = agent.turn([edit("a", "3", "4")]);

    agent.revert(since_the_switch).cleanly(["a"]);
    let foretold = agent.revert_with(start, json!({"dryRun": true}));
    assert_contains(&foretold.warnings, "worked on main, and the workspace is now on release");
}

#[test]
fn a_fork_can_revert_after_its_original_is_deleted() {
    let project = project_with([("a", "1")]);
    let mut agent = Agent::new(&project);
    let start = agent.turn([edit("a", "1", "2"), write("new/b", "")]);
    let fork = agent.call("fork", json!({}))["sessionId"].take();
    project.run(&["session", "delete", &agent.session, "--yes"]).success();
    agent.session = fork.as_str().unwrap().to_owned();

    agent.revert(start).cleanly(["a", "new/b"]);
    assert_eq!((project.read("a").as_str(), project.exists("new")), ("1", false));
    assert!(kinds(&agent.journal()).ends_with(&["Reverted", "FilesRestored"]));
}

#[test]
fn a_small_edit_beside_a_5_gb_file_stores_only_the_small_file_and_for_the_user_alone() {
    let project = project_with([("a", "1")]);
    fs::File::create(project.path("huge")).unwrap().set_len(5 << 30).unwrap();
    let mut agent = Agent::new(&project);
    let start = agent.turn([shell("true"), edit("a", "1", "2")]);

    assert!(stored(&project) < 1 << 20, "{} bytes", stored(&project));
    for file in project.store().versions().read_dir().unwrap() {
        assert_eq!(file.unwrap().metadata().unwrap().mode() & 0o077, 0);
    }
    agent.revert(start).cleanly(["a"]);
}

#[test]
fn past_the_quota_the_oldest_versions_go_and_their_files_are_conflicts() {
    let project = Project::new();
    // Room for four versions of 33 KB, and each edit brings two.
    project.set("journal.undo_quota", "150 KB");
    let mut agent = Agent::new(&project);
    let start = agent.sequence();
    for (path, seed) in ["a", "b", "c", "d"].into_iter().zip(1..) {
        project.write(path, format!("old text\n{}", noise(seed, 40_000)));
        agent.turn([edit(path, "old text", "new text")]);
    }

    let reverted = agent.revert(start);
    assert_eq!([reverted.conflicts, reverted.restored], [["a", "b"], ["c", "d"]]);
    assert_contains(&reverted.warnings, "journal.undo_quota");
    assert!(project.read("a").starts_with("new") && project.read("d").starts_with("old"));
}
