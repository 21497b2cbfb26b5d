//! A provider is busy or away, and the turn waits for it.

use std::io;
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::{
    Project, Reply, Rpc, ScriptedModel, assert_contains, brief, only, payloads, reply_done, reply_spawn,
    wait_for,
};

fn come_back_in_an_hour() -> Reply {
    Reply::error(429, "Slow down").with_header("retry-after", "3600")
}

fn state_in_the_wait(rpc: &mut Rpc, session: &str) -> Value {
    wait_for("the turn to wait", || {
        Some(rpc.state(session)).filter(|state| state["activity"]["retryAt"].is_i64())
    })
}

/// The length of each wait, in milliseconds.
fn waits(events: &[Value]) -> Vec<i64> {
    let delays = events.iter().filter(|event| event["payload"]["state"] == "delayed");
    delays
        .map(|event| event["payload"]["retry_at"].as_i64().unwrap() - event["timestamp"].as_i64().unwrap())
        .collect()
}

/// Adds the provider `other`, and gives its server.
fn other_provider(project: &Project) -> ScriptedModel {
    let other = ScriptedModel::start();
    project.set("providers.other.base_url", other.base_url());
    project.set("providers.other.models.m.context_window", 1_000_000);
    other
}

/// Passes one connection on to the scripted model. The port then refuses connections.
fn forward_once(listener: TcpListener, model: &ScriptedModel) -> thread::JoinHandle<TcpStream> {
    let address: SocketAddr = model.base_url()["http://".len()..].trim_end_matches("/v1").parse().unwrap();
    thread::spawn(move || {
        let (client, server) = (listener.accept().unwrap().0, TcpStream::connect(address).unwrap());
        for (from, to) in [(&client, &server), (&server, &client)] {
            let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
            thread::spawn(move || io::copy(&mut from, &mut to));
        }
        client
    })
}

#[test]
fn a_gateways_page_and_an_overload_make_a_run_wait_say_so_and_finish() {
    let project = Project::new();
    let page = Reply::http(502, "<html>Bad gateway</html>");
    project.model.script([page.clone(), page, Reply::error(529, "Overloaded"), Reply::text("Done.")]);

    let output = project.run(&["run", "Go."]).success();

    assert_eq!(output.stdout.trim(), "Done.");
    assert_contains(&output.stderr, "Waiting for test/scripted");
    assert_contains(&output.stderr, "HTTP 502");
    assert_contains(&output.stderr, "To try now: sidekeep resume");
    assert!(project.model.requests().iter().all(|request| request.body == project.model.request(1).body));
    let times = [3, 4].map(|number| project.model.request(number).received);
    assert!(times[1] - times[0] >= Duration::from_secs(2), "the pauses do not grow");
}

#[test]
fn a_lost_connection_is_waited_for_once_the_address_has_answered_and_a_new_address_fails_at_once() {
    let project = Project::new();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    project.set("providers.test.base_url", format!("http://{address}/v1"));
    project.model.script([Reply::text("First."), Reply::text("Second.")]);
    let forwarding = forward_once(listener, &project.model);
    project.run(&["run", "Go."]).success();
    forwarding.join().unwrap().shutdown(Shutdown::Both).unwrap();
    // Bound, so that nobody else has the port, but not listening.
    let refusing = |address| {
        let socket = tokio::net::TcpSocket::new_v4().unwrap();
        socket.set_reuseaddr(true).unwrap();
        socket.bind(address).unwrap();
        socket
    };
    let _port = refusing(address);
    project.stop_service();

    let mut rpc = project.rpc();
    let session = rpc.start_turn("In another session, and another service.");
    assert_contains(state_in_the_wait(&mut rpc, &session)["detail"].as_str().unwrap(), "cannot be reached");
    forward_once(TcpListener::bind(address).unwrap(), &project.model);
    assert_eq!(rpc.answer(&session), "Second.");

    let wrong = refusing(([127, 0, 0, 1], 0).into());
    project.set("providers.test.base_url", format!("http://{}/v1", wrong.local_addr().unwrap()));
    assert_contains(&project.run(&["run", "Go."]).exits_with(1).stderr, "providers.test.base_url");
}

#[test]
fn a_wait_of_an_hour_is_kept_and_shown_and_a_person_can_try_now() {
    let project = Project::new();
    let in_a_stream =
        json!({"error": {"code": "rate_limit_exceeded", "message": "Please try again in 45s."}});
    project.model.script([
        come_back_in_an_hour(),
        Reply::empty().and_event(in_a_stream),
        Reply::text("Done."),
    ]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go.");

    let state = state_in_the_wait(&mut rpc, &session);
    assert_eq!(state["status"], "running");
    assert_contains(state["activity"]["verb"].as_str().unwrap(), "Waiting for test/scripted until ");
    assert_contains(state["detail"].as_str().unwrap(), "Slow down");
    let listed = project.run(&["ps"]).success().stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    for part in ["waiting for test/scripted", "Slow down", "next try in 59m"] {
        assert_contains(&listed, part);
    }
    let page = rpc.call("transcript", json!({"sessionId": session}));
    let note = page["items"].as_array().unwrap().last().unwrap();
    assert_contains(note["detail"].as_str().unwrap(), "1h 0m");
    assert_eq!([&note["actions"][0]["command"], &note["actions"][1]["command"]], ["/resume", "/models"]);

    rpc.call("resume", json!({"sessionId": session}));
    state_in_the_wait(&mut rpc, &session);
    rpc.prompt(&session, "New words end a wait too.");
    assert_eq!(rpc.answer(&session), "Done.");
    assert_eq!(waits(&rpc.journal(&session)), [3_600_000, 45_000]);
    assert_eq!(project.model.request(3).last_text(), "New words end a wait too.");
}

#[test]
fn a_wait_outlives_crashes_and_a_stop_whatever_resume_within_is() {
    let project = Project::new();
    project.set("service.resume_within", "1ms");
    project.model.script([come_back_in_an_hour(), Reply::text("Done.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go.");
    let retry_at = state_in_the_wait(&mut rpc, &session)["activity"]["retryAt"].clone();
    rpc.close();

    for round in 0..4 {
        if round < 3 {
            project.kill_service();
        } else {
            project.stop_service();
        }
        let mut rpc = project.rpc();
        rpc.create_session();
        assert_eq!(state_in_the_wait(&mut rpc, &session)["activity"]["retryAt"], retry_at);
        rpc.close();
    }
    assert_eq!(project.model.request_count(), 1);
    assert_eq!(project.run(&["resume", "--session", &session]).success().stdout.trim(), "Done.");
}

#[test]
fn a_service_with_no_client_stays_for_the_next_try() {
    let project = Project::new();
    project.set("service.idle_exit", "100ms");
    project.model.script([Reply::error(503, "Busy").with_header("retry-after", "2"), Reply::text("Done.")]);
    project.run(&["run", "--detach", "Go."]).success();
    assert!(project.model.request(2).received - project.model.request(1).received >= Duration::from_secs(2));
}

#[test]
fn a_run_with_no_terminal_waits_a_quarter_of_an_hour_unless_it_detaches_or_the_settings_say_more() {
    let project = Project::new();
    project.model.respond_with(|_| come_back_in_an_hour());
    let output = project.run(&["run", "Go."]).exits_with(1);
    assert_contains(&output.stderr, "a wait of 1h, and only 15m of turn.max_wait");

    let session = project.run(&["run", "--detach", "Go."]).success().stdout;
    state_in_the_wait(&mut project.rpc(), session.trim());

    project.set("turn.max_wait", "2h");
    project.spawn(&["run", "Go."]).wait_for_stderr("Waiting for test/scripted");
}

#[test]
fn a_turn_gives_up_at_max_wait_and_the_next_prompt_works() {
    let project = Project::new();
    project.set("turn.max_wait", "700ms");
    project.model.respond_with(|_| Reply::error(503, "Busy"));
    assert_contains(&project.run(&["run", "Go."]).exits_with(1).stderr, "waiting for 700ms (turn.max_wait)");

    project.model.script([Reply::text("Done.")]);
    project.run(&["run", "--continue", "Again."]).success();
}

#[test]
fn children_wait_are_not_swept_and_follow_their_root_to_another_model() {
    let project = Project::new();
    let other = other_provider(&project);
    project.model.script([reply_spawn([brief("Dig", "a")]), come_back_in_an_hour()]);
    project.model.script_for("Dig", [come_back_in_an_hour()]);
    other.script_for("Dig", [reply_done("Dug.")]);
    other.script_for("Other", [reply_done("Done.")]);
    other.respond_with(|_| Reply::text("Done."));
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go.");
    state_in_the_wait(&mut rpc, &session);
    let child = rpc.nodes(&session)[0]["nodeId"].as_str().unwrap().to_owned();
    state_in_the_wait(&mut rpc, &child);
    let page = rpc.call("transcript", json!({"sessionId": session}));
    assert_contains(&page.to_string(), r#"Subsession \"Dig\" waits for"#);

    // A spawn sweeps the tree of the children that have been silent for too long.
    project.set("subsessions.retire_timeout", "1s");
    thread::sleep(Duration::from_millis(1200));
    project.model.script_for("Other", [come_back_in_an_hour()]);
    let second = rpc.spawn(&session, brief("Other", "b"));
    project.unset("subsessions.retire_timeout");
    state_in_the_wait(&mut rpc, &second);
    assert_eq!(rpc.node(&child)["status"], "running");

    rpc.call("setModel", json!({"sessionId": session, "model": "other/m"}));
    assert_eq!(rpc.answer(&session), "Done.");
    assert!(rpc.nodes(&session).iter().all(|node| node["status"] == "done"));
}

#[test]
fn ps_shows_a_childs_wait_and_trying_now_reaches_the_child() {
    let project = Project::new();
    project.model.script([reply_spawn([brief("Dig", "a")])]);
    project.model.script_for("Dig", [come_back_in_an_hour(), reply_done("Dug.")]);
    project.model.respond_with(|_| Reply::text("Done."));
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go.");

    wait_for("ps to show the wait", || {
        let listed = project.run(&["ps"]).success().stdout.split_whitespace().collect::<Vec<_>>().join(" ");
        (listed.contains("is waiting for test/scripted") && listed.contains("next try in")).then_some(())
    });
    rpc.call("resume", json!({"sessionId": session}));
    assert_eq!(rpc.answer(&session), "Done.");
}

#[test]
fn a_cut_reply_costs_what_was_reported_or_else_an_estimate_and_counts_towards_the_limit() {
    let project = Project::new();
    project.set("providers.test.models.scripted.price.input", 1000);
    project.set("providers.test.models.scripted.price.output", 1000);
    project.set("turn.max_cost", 5.0);
    let counted = json!({"choices": [], "usage": {"prompt_tokens": 5000, "completion_tokens": 9}});
    project.model.script([
        Reply::empty().and_reasoning("Hmm.").and_cut(),
        Reply::text("Half").and_event(counted).and_cut(),
    ]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go.");

    assert_eq!(rpc.wait(&session)["outcome"], "failed");

    let events = rpc.journal(&session);
    assert_eq!(only(&events, "SystemError")["payload"]["error_code"], "SPENDING_LIMIT");
    let [estimated, reported] = payloads(&events, "ReplyCut")[..] else { panic!("{events:?}") };
    assert_eq!((&estimated["is_estimate"], &estimated["usage"]["output_tokens"]), (&json!(true), &json!(1)));
    assert_eq!((&reported["is_estimate"], &reported["usage"]["cost"]), (&Value::Null, &json!(5.009)));
    let estimate = estimated["usage"]["input_tokens"].as_u64().unwrap();
    assert!(estimate > 100, "{estimated}");
    assert_eq!(rpc.state(&session)["turnUsage"]["inputTokens"], estimate + 5000);
}
