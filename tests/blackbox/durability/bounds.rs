//! When a turn does not go on unasked, and the one action that continues it.

use serde_json::json;

use crate::harness::{KEY, KEY_VARIABLE, Project, Reply, Rpc, assert_contains};

/// A turn whose first `stalls` requests get no reply. Returns at the first of them.
fn stalled_turn(project: &Project, stalls: usize) -> (Rpc, String) {
    project.model.script(vec![Reply::empty().and_stall(); stalls]);
    project.model.script([Reply::text("At last.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go.");
    project.model.request(1);
    (rpc, session)
}

/// Gives the message for people.
#[track_caller]
fn assert_paused(rpc: &mut Rpc, session: &str, reason: &str) -> String {
    let waited = rpc.wait(session);
    assert_eq!([&waited["outcome"], &waited["reason"]], ["interrupted", reason]);
    assert_eq!(rpc.call("sessions", json!({}))["sessions"][0]["status"], "interrupted");
    waited["message"].as_str().unwrap().to_owned()
}

#[test]
fn three_crashes_pause_a_turn_and_resume_continues_it_with_a_fresh_count() {
    let project = Project::new();
    let (mut rpc, session) = stalled_turn(&project, 4);
    for number in 1..=3 {
        project.model.request(number);
        project.kill_service();
    }
    assert_contains(&assert_paused(&mut rpc, &session, "repeated_crashes"), "3 times");
    project.kill_service();
    assert_paused(&mut rpc, &session, "repeated_crashes");
    assert_eq!(project.model.request_count(), 3);

    let resumed = rpc.call("resume", json!({"sessionId": session}));
    assert_eq!(resumed["turnId"], rpc.event("turn_started")["turn_id"]);
    project.model.request(4);
    project.kill_service();
    assert_eq!(rpc.answer(&session), "At last.");
    assert_eq!(project.model.request(5).texts("user"), ["Go."]);
}

#[test]
fn stops_on_purpose_do_not_count_as_crashes() {
    let project = Project::new();
    let (_, session) = stalled_turn(&project, 4);
    for number in 1..=4 {
        project.model.request(number);
        project.stop_service();
        project.run(&["server", "start"]).success();
    }
    assert_eq!(project.rpc().answer(&session), "At last.");
}

#[test]
fn after_a_long_absence_a_turn_waits_and_a_prompt_continues_it() {
    let project = Project::new();
    project.set("service.resume_within", "1h");
    let (_, session) = stalled_turn(&project, 1);
    project.kill_service();
    project.sql("UPDATE events SET timestamp = timestamp - 2 * 3600 * 1000");

    let mut rpc = project.rpc();
    assert_contains(&assert_paused(&mut rpc, &session, "long_absence"), "service.resume_within");
    assert_eq!(project.model.request_count(), 1);
    assert_eq!(rpc.turn(&session, "Carry on.")["text"], "At last.");
    assert_eq!(project.model.request(2).texts("user"), ["Go.", "Carry on."]);
}

#[test]
fn an_absence_within_the_setting_does_not_pause_a_turn() {
    let project = Project::new();
    project.set("service.resume_within", "48h");
    let (_, session) = stalled_turn(&project, 1);
    project.kill_service();
    project.sql("UPDATE events SET timestamp = timestamp - 24 * 3600 * 1000");
    assert_eq!(project.rpc().answer(&session), "At last.");
}

#[test]
fn a_restart_without_the_key_pauses_the_turn_until_a_client_brings_one() {
    let project = Project::new();
    let (_, session) = stalled_turn(&project, 1);
    project.kill_service();
    project.unset_env(KEY_VARIABLE);

    let mut keyless = project.rpc();
    assert_contains(&assert_paused(&mut keyless, &session, "no_model"), KEY_VARIABLE);
    keyless.refused("resume", json!({"sessionId": session}), "KEY_MISSING");
    assert_eq!(project.model.request_count(), 1);

    project.set_env(KEY_VARIABLE, KEY);
    project.rpc().call("resume", json!({"sessionId": session}));
    assert_eq!(keyless.answer(&session), "At last.");
    assert_eq!(project.model.request(2).header("authorization"), Some(&*format!("Bearer {KEY}")));
}

#[test]
fn a_restart_under_a_broken_config_pauses_the_turn_until_that_is_mended() {
    let project = Project::new();
    let (_, session) = stalled_turn(&project, 1);
    project.kill_service();
    project.write_config("model = ");

    let mut rpc = project.rpc();
    assert_contains(&assert_paused(&mut rpc, &session, "no_model"), "config.toml:1");
    project.set("model", "test/another");
    rpc.call("resume", json!({"sessionId": session}));
    assert_eq!(rpc.answer(&session), "At last.");
    assert_eq!(project.model.request(2).json()["model"], "scripted", "a turn keeps its model");
}

#[test]
fn a_turn_whose_time_ran_out_while_no_service_ran_is_not_resumed() {
    let project = Project::new();
    project.model.script([Reply::empty().and_stall()]);
    let session = project.rpc().create_session();
    project.rpc().call("prompt", json!({"sessionId": session, "text": "Go.", "timeoutMs": 600_000}));
    project.model.request(1);
    project.kill_service();
    project.sql("UPDATE events SET timestamp = timestamp - 600000");

    assert_eq!(project.rpc().wait(&session)["reason"], "timeout");
    assert_eq!(project.model.request_count(), 1);
}

#[test]
fn a_paused_turn_can_be_interrupted_for_good() {
    let project = Project::new();
    let (_, session) = stalled_turn(&project, 1);
    project.kill_service();
    project.unset_env(KEY_VARIABLE);
    let mut rpc = project.rpc();
    assert_paused(&mut rpc, &session, "no_model");

    rpc.call("interrupt", json!({"sessionId": session}));
    assert_eq!(rpc.wait(&session)["reason"], "user");
    assert_eq!(rpc.state(&session)["turnId"], json!(null));
}
