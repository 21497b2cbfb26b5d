//! The questions of commands that run in the background, which belong to no turn.

use serde_json::{Value, json};

use super::{begin, connected, finish, hosts, in_background};
use crate::harness::{Reply, Rpc, assert_contains, payloads, wait_for, wait_until};

fn approval(rpc: &mut Rpc, session: &str) -> Value {
    wait_for("a question", || rpc.state(session)["approvals"].get(0).cloned())
}

#[test]
fn it_asks_after_its_turn_has_ended_and_through_a_crash_and_its_question_ends_with_it() {
    let (project, web) = connected();
    let latch = project.latch();
    let (mut rpc, session) =
        begin(&project, [in_background(&format!("{}; curl -s a.test/1 b.test/2", latch.command()))]);
    rpc.answer(&session);
    latch.open();
    let asked = approval(&mut rpc, &session);
    assert_eq!(
        (&asked["summary"], &rpc.state(&session)["status"]),
        (&json!("Connect to a.test"), &json!("waiting"))
    );
    project.kill_service();
    let mut chat = project.spawn(&["attach", "--session", &session]);
    chat.wait_for_stdout("Connect to a.test?");
    chat.write("/allow session\n");
    wait_until("the first host to be reached", || web.has_heard("/1"));

    assert_eq!(approval(&mut rpc, &session)["summary"], "Connect to b.test");
    let id = rpc.state(&session)["background"][0]["id"].take();
    rpc.call("stopCommand", json!({ "sessionId": session, "id": id }));
    let (state, events) = (rpc.state(&session), rpc.journal(&session));
    assert_eq!((&state["status"], &state["approvals"]), (&json!("idle"), &json!([])));
    let answers: Vec<_> =
        payloads(&events, "ApprovalResolved").iter().map(|answer| &answer["decision"]).collect();
    assert_eq!(
        (answers, hosts(&events, "host_allowed")),
        (vec![&json!("session"), &json!("withdrawn")], vec!["a.test:80".into()])
    );
    assert!(!web.has_heard("/2"));
}

#[test]
fn its_time_out_and_a_wait_for_it_stand_still_while_it_asks() {
    let (project, _web) = connected();
    let call = json!({ "command": "curl -s a.test/late", "background": true, "timeout_seconds": 2 });
    project.model.script([Reply::call("shell", call)]);
    project.model.respond_with(|request| match request.last_text().split_once("in the background as ") {
        Some((_, rest)) => {
            Reply::call("background", json!({ "id": rest.split('.').next(), "wait_seconds": 2 }))
        }
        None => Reply::text("Done."),
    });
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go.");
    assert_eq!(rpc.question(&session).get("callId"), None);
    std::thread::sleep(std::time::Duration::from_millis(2200));
    rpc.decide(&session, "once");
    let waited = finish(&mut rpc, &session).remove(1);
    assert_contains(waited.ok(), "served /late\n[It is over: the command ended with exit status 0.]");
}

#[test]
fn a_turn_with_yes_settles_its_question() {
    let (project, web) = connected();
    let latch = project.latch();
    let command = format!("{0}; curl -s a.test/1; sleep 600", latch.command());
    let (mut rpc, session) = begin(&project, [in_background(&command)]);
    rpc.answer(&session);
    latch.open();
    approval(&mut rpc, &session);
    project.model.script([Reply::text("Done.")]);
    project.run(&["run", "--yes", "--session", &session, "Go on."]).success();
    wait_until("the host to be reached", || web.has_heard("/1"));
    assert_eq!(rpc.state(&session)["approvals"], json!([]));
}
