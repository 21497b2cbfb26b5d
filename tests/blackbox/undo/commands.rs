//! What changed while commands ran may be someone else's work.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::Path;

use super::*;
use crate::harness::{Reply, assert_contains};

#[test]
fn their_changes_are_listed_apart_and_restored_only_when_asked() {
    let project = project_with([("changed", "1"), ("edited", "1"), ("formatted", "1"), ("old/gone", "1")]);
    set_mode(&project, "old/gone", 0o775);
    let mut agent = Agent::new(&project);
    let start = agent.turn([
        shell("echo 2 > changed; rm -r old; mkdir -p new/deep; touch new/deep/made"),
        edit("edited", "1", "2"),
        edit("formatted", "1", "2"),
        shell("echo >> formatted"),
    ]);
    let by_commands = ["changed", "formatted", "new/deep/made", "old/gone"];

    let cautious = agent.revert_the_rest(start);
    assert_eq!(cautious.restored, ["edited"]);
    assert_eq!(cautious.uncertain, by_commands);
    assert_eq!([project.read("changed"), project.read("formatted")], ["2\n", "2\n"]);

    let undo = agent.revert_commands(start).cleanly(by_commands).undo.unwrap();
    assert_eq!(["changed", "formatted", "old/gone"].map(|path| project.read(path)), ["1"; 3]);
    assert_eq!((mode(&project, "old/gone"), project.exists("new")), (0o775, false));

    agent.revert(undo).cleanly(by_commands);
    assert!(project.exists("new/deep/made") && !project.exists("old"));
    assert_eq!(agent.revert(start).uncertain, by_commands);
}

#[test]
fn what_the_user_does_during_a_command_is_uncertain_and_between_turns_is_theirs() {
    let project = project_with([("during", "1"), ("between", "1"), ("both", "1")]);
    let mut agent = Agent::new(&project);
    let (start, latch) = (agent.sequence(), project.latch());
    project.model.script([Reply::shell(format!("echo 2 > both; {}", latch.command())), Reply::text("Done.")]);
    agent.rpc.prompt(&agent.session, "Build.");
    latch.wait_until_reached();
    project.write("during", "mine");
    latch.open();
    agent.rpc.answer(&agent.session);
    project.write("between", "mine");
    project.write("both", "mine");
    agent.turn([shell("echo >> both")]);

    let reverted = agent.revert_the_rest(start);
    assert_eq!([reverted.uncertain, reverted.conflicts], [["during"], ["both"]]);
    assert_eq!(["during", "between", "both"].map(|path| project.read(path)), ["mine", "mine", "mine\n"]);
}

#[test]
fn a_command_that_undoes_an_edit_is_seen() {
    let project = project_with([("a", "1")]);
    let mut agent = Agent::new(&project);
    agent.turn([shell("true"), edit("a", "1", "2"), shell("printf 1 > a")]);
    let edited =
        agent.journal().iter().find(|event| event["payload"]["tool_name"] == "edit").unwrap().clone();

    agent.revert_commands(edited["sequence"].as_u64().unwrap());
    assert_eq!(project.read("a"), "2");
}

#[test]
fn links_odd_names_and_swaps_of_file_and_folder_go_back() {
    let project = project_with([("file", "f"), ("folder/a", "a"), ("linked/b", "b"), ("plain", "p")]);
    let latin = Path::new(OsStr::from_bytes(b"caf\xe9"));
    project.write(latin, [0, 159, 255]);
    for link in ["dropped", "filled", "turned"] {
        symlink("plain", project.path(link)).unwrap();
    }
    let mut agent = Agent::new(&project);
    let start = agent.turn([shell(
        "rm -r caf* dropped filled file folder; mv linked moved; ln -s moved linked; ln -sf nowhere turned; \
         ln -sf file plain; echo > filled; mkdir -p file/empty; echo > file/x; echo > folder; mkfifo pipe; \
         echo > $'two\\nlines'",
    )]);

    let reverted = agent.revert_commands(start);
    assert_eq!((reverted.conflicts, reverted.warnings.as_str()), (vec![], ""));
    assert_eq!(
        ["file", "folder/a", "linked/b", "plain"].map(|path| project.read(path)),
        ["f", "a", "b", "p"]
    );
    assert_eq!(fs::read(project.path(latin)).unwrap(), [0, 159, 255]);
    for link in ["dropped", "filled", "turned"] {
        assert_eq!(project.path(link).read_link().unwrap(), Path::new("plain"));
    }
    assert!(!project.exists("moved") && !project.exists("two\nlines") && !project.path("plain").is_symlink());
}

#[test]
fn a_small_ignored_file_goes_back_and_a_large_one_is_never_taken_for_new_when_its_rule_goes() {
    let project = project_with([(".gitignore", ".env\ndata/\n"), (".env", "secret"), ("data/a", "a")]);
    project.set("permissions.allow", vec!["read:.env"]);
    project.write("data/big", noise(1, 2 << 20));
    let mut agent = Agent::new(&project);
    let start = agent.turn([shell("echo more >> data/a")]);
    assert!(stored(&project) < 1 << 20);
    agent.turn([shell("rm .gitignore"), edit(".env", "secret", "other")]);

    agent.revert_commands(start).cleanly([".env", ".gitignore", "data/a"]);
    assert_eq!([project.read(".env"), project.read("data/a")], ["secret", "a"]);
    assert!(project.exists("data/big"));
}

#[test]
fn gits_folder_is_not_touched_for_a_turn_that_left_it_alone() {
    let project = project_with([("a", "1"), ("staged", "1")]);
    project.git(&["init", "-q"]);
    project.git(&["add", "a"]);
    project.git(&["commit", "-q", "-m", "Start"]);
    project.git(&["add", "staged"]);
    let listing = || {
        let found = project.program("find").args([".git", "-printf", "%p %s %C@\n"]).output().unwrap();
        String::from_utf8(found.stdout).unwrap()
    };
    let before = listing();
    assert_contains(&before, ".git/index");
    let mut agent = Agent::new(&project);
    let start = agent.turn([shell("echo 2 > a; rm staged")]);

    agent.revert_commands(start).cleanly(["a", "staged"]);
    assert_eq!(listing(), before);
}

#[test]
fn a_change_of_mode_alone_is_shown_and_goes_back() {
    let project = project_with([("run", ""), ("folder/a", "")]);
    let modes = || ["run", "folder"].map(|path| mode(&project, path));
    set_mode(&project, "run", 0o4744);
    let (mut agent, before) = (Agent::new(&project), modes());
    let start = agent.turn([shell("chmod 755 run; chmod 500 folder")]);

    let diff = agent.call("diff", json!({}))["files"].take();
    assert_contains(&diff.to_string(), "The mode of run changed from 4744 to 755");
    agent.revert_commands(start).cleanly(["folder/", "run"]);
    assert_eq!(modes(), before);
}

#[test]
fn sidekeeps_own_state_inside_the_workspace_is_not_watched() {
    let project = Project::with_folders("workspace/home", "workspace");
    let mut agent = Agent::new(&project);
    let start = agent.turn([shell("touch a")]);
    agent.revert_commands(start).cleanly(["a"]);
}
