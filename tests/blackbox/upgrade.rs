//! Replaces the first release with this build while its turns are open. `scripts/check-upgrade` builds that release,
//! and runs these tests.

mod open_turns;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use self::open_turns::OpenTurns;
use crate::harness::{Project, wait_until};

/// Makes two tests of each function, which takes its project.
macro_rules! upgrades {
    ($($test:ident),* $(,)?) => {
        mod sandboxed {
            $(#[test] #[ignore = "run scripts/check-upgrade"]
            fn $test() { super::$test(crate::harness::Project::sandboxed()) })*
        }
        mod unsandboxed {
            $(#[test] #[ignore = "run scripts/check-upgrade"]
            fn $test() { super::$test(crate::harness::Project::new()) })*
        }
    };
}

upgrades!(
    the_old_service_finishes_its_turns_while_the_new_program_only_reads,
    a_new_front_takes_the_open_turns_over_from_the_old_service,
    a_new_service_adopts_what_a_killed_one_left_running,
    a_new_service_finds_what_ended_while_none_ran,
);

/// Puts a program in the place of the installed one, as an installer does.
fn install(project: &Project, program: &Path) {
    let [staged, installed] = ["sidekeep.new", "sidekeep"].map(|name| project.scratch().join(name));
    fs::hard_link(program, &staged).or_else(|_| fs::copy(program, &staged).map(drop)).unwrap();
    fs::rename(staged, &installed).unwrap();
    project.launch_with([installed]);
}

/// Gives the turns, and the old service's process id.
fn upgraded(project: &Project) -> (OpenTurns<'_>, u32) {
    let first = std::env::var_os("SIDEKEEP_FIRST_RELEASE").expect("scripts/check-upgrade names the program");
    install(project, &PathBuf::from(first));
    let turns = OpenTurns::begin(project);
    assert_eq!(project.count("PRAGMA user_version"), 1, "that program is not the first release");
    install(project, Path::new(env!("CARGO_BIN_EXE_sidekeep")));
    (turns, project.wait_for_service())
}

fn the_old_service_finishes_its_turns_while_the_new_program_only_reads(project: Project) {
    let (mut turns, service) = upgraded(&project);
    let mut new = project.rpc();
    for (session, prompt) in turns.sessions() {
        let page = new.call("transcript", json!({"sessionId": session}));
        assert!(page.to_string().contains(prompt), "{page}");
    }
    let inbox = new.call("inbox", json!({}));
    let kinds = inbox["entries"].as_array().unwrap().iter().map(|entry| &entry["kind"]);
    assert_eq!(kinds.filter(|kind| *kind == "running").count(), 3, "{inbox}");
    assert_eq!(inbox["entries"][0]["kind"], "question", "{inbox}");
    project.run(&["session", "list"]).success();
    project.run(&["session", "export", "--session", &turns.question]).success();

    let mut old = turns.old_front.take().unwrap();
    turns.finish(&mut old);
    assert_eq!(project.service_pid(), Some(service));
    turns.check_what_was_stored(&mut new);
}

fn a_new_front_takes_the_open_turns_over_from_the_old_service(project: Project) {
    let (mut turns, service) = upgraded(&project);
    let chat = project.spawn(&["attach", "--session", &turns.question]);
    chat.wait_for_stdout("echo asked");
    assert_ne!(project.wait_for_service(), service);
    drop(chat);

    // An editor that has not been restarted still has the old front.
    let mut old = turns.old_front.take().unwrap();
    old.notification("stopping", |_: &Value| true);
    turns.finish(&mut old);
    turns.check_what_was_stored(&mut project.rpc());
}

fn a_new_service_adopts_what_a_killed_one_left_running(project: Project) {
    let (mut turns, _) = upgraded(&project);
    turns.old_front = None;
    project.kill_service();
    project.run(&["server", "start"]).success();
    let mut new = project.rpc();
    turns.finish(&mut new);
    turns.check_what_was_stored(&mut new);
}

fn a_new_service_finds_what_ended_while_none_ran(project: Project) {
    let (mut turns, _) = upgraded(&project);
    turns.old_front = None;
    project.kill_service();
    turns.command_latch.open();
    wait_until("the command to end", || project.exists("late.txt"));
    let mut new = project.rpc();
    turns.finish(&mut new);
    turns.check_what_was_stored(&mut new);
}
