//! When it runs unasked, and when it does not.

use std::time::Duration;

use serde_json::json;

use super::*;
use crate::harness::{Gate, KEY};

fn held(gate: &Gate) -> Reply {
    Reply::gate(gate).and_text(fields(RECAP, SUGGESTION))
}

#[test]
fn by_default_an_editor_gets_the_push_after_a_minute() {
    let Setup { project, small } = setup("1h");
    project.unset("assist.idle");
    let mut lsp = project.lsp();
    let session = answered(&mut lsp);
    // The minute is the subject here, and is longer than any wait's patience.
    std::thread::sleep(Duration::from_secs(50));
    let push = pushed(&mut lsp, &session);

    assert_eq!(push["recap"], RECAP);
    assert!(small.request(1).received - project.model.request(1).received >= Duration::from_mins(1));
}

#[test]
fn the_service_stays_up_and_the_session_loaded_with_no_client() {
    let (Setup { project, small }, gate) = (setup("300ms"), Gate::new());
    project.set("service.idle_exit", "1ms");
    project.set("service.session_timeout", "1ms");
    small.script([held(&gate)]);
    project.run(&["run", "Port the parser."]).success();

    gate.wait_until_reached();
    gate.open();
    wait_until("the service to exit", || project.service_pid().is_none());
    assert_eq!(project.rpc().call("sessions", json!({}))["sessions"][0]["recap"], RECAP);
}

#[test]
fn it_uses_the_key_of_the_client_that_prompted_though_that_has_left() {
    let Setup { project, small } = setup("1h");
    let mut other = project.rpc();
    let session = other.create_session();
    project.set_env(KEY_VARIABLE, "the-key-of-the-prompter");
    let mut prompter = project.rpc();
    prompter.turn(&session, "Go.");
    prompter.close();
    other.attach(&session, 0);
    settle(&project, other);
    assert_eq!(small.request(1).header("authorization"), Some("Bearer the-key-of-the-prompter"));
}

#[test]
fn only_the_last_of_several_answers_gets_one() {
    let Setup { project, small } = setup("1h");
    let mut rpc = project.rpc();
    let session = answered(&mut rpc);
    rpc.turn(&session, "Go on.");
    settle(&project, rpc);

    let events = project.events(&session);
    assert_eq!(&only(&events, "AssistGenerated")["payload"]["for_message_id"], last_answer_id(&events));
    assert_eq!(small.request_count(), 1);
}

#[test]
fn new_input_aborts_a_run_and_the_next_answer_gets_its_own() {
    let Setup { project, small } = setup("10ms");
    small.script([Reply::text("{").and_stall()]);
    let mut rpc = project.rpc();
    let session = answered(&mut rpc);
    small.request(1);
    rpc.turn(&session, "Go on.");

    small.wait_for_hang_up(1);
    let push = pushed(&mut rpc, &session);
    assert_eq!(&push["forMessageID"], last_answer_id(&rpc.journal(&session)));
    assert_eq!(written(&mut rpc, &session).len(), 1);
}

#[test]
fn an_archive_a_revert_or_a_deletion_cancels_a_window_and_aborts_a_run() {
    for method in ["archiveSession", "revert", "deleteSession"] {
        for (idle, requests) in [("1h", 0), ("10ms", 1)] {
            let Setup { project, small } = setup(idle);
            small.script([Reply::text("{").and_stall()]);
            let mut rpc = project.rpc();
            let session = answered(&mut rpc);
            wait_until("the run", || small.request_count() == requests);
            rpc.call(method, json!({"sessionId": session, "toSequence": 1}));
            (1..=requests).for_each(|request| small.wait_for_hang_up(request));
            settle(&project, rpc);
            assert_eq!(small.request_count(), requests, "{method}");
        }
    }
}

#[test]
fn a_repeat_an_attach_a_checkpoint_or_a_model_switch_disturbs_neither_window_nor_run() {
    let (Setup { project, small }, gate) = (setup("1h"), Gate::new());
    small.script([held(&gate)]);
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let prompt = json!({"sessionId": session, "text": "Go.", "requestId": "first"});
    let keep_house = |rpc: &mut Rpc, model: &str| {
        rpc.call("prompt", prompt.clone());
        rpc.answer(&session);
        rpc.call("detach", about(&session));
        rpc.call("attach", about(&session));
        rpc.call("createCheckpoint", about(&session));
        rpc.call("setModel", json!({"sessionId": session, "model": model}));
    };
    keep_house(&mut rpc, "test/second");
    project.set("assist.idle", "1ms");
    keep_house(&mut rpc, "test/third");
    gate.wait_until_reached();
    keep_house(&mut rpc, "test/fourth");
    gate.open();
    assert_eq!(pushed(&mut rpc, &session)["recap"], RECAP);
    keep_house(&mut rpc, "test/fifth");
    settle(&project, rpc);
    assert_eq!((project.model.request_count(), small.request_count()), (1, 1));
}

#[test]
fn a_start_a_fork_and_an_import_make_none() {
    let Setup { project, small } = setup("1h");
    let mut rpc = project.rpc();
    let session = answered(&mut rpc);
    let events = rpc.journal(&session);
    rpc.close();
    project.stop_service();

    let mut rpc = project.rpc();
    rpc.attach(&session, 0);
    let end = only(&events, "turn_ended")["sequence"].as_u64().unwrap();
    rpc.fork(&session, end);
    rpc.fork(&session, end - 1);
    let path = project.scratch().join("export.jsonl");
    rpc.call("exportSession", json!({"sessionId": session, "path": path}));
    rpc.call("importSession", json!({ "path": path }));
    settle(&project, rpc);
    assert_eq!(small.request_count(), 0);
}

#[test]
fn a_turn_that_a_restart_finishes_gets_one() {
    let Setup { project, small: _serving } = setup("10ms");
    project.model.script([Reply::text("Half").and_stall()]);
    let mut lsp = project.lsp();
    let session = lsp.start_turn("Go.");
    lsp.delta("Half");
    project.kill_service();
    assert_eq!(pushed(&mut lsp, &session)["recap"], RECAP);
}

#[test]
fn a_turn_without_a_whole_successful_answer_gets_none() {
    let Setup { project, small } = setup("1h");
    let mut rpc = project.rpc();
    for reply in [
        Reply::error(400, "No."),
        Reply::empty(),
        Reply::text(" \n"),
        Reply::text("Ha").with_finish("length"),
    ] {
        project.model.respond_with(|_| Reply::text("Done."));
        let session = answered(&mut rpc);
        project.model.respond_with(move |_| reply.clone());
        rpc.turn(&session, "Go on.");
        assert_unavailable(&mut rpc, &session, "does not end in a complete answer");
    }
    project.model.script([Reply::text("Half").and_stall()]);
    let session = rpc.start_turn("Go.");
    rpc.delta("Half");
    rpc.call("interrupt", about(&session));
    assert_eq!(rpc.wait(&session)["outcome"], "interrupted");
    settle(&project, rpc);
    assert_eq!(small.request_count(), 0);
}

#[test]
fn one_sessions_stall_or_failure_touches_no_other_and_a_stop_aborts_all() {
    let Setup { project, small } = setup("10ms");
    let stall = || Reply::text("{").and_stall();
    small.script([stall(), Reply::error(400, "No."), stall()]);
    let mut rpc = project.rpc();
    for request in 1..=3 {
        answered(&mut rpc);
        small.request(request);
    }
    let session = answered(&mut rpc);
    assert_eq!(pushed(&mut rpc, &session)["recap"], RECAP);

    project.stop_service();
    small.wait_for_hang_up(1);
    small.wait_for_hang_up(3);
}

#[test]
fn with_one_switch_off_only_the_other_field_is_asked_for_and_written() {
    for (off, on) in [("recap", "suggestion"), ("suggestion", "recap")] {
        let Setup { project, small } = setup("10ms");
        project.set(&format!("assist.{off}"), false);
        let mut rpc = project.rpc();
        let session = answered(&mut rpc);
        let push = pushed(&mut rpc, &session);

        assert!(push[off] == "" && push[on] != "", "{push}");
        assert_eq!(written(&mut rpc, &session)[0].get(off), None);
        let request = small.request(1);
        assert!(request.body_text().contains(on) && !request.body_text().contains(off));
    }
}

#[test]
fn with_both_off_nothing_is_called_and_nothing_keeps_the_service_up() {
    let Setup { project, small } = setup("1h");
    project.set("assist.recap", false);
    project.set("assist.suggestion", false);
    project.set("service.idle_exit", "1ms");
    project.run(&["run", "Go."]).success();
    wait_until("the service to exit", || project.service_pid().is_none());
    assert_eq!(small.request_count(), 0);
}

#[test]
fn a_switch_that_goes_off_while_the_model_answers_is_obeyed() {
    for (switches, suggestions) in [(&["suggestion"][..], vec![None]), (&["recap", "suggestion"], vec![])] {
        let (Setup { project, small }, gate) = (setup("10ms"), Gate::new());
        small.script([held(&gate)]);
        let mut rpc = project.rpc();
        let session = answered(&mut rpc);
        gate.wait_until_reached();
        switches.iter().for_each(|switch| project.set(&format!("assist.{switch}"), false));
        gate.open();

        wait_until("the run to end", || project.log().contains("recap"));
        let written = written(&mut rpc, &session);
        assert_eq!(written.iter().map(|said| said.get("suggestion")).collect::<Vec<_>>(), suggestions);
    }
}

#[test]
fn a_key_reaches_neither_the_model_nor_the_recap_nor_the_log() {
    let Setup { project, small } = setup("10ms");
    project.model.script([Reply::text(format!("The key is {KEY}."))]);
    small.script([advice(&format!("It found {KEY}."), ""), Reply::error(400, &format!("Bad: {KEY}"))]);
    let mut rpc = project.rpc();
    let session = answered(&mut rpc);

    assert_eq!(pushed(&mut rpc, &session)["recap"], format!("It found [redacted: {KEY_VARIABLE}]."));
    assert!(!small.request(1).body_text().contains(KEY));
    let error = rpc.refused("generateAssist", about(&session), "ASSIST_UNAVAILABLE");
    assert!(!error.to_string().contains(KEY) && !project.log().contains(KEY));
}
