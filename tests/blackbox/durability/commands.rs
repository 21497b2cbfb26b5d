//! A command outlives the service, runs once, and has its real result recorded.

use std::fs;

use serde_json::json;

use crate::harness::{
    Latch, Project, Reply, Rpc, Signal, assert_contains, is_alive, runner_of, signal, tool_results,
    wait_until, wait_until_gone, with_and_without_the_sandbox,
};

struct Held {
    latch: Latch,
    session: String,
    shell: u32,
    runner: u32,
}

/// Starts a turn, and returns once its command is half done.
fn hold_a_command(project: &Project) -> (Rpc, Held) {
    let latch = project.latch();
    let command = format!("echo before; {}; echo after >&2; exit 7", latch.command());
    project.model.script([Reply::shell(command), Reply::text("It failed.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Build it.");
    let shell = latch.wait_until_reached();
    (rpc, Held { latch, session, shell, runner: runner_of(shell) })
}

#[track_caller]
fn assert_the_real_result_arrives(project: &Project, rpc: &mut Rpc, held: &Held) {
    assert_eq!(rpc.answer(&held.session), "It failed.");
    assert_eq!(held.latch.arrivals(), [held.shell]);
    let results = tool_results(&rpc.journal(&held.session));
    assert_eq!((results.len(), &*results[0].output, results[0].exit_code), (1, "before\nafter\n", Some(7)));
    let request = project.model.request(2);
    assert_contains(request.last_text(), "before\nafter\n");
    assert_contains(request.last_text(), "7");
}

fn a_command_that_is_running_at_a_crash_is_adopted(project: Project) {
    let (mut rpc, held) = hold_a_command(&project);
    project.kill_service();
    rpc.event("resumed");
    assert!(is_alive(held.shell));
    held.latch.open();
    assert_the_real_result_arrives(&project, &mut rpc, &held);
}

fn a_command_that_ends_while_no_service_runs_has_its_result_read_later(project: Project) {
    let (_, held) = hold_a_command(&project);
    project.kill_service();
    held.latch.open();
    wait_until_gone(held.runner);
    assert_eq!(project.service_pid(), None);
    assert_the_real_result_arrives(&project, &mut project.rpc(), &held);
}

fn a_command_runs_on_through_a_stop(project: Project) {
    let (_editor, held) = hold_a_command(&project);
    project.stop_service();
    assert!(is_alive(held.shell));
    held.latch.open();
    assert_the_real_result_arrives(&project, &mut project.rpc(), &held);
}

fn a_command_keeps_its_result_while_its_turn_is_paused_by_crashes(project: Project) {
    let (_, held) = hold_a_command(&project);
    for _ in 0..3 {
        project.kill_service();
        project.rpc().attach(&held.session, 0);
    }
    let mut rpc = project.rpc();
    assert_eq!(rpc.wait(&held.session)["reason"], "repeated_crashes");
    held.latch.open();
    wait_until_gone(held.runner);
    project.stop_service();

    rpc.call("resume", json!({"sessionId": held.session}));
    assert_the_real_result_arrives(&project, &mut rpc, &held);
}

#[test]
fn if_the_runner_dies_the_result_is_unknown_and_the_model_is_told_to_check() {
    for (new, service_dies_too) in
        [Project::new, Project::sandboxed].into_iter().flat_map(|new| [(new, true), (new, false)])
    {
        let project = new();
        let (_, held) = hold_a_command(&project);
        if service_dies_too {
            project.kill_service();
        }
        signal(held.runner, Signal::KILL);
        wait_until_gone(held.runner);

        let mut rpc = project.rpc();
        rpc.answer(&held.session);
        let results = tool_results(&rpc.journal(&held.session));
        assert_eq!((&*results[0].status, results[0].exit_code), ("unknown", None));
        assert_contains(&project.model.request(2).last_text().to_lowercase(), "check");
        assert_eq!(held.latch.arrivals(), [held.shell]);
    }
}

fn an_adopted_command_can_be_interrupted(project: Project) {
    let (mut rpc, held) = hold_a_command(&project);
    project.kill_service();
    rpc.event("resumed");

    rpc.call("interrupt", json!({"sessionId": held.session}));
    assert_eq!(rpc.wait(&held.session)["outcome"], "interrupted");
    wait_until_gone(held.shell);
    let results = tool_results(&rpc.journal(&held.session));
    assert_eq!((&*results[0].status, &*results[0].output), ("interrupted", "before\n"));
}

fn a_crash_does_not_undo_an_interrupt(project: Project) {
    let (mut rpc, held) = hold_a_command(&project);
    project.fail_commits_of("ToolResult");
    rpc.call("interrupt", json!({"sessionId": held.session}));
    drop(rpc);
    project.kill_service();
    project.mend_commits();

    assert_eq!(project.rpc().wait(&held.session)["outcome"], "interrupted");
    wait_until_gone(held.shell);
    assert_eq!((held.latch.arrivals().len(), project.model.request_count()), (1, 1));
}

fn the_spool_is_cleared_once_the_result_is_recorded(project: Project) {
    let (mut rpc, held) = hold_a_command(&project);
    let spool = project.store().spool();
    assert!(fs::read_dir(&spool).unwrap().next().is_some());
    project.kill_service();
    held.latch.open();
    rpc.answer(&held.session);
    wait_until("the spool to be cleared", || fs::read_dir(&spool).map_or(0, Iterator::count) == 0);
}

with_and_without_the_sandbox! {
    a_command_that_is_running_at_a_crash_is_adopted,
    a_command_that_ends_while_no_service_runs_has_its_result_read_later,
    a_command_runs_on_through_a_stop,
    a_command_keeps_its_result_while_its_turn_is_paused_by_crashes,
    an_adopted_command_can_be_interrupted,
    a_crash_does_not_undo_an_interrupt,
    the_spool_is_cleared_once_the_result_is_recorded,
}
