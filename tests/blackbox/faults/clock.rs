//! The time of day jumps under a running service. libfaketime moves it, for Sidekeep alone.

use std::fs;

use serde_json::{Value, json};

use super::disk::Disk;
use crate::harness::{Gate, Project, Reply, Running, only, sequences, tool_results};

const DAY_MS: i64 = 24 * 3600 * 1000;

/// A service that a front starts inherits no `LD_PRELOAD`, so this one runs in the foreground.
fn serve(project: &Project) -> (Running, Disk<'_>) {
    // The library leaves files there when a process is killed.
    let shared_memory = Disk::mount(project, "/dev/shm");
    set_clock(project, 0);
    // The loader fills in `$LIB`.
    shared_memory.launch_with_variables(&["LD_PRELOAD=/usr/$LIB/faketime/libfaketimeMT.so.1"]);
    let service = project.spawn(&["server", "start", "--foreground"]);
    service.wait_for_stdout("is running");
    (service, shared_memory)
}

fn set_clock(project: &Project, days: i64) {
    let (staged, file) = (project.scratch().join("clock.staged"), project.scratch().join("clock"));
    fs::write(&staged, format!("{days:+}d\n")).unwrap();
    fs::rename(staged, &file).unwrap();
    project.set_env("FAKETIME_TIMESTAMP_FILE", file);
    for name in ["FAKETIME_NO_CACHE", "FAKETIME_DONT_FAKE_MONOTONIC", "NO_FAKE_STAT"] {
        project.set_env(name, "1");
    }
}

fn time(event: &Value) -> i64 {
    event["timestamp"].as_i64().unwrap()
}

#[test]
fn a_jump_either_way_ends_no_command_and_reorders_nothing() {
    for days in [30, -30] {
        let project = Project::new();
        let (_service, latch) = (serve(&project), project.latch());
        project.model.script([Reply::shell(latch.command()), Reply::text("Done.")]);
        let mut rpc = project.rpc();
        let first = rpc.start_turn("Go.");
        latch.wait_until_reached();
        set_clock(&project, days);
        latch.open();

        assert_eq!(rpc.answer(&first), "Done.");
        // The interval is neither over too late nor waited for until the clock has caught up.
        rpc.event("Checkpoint");
        let events = rpc.journal(&first);
        let (started, ended) = (time(only(&events, "ToolStarted")), time(only(&events, "ToolResult")));
        assert!(
            (ended - started - days * DAY_MS).abs() < DAY_MS,
            "the clock did not jump: is libfaketime there?"
        );
        assert_eq!(tool_results(&events)[0].exit_code, Some(0));
        assert!(sequences(&events).into_iter().eq(1..=events.len() as u64));

        set_clock(&project, 2 * days);
        let second = rpc.create_session();
        assert_eq!(rpc.call("sessions", json!({}))["sessions"][0]["sessionId"], second);
    }
}

#[test]
fn a_jump_past_a_turns_time_limit_ends_it_with_that_reason_and_resume_continues_it() {
    let (project, gate) = (Project::new(), Gate::new());
    let _service = serve(&project);
    project.model.script([Reply::gate(&gate).and_call("shell", json!({"command": "true"}))]);
    project.model.respond_with(|_| Reply::text("Done."));
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    rpc.call("prompt", json!({"sessionId": session, "text": "Go.", "timeoutMs": DAY_MS}));
    gate.wait_until_reached();
    set_clock(&project, 2);
    gate.open();

    let ended = rpc.wait(&session);
    assert_eq!(
        (&ended["outcome"], &ended["message"]),
        (&json!("interrupted"), &json!("the turn ran out of time"))
    );
    rpc.call("resume", json!({"sessionId": session}));
    assert_eq!(rpc.answer(&session), "Done.");
}
