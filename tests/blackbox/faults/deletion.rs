//! The workspace, or the service's own files, are deleted under a running service.

use std::fs;

use serde_json::json;

use super::{assert_goes_on, edited};
use crate::harness::{Gate, Output, Project, Reply, Running, assert_contains, tool_results, wait_until_gone};

/// Runs it from outside the workspace, which it names.
fn run_from_outside(project: &Project, arguments: &[&str]) -> Output {
    let mut command = project.command(arguments);
    Running::start(command.arg("--workspace").arg(project.path("")).current_dir(project.scratch())).finish()
}

#[test]
fn a_deleted_workspace_keeps_its_sessions_which_can_be_read_and_go_on_once_it_is_back() {
    let (project, gate) = (Project::new(), Gate::new());
    let session = edited(&project);
    let calls = Reply::gate(&gate)
        .and_call("read", json!({"path": "a.txt"}))
        .and_call("write", json!({"path": "b.txt", "content": ""}))
        .and_call("shell", json!({"command": "true"}));
    project.model.script([calls, Reply::text("It is gone.")]);
    let run = project.spawn(&["run", "--continue", "Go on."]);
    gate.wait_until_reached();
    let service = project.wait_for_service();
    fs::remove_dir_all(&project.workspace).unwrap();
    gate.open();
    assert_eq!(run.finish().success().stdout, "It is gone.\n");

    run_from_outside(&project, &["server", "stop"]).success();
    wait_until_gone(service);
    let events = run_from_outside(&project, &["events", "dump"]).success().json_lines();
    let results = tool_results(&events);
    for result in &results[results.len() - 3..] {
        assert_contains(result.failure(), &format!("the workspace {} is gone", project.workspace.display()));
    }
    assert_contains(&run_from_outside(&project, &["session", "export"]).success().stdout, &session);
    let refusal = run_from_outside(&project, &["run", "--continue", "More."]).exits_with(2).stderr;
    assert_contains(&refusal, "there is no such folder");
    assert!(!project.workspace.exists());

    fs::create_dir(&project.workspace).unwrap();
    assert_goes_on(&project);
}

#[test]
fn a_shell_that_stands_in_a_deleted_folder_is_told_so() {
    let project = Project::new();
    let script = ["-c", r#"rmdir "$PWD" && exec "$0" ps"#, env!("CARGO_BIN_EXE_sidekeep")];
    let output = Running::start(project.program("sh").args(script)).finish().exits_with(2);
    assert_contains(&output.stderr, "the current folder was deleted");
}

#[test]
fn a_turn_whose_socket_is_deleted_can_still_be_joined() {
    let (project, gate) = (Project::new(), Gate::new());
    project.model.script([Reply::gate(&gate).and_text("Done.")]);
    let session = project.rpc().start_turn("Go.");
    gate.wait_until_reached();
    let service = project.wait_for_service();
    fs::remove_file(project.store().folder().join("service.sock")).unwrap();

    let mut rpc = project.rpc();
    assert_eq!(rpc.attach(&session, 0)["state"]["status"], "running");
    gate.open();
    assert_eq!(rpc.answer(&session), "Done.");
    assert_eq!((project.service_pid(), project.model.request_count()), (Some(service), 1));
}

#[test]
fn with_socket_and_lock_both_deleted_the_old_service_makes_way_and_a_command_runs_once() {
    let project = Project::new();
    let latch = project.latch();
    project.model.script([Reply::shell(format!("{}; echo result", latch.command())), Reply::text("Done.")]);
    let run = project.spawn(&["run", "Go."]);
    latch.wait_until_reached();
    let old = project.wait_for_service();
    for name in ["service.sock", "service.lock"] {
        fs::remove_file(project.store().folder().join(name)).unwrap();
    }
    project.run(&["server", "start"]).success();
    latch.open();

    assert_eq!(run.finish().success().stdout, "Done.\n");
    wait_until_gone(old);
    assert_eq!((latch.arrivals().len(), project.model.request_count()), (1, 2));
    assert_contains(project.model.request(2).last_text(), "result");
}

#[test]
fn a_service_whose_state_is_deleted_says_so_and_ends_before_it_acts_unrecorded() {
    let (project, gate) = (Project::new(), Gate::new());
    project.model.script([Reply::gate(&gate).and_call("write", json!({"path": "a.txt", "content": ""}))]);
    let run = project.spawn(&["run", "Go."]);
    gate.wait_until_reached();
    let service = project.wait_for_service();
    // As a file manager deletes: all at once.
    fs::rename(project.home.join("state"), project.scratch().join("trash")).unwrap();
    gate.open();

    let told = run.finish().exits_with(1).stderr;
    assert!(told.ends_with("its state was moved or deleted\n"), "{told}");
    wait_until_gone(service);
    assert!(!project.exists("a.txt"));
    edited(&project);
}
