//! What a revert leaves undone, and how it says so.

use super::*;
use crate::harness::{Reply, assert_contains, kinds, wait_until};
use crate::terminal::Terminal;

#[test]
fn uncertain_files_are_asked_about_before_anything_changes() {
    let project = project_with([("edited", "1"), ("formatted", "1")]);
    let mut agent = Agent::new(&project);
    agent.turn([write("earlier", "")]);
    agent.turn([
        edit("edited", "1", "2"),
        edit("formatted", "1", "2"),
        shell("echo >> formatted; touch made"),
    ]);

    let asked = project.run(&["revert", "--last"]).exits_with(3).stdout;
    for part in ["Nothing was reverted", "uncertain  formatted", "--include-commands", "--exclude-commands"] {
        assert_contains(&asked, part);
    }
    let answer = project.run(&["revert", "--last", "--json"]).exits_with(3).json();
    assert_eq!((&answer["needsAnswer"], &answer["restored"]), (&json!(true), &json!([])));
    assert!(project.read("edited") == "2" && !kinds(&agent.journal()).contains(&"Reverted"));

    let done = project.run(&["revert", "--last", "--include-commands"]).success().stdout;
    assert_contains(&done, "  restored   formatted\n  deleted    made\n");
    assert!(project.read("formatted") == "1" && project.exists("earlier"));
}

#[test]
fn on_a_terminal_the_question_is_put_there() {
    let project = Project::new();
    Agent::new(&project).turn([write("written", ""), shell("touch made")]);
    for (answer, end, exists) in [("", "exit3", true), ("y", "exit0", false)] {
        let terminal = Terminal::run(&project, "sidekeep revert --last; echo exit$?");
        terminal.wait_for("[y/N]");
        assert_contains(&terminal.text(), "uncertain  made");
        terminal.enter(answer);
        terminal.wait_for(end);
        assert_eq!(["written", "made"].map(|path| project.exists(path)), [exists; 2]);
    }
}

#[test]
fn a_revert_that_left_something_is_finished_before_the_next_turn_goes() {
    let project = project_with([("edited", "1"), ("mine", "1")]);
    let mut agent = Agent::new(&project);
    agent.turn([write("earlier", "")]);
    agent.turn([edit("edited", "1", "2"), edit("mine", "1", "2"), shell("touch made")]);
    project.write("mine", "mine");
    let again = || project.run(&["revert", "--last", "--include-commands"]);

    let first = project.run(&["revert", "--last", "--exclude-commands"]).exits_with(1).stdout;
    assert_contains(&first, "but not everything went back");
    assert!(project.read("edited") == "1" && project.exists("made"));
    assert_contains(&again().exits_with(1).stdout, "conflict   mine");
    assert!(!project.exists("made") && project.exists("earlier"));
    project.write("mine", "1");
    again().success();
    assert!(project.exists("earlier"));
    again().success();
    assert!(!project.exists("earlier"));
}

#[test]
fn the_slash_command_asks_and_finishes_in_the_same_way() {
    let project = Project::new();
    let mut agent = Agent::new(&project);
    agent.turn([write("earlier", "")]);
    agent.turn([write("written", ""), shell("touch made")]);
    let mut run = |text: &str| {
        let result = agent.call("runCommand", json!({"text": text}));
        (["earlier", "written", "made"].map(|path| project.exists(path)), result.to_string())
    };

    let (files, result) = run("/undo");
    assert_eq!(files, [true, true, true]);
    assert_contains(&result, "--include-commands");
    assert_eq!(run("/undo --exclude-commands").0, [true, false, true]);
    assert_eq!(run("/undo --include-commands").0, [true, false, false]);
}

#[test]
fn a_change_that_was_not_kept_fails_the_revert() {
    let project = Project::new();
    fs::File::create(project.path("huge")).unwrap().set_len(17 << 20).unwrap();
    Agent::new(&project).turn([shell("echo >> huge")]);

    let output = project.run(&["revert", "--last", "--include-commands"]).exits_with(1).stdout;
    assert_contains(&output, "huge is left as it is: its earlier content was not kept");
}

#[test]
fn a_moved_file_stays_where_it_is_unless_it_gets_back_to_where_it_was() {
    let project =
        recorded_project([(".gitignore", "data*\n"), ("data/a", &noise(1, 400_000)), ("data/b", "b")]);
    let (mut agent, inode) = (Agent::new(&project), project.path("data/a").metadata().unwrap().ino());
    let start = agent.turn([shell("mv data datasets")]);

    let partial = agent.revert_with(start, json!({"paths": ["datasets"]}));
    assert_eq!(partial.conflicts, ["datasets/a", "datasets/b"]);
    assert_contains(&partial.warnings, "it is the only copy of data/a");
    project.write("data/a", "\0a new one");
    assert_eq!(agent.revert(start).conflicts, ["data/a", "datasets/a"]);
    assert_eq!([project.read("datasets/a"), project.read("data/b")], [noise(1, 400_000), "b".to_owned()]);

    fs::remove_file(project.path("data/a")).unwrap();
    agent.revert(start).cleanly(["data/a", "datasets/a"]);
    assert_eq!(
        (project.path("data/a").metadata().unwrap().ino(), project.exists("datasets")),
        (inode, false)
    );
}

#[test]
fn a_file_that_a_background_command_holds_open_goes_back_only_once_that_has_ended() {
    let project = recorded_project([("log", "old\n"), ("closed", "old\n")]);
    let mut agent = Agent::new(&project);
    let (start, latch) = (agent.sequence(), project.latch());
    let command = format!("exec 3>> log; echo new >&3; echo new > closed; {}", latch.command());
    let serve = Reply::call("shell", json!({"command": command, "background": true}));
    project.model.script([serve, Reply::text("It runs.")]);
    agent.rpc.turn(&agent.session, "Serve.");
    latch.wait_until_reached();

    let reverted = agent.revert(start);
    assert_eq!([reverted.restored, reverted.conflicts], [["closed"], ["log"]]);
    assert_contains(&reverted.warnings, "a background command has it open");
    assert_eq!(project.read("log"), "old\nnew\n");
    latch.open();
    wait_until("the command to end", || agent.rpc.state(&agent.session)["background"] == json!([]));
    agent.revert(start).cleanly(["log"]);
    assert_eq!(project.read("log"), "old\n");
}

#[test]
fn a_folder_goes_only_with_the_turn_that_made_it_and_stays_for_the_persons_file() {
    let project = Project::sandboxed();
    let mut agent = Agent::new(&project);
    let start = agent.turn([shell("mkdir bare used; mkfifo pipe")]);
    let middle = agent.turn([write("bare/a", ""), shell("touch bare/b")]);
    project.write("used/mine", "");

    agent.revert(middle).cleanly(["bare/a", "bare/b"]);
    assert!(project.exists("bare"));
    let reverted = agent.revert(start);
    assert_eq!(
        (reverted.restored, reverted.conflicts),
        (vec!["bare/".to_owned(), "pipe".to_owned()], vec![])
    );
    assert_contains(&reverted.warnings, "The folder used stays, since used/mine is not among");
    assert!(!project.exists("bare") && project.exists("used/mine"));
    agent.revert(reverted.undo.unwrap()).cleanly(["bare/", "pipe"]);
    assert!(std::os::unix::fs::FileTypeExt::is_fifo(&project.path("pipe").metadata().unwrap().file_type()));
}

#[test]
fn a_file_that_a_command_linked_to_another_goes_back_without_touching_that_one() {
    let project = recorded_project([("a", "a"), ("other", "other"), ("edited", "1")]);
    let mut agent = Agent::new(&project);
    let start = agent.turn([edit("edited", "1", "2"), shell("ln -f other a; ln edited twin")]);

    agent.revert(start).cleanly(["a", "edited", "twin"]);
    assert_eq!(["a", "other", "edited"].map(|path| project.read(path)), ["a", "other", "1"]);
}
