//! What cannot be kept is not changed unasked, and what goes to make room.

use sidekeep_domain::digest;

use super::*;
use crate::harness::{assert_contains, brief, wait_until};

/// A project whose quota is smaller than its file `big`.
fn cramped() -> Project {
    let project = Project::sandboxed();
    project.set("journal.undo_quota", "1 MiB");
    by_hand(&project, "mkdir data; head -c 2000000 /dev/urandom > data/big; echo 1 > small");
    project
}

fn size_of_big(project: &Project) -> u64 {
    project.path("data/big").metadata().unwrap().len()
}

#[test]
fn a_change_with_no_room_waits_unmade_and_a_denial_keeps_the_file() {
    let project = cramped();
    let mut agent = Agent::new(&project);
    agent.begin(["echo x > data/big; echo 2 > small"]);
    let question = agent.rpc.question(&agent.session);
    assert_eq!(question["access"], json!({"kind": "unkept", "path": "data/big", "size": 2_000_000}));
    assert_eq!((size_of_big(&project), project.read("small").as_str()), (2_000_000, "1\n"));
    agent.rpc.decide(&agent.session, "deny");
    agent.finish();

    assert_eq!((size_of_big(&project), agent.listed_paths()), (2_000_000, vec!["small".to_owned()]));
    assert_contains(&agent.last_result()["output"].to_string(), "A change to data/big was refused");
}

#[test]
fn the_question_outlasts_a_kill_and_the_commands_time_out_and_a_yes_is_on_record() {
    let project = cramped();
    let mut agent = Agent::new(&project);
    let call = Reply::call("shell", json!({"command": "echo x > data/big", "timeout_seconds": 2}));
    project.model.script([call, Reply::text("Done.")]);
    agent.rpc.prompt(&agent.session, "Go.");
    agent.rpc.question(&agent.session);
    project.kill_service();
    std::thread::sleep(std::time::Duration::from_millis(2200));
    agent.rpc.decide(&agent.session, "once");
    agent.finish();

    assert_eq!((agent.last_result()["status"].as_str(), size_of_big(&project)), (Some("ok"), 2));
    assert_contains(&agent.last_changes().incomplete.unwrap(), "(data/big)");
}

#[test]
fn an_interrupt_ends_a_paused_command_with_the_file_whole() {
    let project = cramped();
    let mut agent = Agent::new(&project);
    agent.begin(["rm small; echo x > data/big"]);
    agent.rpc.question(&agent.session);
    agent.call("interrupt", json!({}));
    wait_until("the turn to end", || agent.rpc.wait(&agent.session)["outcome"] == "interrupted");

    assert_eq!((size_of_big(&project), agent.listed_paths()), (2_000_000, vec!["small".to_owned()]));
}

#[test]
fn a_child_ends_blocked() {
    let project = cramped();
    let mut agent = Agent::new(&project);
    project.model.script_for("Write.", [Reply::shell("echo x > data/big")]);
    project.model.script([Reply::text("I see.")]);
    let node = agent.rpc.spawn(&agent.session, brief("Write.", "data/**"));

    assert_eq!(
        (agent.rpc.closed_node(&node)["status"].as_str(), size_of_big(&project)),
        (Some("blocked"), 2_000_000)
    );
}

#[test]
fn a_deletion_costs_no_quota_in_its_own_turn_and_makes_room_in_the_next_with_a_notice() {
    let project = cramped();
    let big = digest(&std::fs::read(project.path("data/big")).unwrap());
    let mut agent = Agent::new(&project);
    agent.begin(["rm -r data", "echo 2 > small"]);
    agent.finish();
    assert!(versions(&project).get(&big).unwrap().is_some());

    agent.run("echo 3 > small");
    assert_eq!(
        (versions(&project).has(&big).unwrap(), agent.last_changes().evicted_bytes),
        (false, Some(2_000_000))
    );
    assert_contains(&agent.call("transcript", json!({})).to_string(), "journal.undo_quota");
}

#[test]
fn source_outlasts_the_bulk_of_three_later_turns() {
    let project = Project::sandboxed();
    project.set("journal.undo_quota", "1 MiB");
    project.write("train.py", "learning_rate = 0.1\n");
    let checkpoint = "head -c 375000 /dev/urandom > model.ckpt";
    by_hand(&project, checkpoint);
    let mut agent = Agent::new(&project);
    let start = agent.run("sed -i s/0.1/0.2/ train.py");
    let bulk = [(); 3].map(|()| {
        agent.run(checkpoint);
        agent.listed().remove(0).before.unwrap().version.unwrap()
    });

    assert_eq!(bulk.map(|version| versions(&project).has(&version).unwrap()), [false, true, true]);
    agent.call("revert", json!({"toSequence": start, "paths": ["train.py"]}));
    assert_eq!(project.read("train.py"), "learning_rate = 0.1\n");
}

#[test]
fn what_was_replaced_is_set_aside_if_the_store_is_damaged() {
    let project = Project::sandboxed();
    project.write("a", "precious");
    let mut agent = Agent::new(&project);
    project.write(
        project.store().versions().join("versions.db"),
        "not a database, and long enough to show it".repeat(9),
    );
    agent.run("rm a");

    let why = agent.last_changes().incomplete.unwrap();
    let (_, place) = why.split_once("replaced are in ").unwrap();
    assert_eq!(project.read(Path::new(place.split_once(',').unwrap().0).join("1")), "precious");
}
