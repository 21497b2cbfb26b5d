//! `generateAssist`.

use serde_json::json;

use super::*;
use crate::harness::Gate;

#[test]
fn it_answers_with_what_it_pushes_and_no_automatic_one_follows() {
    let Setup { project, small } = setup("1h");
    let mut lsp = project.lsp();
    let session = answered(&mut lsp);
    let made = generate(&mut lsp, &session);

    assert_eq!((&made["recap"], &made["suggestion"]), (&json!(RECAP), &json!(SUGGESTION)));
    assert_eq!(pushed(&mut lsp, &session), made);
    let mut rpc = project.rpc();
    rpc.attach(&session, 0);
    drop(lsp);
    settle(&project, rpc);
    assert_eq!(small.request_count(), 1);
}

#[test]
fn it_holds_up_no_other_request_and_runs_one_at_a_time() {
    for connect in [Project::rpc, Project::lsp] {
        let (Setup { project, small }, gate) = (setup("1h"), Gate::new());
        small.script([Reply::gate(&gate).and_text(fields("First.", "")), advice("Second.", "")]);
        let mut client = connect(&project);
        let session = answered(&mut client);
        let [first, second] = [(); 2].map(|()| client.begin("generateAssist", about(&session)));
        gate.wait_until_reached();

        answered(&mut client);
        assert_eq!(small.request_count(), 1);
        gate.open();
        assert_eq!(client.result(first)["recap"], "First.");
        assert_eq!(client.result(second)["recap"], "Second.");
    }
}

#[test]
fn it_shares_an_automatic_run_that_is_under_way() {
    let (Setup { project, small }, gate) = (setup("10ms"), Gate::new());
    small.script([Reply::gate(&gate).and_text(fields("Shared.", ""))]);
    let mut rpc = project.rpc();
    let session = answered(&mut rpc);
    gate.wait_until_reached();
    let request = rpc.begin("generateAssist", about(&session));
    rpc.state(&session);
    gate.open();
    assert_eq!(rpc.result(request)["recap"], "Shared.");
    assert_eq!(small.request_count(), 1);
}

#[test]
fn a_repeat_makes_no_second_call_during_the_first_or_after_a_restart() {
    let (Setup { project, small }, gate) = (setup("1h"), Gate::new());
    small.script([Reply::gate(&gate).and_text(fields("Once.", ""))]);
    let mut rpc = project.rpc();
    let session = answered(&mut rpc);
    let params = json!({"sessionId": session, "requestId": "one"});
    let [first, repeat] = [(); 2].map(|()| rpc.begin("generateAssist", params.clone()));
    rpc.state(&session);
    gate.open();

    let made = rpc.result(first);
    assert_eq!(rpc.result(repeat), made);
    project.stop_service();
    assert_eq!(project.rpc().call("generateAssist", params), made);
    assert_eq!(small.request_count(), 1);
}

#[test]
fn a_crash_under_it_is_hidden_and_a_stop_is_told() {
    let Setup { project, small } = setup("1h");
    small.script([Reply::text("{").and_stall(), advice(RECAP, ""), Reply::text("{").and_stall()]);
    let mut rpc = project.rpc();
    let session = answered(&mut rpc);
    let request = rpc.begin("generateAssist", about(&session));
    small.request(1);
    project.kill_service();
    assert_eq!(rpc.result(request)["recap"], RECAP);

    let request = rpc.begin("generateAssist", about(&session));
    small.request(3);
    project.stop_service();
    assert_eq!(rpc.response(request)["error"]["data"]["code"], "SERVICE_STOPPED");
}

#[test]
fn new_input_or_a_deletion_answers_all_who_wait_and_only_so_many_may() {
    for (method, code) in [("prompt", "ASSIST_UNAVAILABLE"), ("deleteSession", "SESSION_NOT_FOUND")] {
        let Setup { project, small } = setup("1h");
        small.script([Reply::text("{").and_stall()]);
        let mut rpc = project.rpc();
        let session = answered(&mut rpc);
        let requests = [(); 16].map(|()| rpc.begin("generateAssist", about(&session)));
        rpc.refused("generateAssist", about(&session), "LIMIT_EXCEEDED");
        small.request(1);

        rpc.call(method, json!({"sessionId": session, "text": "Go on."}));
        for request in requests {
            assert_eq!(rpc.response(request)["error"]["data"]["code"], code);
        }
        small.wait_for_hang_up(1);
        assert_eq!(small.request_count(), 1);
    }
}

#[test]
fn where_nothing_can_be_made_it_says_why() {
    let Setup { project, small } = setup("1h");
    let mut rpc = project.rpc();
    rpc.refused("generateAssist", about("nowhere"), "SESSION_NOT_FOUND");
    let session = rpc.create_session();
    assert_unavailable(&mut rpc, &session, "does not end in a complete answer");

    let gate = Gate::new();
    project.model.script([Reply::gate(&gate).and_text("Done.")]);
    rpc.prompt(&session, "Go.");
    assert_unavailable(&mut rpc, &session, "a turn is under way");
    gate.open();
    rpc.answer(&session);

    let error =
        rpc.refused("generateAssist", json!({"sessionId": session, "model": "x/y"}), "ASSIST_UNAVAILABLE");
    assert_contains(error["message"].as_str().unwrap(), "unknown provider");
    project.set("assist.idle", "soon");
    rpc.refused("generateAssist", about(&session), "CONFIG_INVALID");
    project.set("assist.idle", "1h");
    project.set("providers.other.models.small.context_window", 512);
    assert_unavailable(&mut rpc, &session, "context window is too small");
    rpc.call("archiveSession", about(&session));
    assert_unavailable(&mut rpc, &session, "archived");
    assert_eq!(small.request_count(), 0);
}

#[test]
fn a_journal_that_cannot_be_written_refuses_it_and_a_retry_works() {
    let Setup { project, small: _serving } = setup("1h");
    let mut rpc = project.rpc();
    let session = answered(&mut rpc);
    let params = json!({"sessionId": session, "requestId": "one"});
    project.fail_commits_of("AssistGenerated");
    rpc.refused("generateAssist", params.clone(), "JOURNAL_WRITE_FAILED");
    assert_eq!(rpc.call("getAssist", about(&session)), Value::Null);
    project.mend_commits();
    assert_eq!(rpc.call("generateAssist", params)["recap"], RECAP);
}

#[test]
fn a_recap_outlasts_a_compaction_and_another_can_be_made() {
    let Setup { project, small: _small } = setup("1h");
    let mut rpc = project.rpc();
    let session = answered(&mut rpc);
    let made = generate(&mut rpc, &session);
    rpc.call("compact", about(&session));
    rpc.wait(&session);
    assert_eq!(rpc.call("getAssist", about(&session)), made);
    assert_eq!(generate(&mut rpc, &session)["forMessageID"], made["forMessageID"]);
}
