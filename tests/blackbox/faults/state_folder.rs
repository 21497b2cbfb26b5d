//! The disk of the state folder is full, or read-only.

use serde_json::json;

use super::disk::Disk;
use super::{assert_goes_on, diagnosis, edited};
use crate::harness::{
    Gate, Project, Reply, Signal, assert_contains, payloads, signal, wait_until, wait_until_gone,
};

const FULL: &str = "journal.db: its disk is full; make room there";

fn state_disk(project: &Project) -> Disk<'_> {
    Disk::mount(project, project.home.join("state"))
}

/// The test's own process does not see the lock.
fn service(project: &Project) -> u32 {
    project.run(&["server", "status", "--json"]).success().json()["pid"].as_u64().unwrap() as u32
}

/// Waits until it has given back all the room that it is going to.
fn stop(project: &Project) {
    let service = service(project);
    project.run(&["server", "stop"]).success();
    wait_until_gone(service);
}

/// All that someone needs to see their work, and to take it elsewhere.
fn readings(project: &Project) -> [String; 3] {
    let commands = [&["events", "dump"][..], &["diff", "--last"], &["session", "export"]];
    commands.map(|command| project.run(command).success().stdout)
}

#[test]
fn a_turn_waits_on_a_full_disk_even_through_a_crash_and_then_runs_its_command_once() {
    let (project, gate) = (Project::new(), Gate::new());
    let disk = state_disk(&project);
    // The crash loses the reply that could not be stored, so the model is asked twice.
    let reply = Reply::gate(&gate).and_call("shell", json!({"command": "echo ran >> runs"}));
    project.model.script([reply.clone(), reply, Reply::text("Done.")]);
    let run = project.spawn(&["run", "Go."]);
    gate.wait_until_reached();
    disk.fill();
    gate.open();

    let told = format!("{FULL}. Nothing is lost: the turn goes on once that is mended");
    run.wait_for_stderr(&told);
    assert_contains(&project.run(&["run", "Another."]).exits_with(1).stderr, FULL);
    let first = service(&project);
    signal(first, Signal::KILL);
    wait_until("the next service to say so too", || run.stderr().matches(&told).count() > 1);
    assert!(!project.exists("runs"));

    disk.make_room();
    assert_eq!(run.finish().success().stdout, "Done.\n");
    assert_eq!(project.read("runs"), "ran\n");
    assert_ne!(service(&project), first);
}

#[test]
fn a_command_that_meets_a_full_disk_keeps_its_status_and_says_that_output_is_missing() {
    let project = Project::new();
    let (disk, latch) = (state_disk(&project), project.latch());
    project
        .model
        .script([Reply::shell(format!("{}; seq 9999; exit 7", latch.command())), Reply::text("Done.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go.");
    latch.wait_until_reached();
    disk.fill();
    latch.open();
    rpc.notification("notice", |notice| notice["code"] == "JOURNAL_WRITE_FAILED");
    disk.make_room();

    rpc.answer(&session);
    let events = rpc.journal(&session);
    let [result] = payloads(&events, "ToolResult")[..] else { panic!("{events:?}") };
    assert_eq!((&result["exit_code"], latch.arrivals().len()), (&json!(7), 1));
    assert_contains(result["output"].as_str().unwrap(), "The disk may be full.");
}

#[test]
fn on_a_full_disk_sessions_can_be_read_and_exported_and_go_on_once_there_is_room() {
    let project = Project::with_folders("50% full? #1", "workspace");
    let disk = state_disk(&project);
    edited(&project);
    stop(&project);
    disk.fill();

    let while_full = readings(&project);
    assert_contains(&while_full[1], "-old\n+new");
    assert_contains(&project.run(&["run", "--continue", "More."]).exits_with(1).stderr, FULL);
    let advice = diagnosis(&project);
    assert!(advice.contains("Make room there") && !advice.contains("begin again"), "{advice}");

    disk.make_room();
    assert_eq!(readings(&project), while_full);
    assert_goes_on(&project);
}

#[test]
fn on_a_read_only_disk_sessions_can_be_read_and_exported_and_go_on_once_it_is_writable() {
    for crashes in [false, true] {
        let project = Project::new();
        let disk = state_disk(&project);
        edited(&project);
        if crashes {
            let service = service(&project);
            signal(service, Signal::KILL);
            wait_until_gone(service);
        } else {
            stop(&project);
        }
        disk.make_read_only();

        let while_closed = readings(&project);
        assert_contains(&while_closed[1], "-old\n+new");
        let refusal = project.run(&["run", "--continue", "More."]).exits_with(1).stderr;
        assert_contains(&refusal, project.home.to_str().unwrap());
        assert_contains(&refusal, "Read-only file system");
        let advice = diagnosis(&project);
        assert!(advice.contains("Make it writable") && !advice.contains("begin again"), "{advice}");

        disk.make_writable();
        assert_eq!(readings(&project), while_closed);
        assert_goes_on(&project);
    }
}

#[test]
fn a_command_that_cannot_be_recorded_does_not_run_and_blames_the_state_folder() {
    let project = Project::new();
    let disk = state_disk(&project);
    project.run(&["server", "start"]).success();
    // Files that are open already can still be written, so the journal goes on.
    disk.make_read_only();

    let result = project.run_tool("shell", json!({"command": "touch ran"}));
    assert_contains(result.failure(), "cannot write in Sidekeep's state folder");
    assert_contains(result.failure(), "Read-only file system");
    assert!(!project.exists("ran"));
}

#[test]
fn a_first_start_names_the_state_folder_and_the_cause() {
    let project = Project::new();
    let disk = state_disk(&project);
    let refusal = || project.run(&["run", "Hello."]).exits_with(1).stderr;
    let lead = format!("error: cannot set up the state folder {}/state", project.home.display());
    disk.make_read_only();
    assert_eq!(refusal(), format!("{lead}: Read-only file system (os error 30)\n"));
    disk.make_writable();
    disk.fill();
    assert_eq!(refusal(), format!("{lead}: No space left on device (os error 28)\n"));

    disk.make_room();
    project.model.script([Reply::text("Hi.")]);
    assert_eq!(project.run(&["run", "Hello."]).success().stdout, "Hi.\n");
}
