//! What a command changes after its call has ended.

use super::*;
use crate::harness::{Signal, assert_contains, wait_until};

impl Agent<'_> {
    /// Gives the command's id.
    fn start_in_background(&mut self, command: &str) -> String {
        self.call_tool("shell", json!({"command": command, "background": true})).ok();
        self.rpc.state(&self.session)["background"][0]["id"].as_str().unwrap().to_owned()
    }

    fn wait_for_background_to_end(&mut self) {
        wait_until("the command to end", || self.rpc.state(&self.session)["background"] == json!([]));
    }
}

#[test]
fn a_change_between_turns_belongs_before_the_next_turn() {
    let project = Project::sandboxed();
    project.write("a", "1");
    let (mut agent, first, second) = (Agent::new(&project), project.latch(), project.latch());
    let start = agent.sequence();
    agent.start_in_background(&format!("{}; rm a; {}", first.command(), second.command()));
    first.open();
    second.wait_until_reached();
    let between = agent.run("touch b");

    assert_eq!(agent.diff(), ["deleted a", "added b"]);
    agent.revert(between);
    assert!(!project.exists("a") && !project.exists("b"));
    agent.revert(start);
    assert_eq!(project.read("a"), "1");
}

#[test]
fn a_revert_takes_in_what_the_command_has_changed_until_then() {
    let project = Project::sandboxed();
    project.write("a", "1");
    let (mut agent, first, second) = (Agent::new(&project), project.latch(), project.latch());
    let start = agent.sequence();
    agent.start_in_background(&format!("{}; echo 2 > a; {}", first.command(), second.command()));
    first.open();
    second.wait_until_reached();

    agent.revert(start);
    assert_eq!(project.read("a"), "1");
}

#[test]
fn a_file_that_it_holds_open_is_kept_afresh_at_each_turns_start() {
    let project = Project::sandboxed();
    project.write("log", "0\n");
    let (mut agent, latches) = (Agent::new(&project), [(); 2].map(|()| project.latch()));
    let [first, second] = [0, 1].map(|place| latches[place].command());
    agent.start_in_background(&format!("exec 3>> log; {first}; echo 1 >&3; {second}; echo 2 >&3"));
    latches[0].open();
    latches[1].wait_until_reached();
    assert!(sidekeep_runner::held_open(&project.store().scratch()).contains(&project.path("log")));

    let pause = project.latch();
    let second_turn = agent.begin([&pause.command()]);
    pause.wait_until_reached();
    latches[1].open();
    agent.wait_for_background_to_end();
    pause.open();
    agent.finish();
    assert_eq!(project.read("log"), "0\n1\n2\n");
    agent.revert(second_turn);
    assert_eq!(project.read("log"), "0\n1\n");
}

#[test]
fn its_changes_outlast_a_kill_of_the_service_and_show_once() {
    let project = Project::sandboxed();
    project.write("a", "1");
    let (mut agent, latch) = (Agent::new(&project), project.latch());
    let start = agent.sequence();
    agent.start_in_background(&format!("{}; rm a", latch.command()));
    let runner = crate::harness::runner_of(latch.wait_until_reached());
    agent.rpc.front.signal(Signal::KILL);
    project.kill_service();
    latch.open();
    crate::harness::wait_until_gone(runner);
    project.run(&["server", "start"]).success();
    agent.rpc = project.rpc();
    agent.wait_for_background_to_end();

    let items = agent.call("transcript", json!({})).to_string();
    assert_eq!(items.matches(r#"{"path":"a","status":"deleted"}"#).count(), 1, "{items}");
    agent.revert(start);
    assert_eq!(project.read("a"), "1");
}

#[test]
fn a_change_with_no_room_is_refused_since_nobody_can_be_asked() {
    let project = Project::sandboxed();
    project.set("journal.undo_quota", "1 KiB");
    project.write("big", "x".repeat(5000));
    let mut agent = Agent::new(&project);
    let latch = project.latch();
    let id = agent.start_in_background(&format!("{}; echo y > big", latch.command()));
    latch.open();
    agent.wait_for_background_to_end();

    assert_eq!(project.read("big").len(), 5000);
    assert_contains(agent.call_tool("background", json!({"id": id})).ok(), "A change to big was refused");
}
