//! What the person or another session does meanwhile is never the turn's.

use super::*;
use crate::harness::{assert_contains, brief, done_report, reply_done, tool_results, wait_until, with};

/// Waits until the recorder has taken down what the command left in a file. It keeps a copy of that.
fn wait_until_settled(project: &Project, content: &str) {
    let spools = project.store().spool();
    wait_until("the file to be settled", || {
        let mut kept = paths_under(&spools)
            .into_iter()
            .filter(|path| path.parent().is_some_and(|it| it.ends_with("open")));
        kept.any(|path| std::fs::read(spools.join(path)).is_ok_and(|bytes| bytes == content.as_bytes()))
    });
}

#[test]
fn a_file_that_the_person_saves_while_the_tests_run_is_neither_listed_nor_reverted() {
    let project = Project::sandboxed();
    ["a.py", "c.py"].iter().for_each(|path| project.write(path, "1"));
    let (mut agent, latch) = (Agent::new(&project), project.latch());
    let start = agent.begin([&format!("echo 2 > a.py; cat c.py; {}", latch.command())]);
    latch.wait_until_reached();
    project.write("c.py", "mine");
    latch.open();
    agent.finish();

    assert_eq!(agent.diff(), ["modified a.py"]);
    agent.revert(start);
    assert_eq!([project.read("a.py"), project.read("c.py")], ["1", "mine"]);
}

#[test]
fn what_the_person_saved_comes_back_after_a_checkout_wiped_it() {
    let project = Project::sandboxed();
    project.write("b.py", "committed");
    project.git(&["init", "-q"]);
    project.git(&["add", "."]);
    let (mut agent, latch) = (Agent::new(&project), project.latch());
    let start = agent.begin([&latch.command(), "git checkout -- ."]);
    latch.wait_until_reached();
    project.write("b.py", "mine");
    latch.open();
    agent.finish();
    assert_eq!(project.read("b.py"), "committed");

    agent.revert(start);
    assert_eq!(project.read("b.py"), "mine");
}

#[test]
fn a_save_over_a_file_that_the_running_command_is_done_with_is_the_persons() {
    let project = Project::sandboxed();
    ["saved", "rewritten"].iter().for_each(|path| project.write(path, "old\n"));
    let (mut agent, latch) = (Agent::new(&project), project.latch());
    agent.begin([&format!(
        "echo first > saved; echo second > rewritten; {}; echo last > rewritten",
        latch.command()
    )]);
    latch.wait_until_reached();
    ["first\n", "second\n"].iter().for_each(|content| wait_until_settled(&project, content));
    ["saved", "rewritten"].iter().for_each(|path| project.write(path, "mine\n"));
    latch.open();
    agent.finish();

    let text = |entry: Option<sidekeep_protocol::facts::Entry>| {
        String::from_utf8(versions(&project).get(&entry.unwrap().version.unwrap()).unwrap().unwrap()).unwrap()
    };
    let describe =
        |change: PathChange| format!("{}: {}{}", change.path, text(change.before), text(change.after));
    let listed: Vec<_> = agent.listed().into_iter().map(describe).collect();
    assert_eq!(listed, ["rewritten: old\nsecond\n", "rewritten: mine\nlast\n", "saved: old\nfirst\n"]);
}

#[test]
fn a_write_through_a_descriptor_that_was_opened_long_before_is_the_commands() {
    let project = Project::sandboxed();
    project.write("log", "old\n");
    let (mut agent, latch) = (Agent::new(&project), project.latch());
    let start =
        agent.begin([&format!("exec 3>> log; echo marker > other; {}; echo late >&3", latch.command())]);
    latch.wait_until_reached();
    wait_until_settled(&project, "marker\n");
    latch.open();
    agent.finish();

    agent.revert(start);
    assert_eq!(project.read("log"), "old\n");
}

#[test]
fn two_sessions_that_run_commands_at_once_each_have_only_their_own() {
    let project = Project::sandboxed();
    let (mut slow, mut quick, latch) = (Agent::new(&project), Agent::new(&project), project.latch());
    project
        .model
        .script_for("Go.", [Reply::shell(format!("touch slow; {}", latch.command())), Reply::text("Done.")]);
    slow.rpc.prompt(&slow.session, "Go.");
    latch.wait_until_reached();
    quick.run("touch quick");
    latch.open();
    slow.finish();

    assert_eq!([slow.diff(), quick.diff()], [["added slow"], ["added quick"]]);
}

#[test]
fn a_childs_command_is_recorded_with_the_folder_of_its_scope() {
    let project = Project::sandboxed();
    let mut agent = Agent::new(&project);
    let start = agent.sequence();
    project.model.script_for("Make it.", [Reply::shell("echo x > new/file"), reply_done("Made.")]);
    project.model.script([Reply::text("Good.")]);
    let node = agent.rpc.spawn(&agent.session, brief("Make it.", "new/**"));
    agent.rpc.closed_node(&node);
    agent.rpc.wait(&agent.session);

    assert_eq!(agent.diff(), ["added new/file"]);
    agent.revert(start);
    assert!(!project.exists("new"));
}

fn a_commands_change_voids_a_passed_check_unless_it_is_ignored_or_the_checks_own(project: Project) {
    project.write(".gitignore", "*.log\n");
    project.write("src/a", "1");
    let check = "date +%N > src/stamp";
    let report = || Reply::call("subsession_report", done_report("Checked."));
    let commands = [Reply::shell(check), Reply::shell("echo 2 > src/a"), report()];
    project.model.script_for("Check.", commands);
    project.model.script_for("Check.", [Reply::shell(check), Reply::shell("echo x > src/run.log"), report()]);
    project.model.script([Reply::text("Good.")]);
    let mut agent = Agent::new(&project);
    let node = agent.rpc.spawn(&agent.session, with(brief("Check.", "src/**"), json!({"verify": [check]})));

    assert_eq!(agent.rpc.closed_node(&node)["status"], "done");
    let results = tool_results(&agent.rpc.journal(&node));
    assert_contains(results[2].failure(), check);
    assert_eq!(results.len(), 6);
}

with_each_back_end!(a_commands_change_voids_a_passed_check_unless_it_is_ignored_or_the_checks_own);
