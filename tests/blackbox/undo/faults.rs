//! Crashes, a damaged store, and paths that a revert must keep away from.

use super::*;
use crate::harness::{Reply, assert_contains, kinds, only, wait_until};

#[test]
fn a_revert_that_a_kill_cuts_off_is_finished_and_can_be_undone() {
    let project = Project::new();
    let paths: Vec<_> = (1000..1600).map(|number| number.to_string()).collect();
    paths.iter().for_each(|path| project.write(path, path));
    let mut agent = Agent::new(&project);
    let start = agent.turn([shell("for file in *; do echo new > $file; done")]);
    let end = agent.sequence();

    let revert = json!({"sessionId": agent.session, "toSequence": start, "includeCommands": true});
    // However late the kill comes, the revert is not over.
    project.fail_commits_of("FilesRestored");
    agent.rpc.begin("revert", revert);
    wait_until("the first file", || project.read("1000") == "1000");
    agent.rpc.front.signal(crate::harness::Signal::KILL);
    project.kill_service();
    project.mend_commits();
    assert!(paths.iter().all(|path| [path, "new\n"].contains(&project.read(path).as_str())));
    project.write("1599", "mine");

    project.run(&["server", "start"]).success();
    let events = project.wait_for_event(&agent.session, "FilesRestored");
    let failure = json!({"path": "1599", "reason": "something else changed it during the revert"});
    assert_eq!(only(&events, "FilesRestored")["payload"]["failed"], json!([failure]));
    assert!(paths[..599].iter().all(|path| project.read(path) == *path));
    assert_eq!(project.workspace.read_dir().unwrap().count(), 600);

    agent.rpc = project.rpc();
    let undone = agent.revert(end);
    assert_eq!((undone.restored, undone.conflicts), (paths[..599].to_vec(), vec![]));
    assert_eq!([project.read("1000"), project.read("1599")], ["new\n", "mine"]);
}

#[test]
fn a_baseline_and_an_edits_earlier_version_outlast_a_kill() {
    let project = project_with([("edited", "1"), ("changed", "1")]);
    let mut agent = Agent::new(&project);
    let (start, latch) = (agent.sequence(), project.latch());
    let command = Reply::shell(format!("echo 2 > changed; {}", latch.command()));
    project.model.script([Reply::call("edit", edit("edited", "1", "2").1), command, Reply::text("Done.")]);
    agent.rpc.prompt(&agent.session, "Change them.");
    latch.wait_until_reached();
    project.kill_service();
    latch.open();
    agent.rpc.answer(&agent.session);

    agent.revert_commands(start).cleanly(["changed", "edited"]);
    assert_eq!([project.read("changed"), project.read("edited")], ["1", "1"]);
}

#[test]
fn what_an_interrupted_command_did_can_be_reverted() {
    let project = project_with([("a", "1")]);
    let mut agent = Agent::new(&project);
    let (start, latch) = (agent.sequence(), project.latch());
    project.model.script([Reply::shell(format!("rm a; {}", latch.command()))]);
    agent.rpc.prompt(&agent.session, "Clean up.");
    latch.wait_until_reached();
    assert_contains(&agent.call("diff", json!({})).to_string(), "one of them has not ended");
    agent.call("interrupt", json!({}));
    agent.rpc.wait(&agent.session);

    agent.revert_commands(start).cleanly(["a"]);
}

#[test]
fn with_a_damaged_store_no_edit_is_made_until_it_is_deleted() {
    let project = project_with([("a", "1")]);
    let mut agent = Agent::new(&project);
    let start = agent.turn([edit("a", "1", "2")]);
    project.stop_service();
    fs::write(project.store().versions().join("versions.db"), noise(1, 10_000)).unwrap();
    fs::remove_file(project.store().versions().join("versions.db-wal")).ok();
    agent.rpc = project.rpc();

    let [refused] = project.run_tools_in(&mut agent.rpc, &agent.session, [edit("a", "2", "3")]);
    assert_contains(refused.failure(), "versions.db");
    assert_eq!(agent.revert_with(start, json!({"dryRun": true})).conflicts, ["a"]);
    assert_eq!(project.read("a"), "2");

    fs::remove_dir_all(project.store().versions()).unwrap();
    let mended = agent.turn([edit("a", "2", "3")]);
    agent.revert(mended).cleanly(["a"]);
}

#[test]
fn nothing_is_written_outside_the_workspace() {
    let project = project_with([("src/a", "1")]);
    let outside = project.scratch().join("outside");
    project.write(&outside, "1");
    let mut agent = Agent::new(&project);
    let start = agent.sequence();
    let edits = ["src/a", "../outside"].map(|path| edit(path, "1", "2"));
    project.model.script(edits.map(|(name, arguments)| Reply::call(name, arguments)));
    project.model.script([Reply::call("write", write("src/new", "2").1), Reply::text("Done.")]);
    agent.call("prompt", json!({"text": "Edit.", "onApproval": "allow"}));
    agent.rpc.answer(&agent.session);
    fs::rename(project.path("src"), project.scratch().join("moved")).unwrap();
    std::os::unix::fs::symlink("../moved", project.path("src")).unwrap();

    let reverted = agent.revert(start);
    let all = [outside.to_str().unwrap(), "src/a", "src/new"];
    assert_eq!(reverted.conflicts, all);
    assert_eq!(reverted.restored, NONE);
    assert_contains(&reverted.warnings, "the symbolic link src is in the way");
    assert_eq!(all.map(|path| project.read(path)), ["2"; 3]);
    assert!(!kinds(&agent.journal()).contains(&"FilesRestored"));
}

#[test]
fn a_workspace_that_was_moved_under_a_turn_is_not_made_again() {
    let project = Project::new();
    let mut agent = Agent::new(&project);
    let calls = [shell("mv ../workspace ../moved"), write("a", "")];
    let [_, written] = project.run_tools_in(&mut agent.rpc, &agent.session, calls);

    assert_contains(written.failure(), "moved or deleted");
    assert!(!project.workspace.exists());
    assert_eq!(agent.call("diff", json!({}))["files"], json!([]));
}
