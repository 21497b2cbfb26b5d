//! The disk of the state folder is nearly full. No long change takes what is left from the other sessions.

use std::fs;

use serde_json::json;

use super::disk::Disk;
use crate::harness::{Project, Running, assert_contains, wait_until_gone};
use crate::long_changes::lengthen;
use crate::secrets::files_holding;

const ROOM: usize = 600 << 10;

/// Puts two sessions of over a megabyte each on a small disk, after running these statements in their journal.
fn two_long_sessions<'a>(project: &'a Project, statements: &str) -> (Disk<'a>, [String; 2]) {
    project.set("journal.event_retention", 1_000_000);
    let mut rpc = project.rpc();
    let sessions = [rpc.create_session(), rpc.create_session()];
    drop(rpc);
    let service = project.wait_for_service();
    project.stop_service();
    wait_until_gone(service);
    for (session, word) in sessions.iter().zip(["older-word ", "newer-word "]) {
        lengthen(project, session, 3000, &word.repeat(30));
    }
    project.sql(statements);

    let (state, saved) = (project.home.join("state"), project.scratch().join("saved"));
    fs::rename(&state, &saved).unwrap();
    let disk = Disk::mount(project, state);
    let mut copy = project.program("cp");
    Running::start(copy.arg("-a").arg(saved.join(".")).arg(disk.path(""))).finish().success();
    (disk, sessions)
}

#[test]
fn a_long_fork_is_refused_before_it_takes_the_last_room_and_a_short_one_is_made() {
    let project = Project::new();
    let (_disk, [session, _]) = two_long_sessions(&project, "");
    let mut rpc = project.rpc();
    // The disk could hold this much.
    let refusal =
        rpc.refused("fork", json!({"sessionId": session, "atSequence": 600}), "JOURNAL_WRITE_FAILED");
    assert_contains(&refusal.to_string(), "its disk is full");

    rpc.call("fork", json!({"sessionId": session, "atSequence": 20}));
    assert_eq!(rpc.call("sessions", json!({}))["sessions"].as_array().unwrap().len(), 3);
}

#[test]
fn a_deletion_makes_room_though_the_session_is_larger_than_what_is_left() {
    let project = Project::new();
    let (disk, [older, _]) = two_long_sessions(&project, "");
    disk.fill_all_but(ROOM as u64);
    project.rpc().call("deleteSession", json!({"sessionId": older}));

    assert!(files_holding(&disk.path("stores"), "older-word").is_empty());
    assert!(!files_holding(&disk.path("stores"), "newer-word").is_empty());
    fs::write(disk.path("more"), vec![1; 2 * ROOM]).unwrap();
}

#[test]
fn a_journal_of_an_earlier_release_is_not_written_anew_at_the_cost_of_the_last_room() {
    let project = Project::new();
    let (disk, _) = two_long_sessions(&project, "PRAGMA application_id = 0");
    disk.fill_all_but(ROOM as u64);
    let mut rpc = project.rpc();
    rpc.create_session();
    assert_eq!(rpc.call("sessions", json!({}))["sessions"].as_array().unwrap().len(), 3);
    fs::write(disk.path("more"), vec![1; ROOM / 2]).unwrap();
}
