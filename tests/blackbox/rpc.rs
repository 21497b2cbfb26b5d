//! `sidekeep rpc`: its framing, its answers to bad input, and how it ends.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::harness::{Gate, Project, Reply, assert_contains, kinds, wait_for};

fn request(id: impl Into<Value>, method: &str, params: Value) -> String {
    let method = format!("sidekeep/{method}");
    format!("{}\n", json!({ "jsonrpc": "2.0", "id": id.into(), "method": method, "params": params }))
}

/// Pipes `input` through a front of its own.
fn exchange(project: &Project, input: impl AsRef<[u8]>) -> Vec<Value> {
    let output = project.run_with_input(&["rpc"], input).success();
    assert_eq!(output.stderr, "");
    output.json_lines()
}

fn code(response: &Value) -> &str {
    response["error"]["data"]["code"].as_str().unwrap_or("none")
}

#[test]
fn requests_take_effect_in_order_and_are_answered_after_the_end_of_input() {
    let project = Project::new();
    let pairs = (0..20)
        .map(|n| request(2 * n, "sessions", json!({})) + &request(2 * n + 1, "createSession", json!({})));
    let responses = exchange(&project, pairs.collect::<String>());

    let ids: Vec<_> = responses.iter().map(|response| response["id"].as_u64().unwrap()).collect();
    assert_eq!(ids, (0..40).collect::<Vec<_>>());
    // The first read may be sent again, once there is a service, but still before the change behind it.
    let counts: Vec<_> =
        responses.iter().filter_map(|r| Some(r["result"]["sessions"].as_array()?.len())).collect();
    assert_eq!(counts, (0..20).collect::<Vec<_>>());
}

#[test]
fn a_wait_holds_up_no_later_request_and_is_answered_after_the_end_of_input() {
    let (project, gate) = (Project::new(), Gate::new());
    project.model.script([Reply::gate(&gate).and_text("Late.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go.");
    let wait = rpc.begin("wait", json!({ "sessionId": session }));
    let state = rpc.begin("state", json!({ "sessionId": session }));
    rpc.front.close_stdin();

    assert_eq!(rpc.result(state)["state"]["status"], "running");
    gate.open();
    assert_eq!(rpc.result(wait)["text"], "Late.");
    rpc.wait_for_exit().success();
}

#[test]
fn a_piped_attach_gets_the_past_events_that_it_asked_for() {
    let project = Project::new();
    project.model.respond_with(|_| Reply::text("word ".repeat(60_000)));
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    for _ in 0..8 {
        rpc.turn(&session, "More.");
    }

    let messages =
        exchange(&project, request(1, "attach", json!({ "sessionId": session, "afterSequence": 0 })));
    let sequences: Vec<_> =
        messages[1..].iter().map(|event| event["params"]["sequence"].as_u64().unwrap()).collect();
    assert_eq!(sequences, (1..=messages[0]["result"]["sequence"].as_u64().unwrap()).collect::<Vec<_>>());
}

#[test]
fn each_bad_message_gets_its_error_in_order_and_the_connection_goes_on() {
    let deep = "[".repeat(100_000);
    let cases: [(&[u8], Value, &str); 14] = [
        (br#"{"id":1,"method":"sidekeep/hello"}"#, json!(1), "none"),
        (b"{not json", Value::Null, "PARSE_ERROR"),
        (b"{\"id\":2,\"method\":\"\xff\"}", Value::Null, "PARSE_ERROR"),
        (deep.as_bytes(), Value::Null, "PARSE_ERROR"),
        (b"[]", Value::Null, "INVALID_REQUEST"),
        (br#"{"id":{},"method":"sidekeep/hello"}"#, Value::Null, "INVALID_REQUEST"),
        (br#"{"id":3,"method":7}"#, json!(3), "INVALID_REQUEST"),
        (br#"{"id":4,"method":"sidekeep/dance","params":[]}"#, json!(4), "METHOD_NOT_FOUND"),
        (br#"{"id":5,"method":"link/connect","params":{}}"#, json!(5), "METHOD_NOT_FOUND"),
        (br#"{"id":6,"method":"sidekeep/sessions","params":[1]}"#, json!(6), "INVALID_PARAMS"),
        (
            br#"{"id":7,"method":"sidekeep/prompt","params":{"sessionId":"s","text":5}}"#,
            json!(7),
            "INVALID_PARAMS",
        ),
        (br#"{"id":8,"method":"sidekeep/attach"}"#, json!(8), "INVALID_PARAMS"),
        (br#"{"id":9,"method":"sidekeep/attach","params":{"sessionId":"s"}}"#, json!(9), "SESSION_NOT_FOUND"),
        (br#"{"id":10,"method":"sidekeep/createSession","params":null}"#, json!(10), "none"),
    ];
    let responses = exchange(&Project::new(), cases.each_ref().map(|(line, ..)| *line).join(&b'\n'));

    let seen: Vec<_> = responses.iter().map(|response| (&response["id"], code(response))).collect();
    assert_eq!(seen, cases.each_ref().map(|(_, id, code)| (id, *code)));
    assert_eq!(responses[1]["error"]["code"], -32700);
    assert_contains(responses[10]["error"]["message"].as_str().unwrap(), "text");
}

#[test]
fn a_bom_blank_lines_crlf_and_a_missing_last_newline_are_fine() {
    let hello = |id| request(id, "hello", json!({})).trim_end().to_owned();
    let responses = exchange(&Project::new(), format!("\u{feff}{}\r\n\r\n \t\n\n{}", hello(1), hello(2)));
    let versions: Vec<_> = responses.iter().map(|response| &response["result"]["protocolVersion"]).collect();
    assert_eq!(versions, [1, 1]);
}

#[test]
fn ids_are_echoed_exactly() {
    let ids =
        ["0", "-7", r#""7""#, r#""é \"x\"""#, r#""""#, "1.50", "1e3", "123456789012345678901234567890", "0"];
    let input = ids.map(|id| format!("{{\"id\": {id}, \"method\": \"sidekeep/sessions\"}}\n")).concat();
    let expected =
        ids.map(|id| format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},\"result\":{{\"sessions\":[]}}}}\n"));
    assert_eq!(Project::new().run_with_input(&["rpc"], input).success().stdout, expected.concat());
}

#[test]
fn a_notification_takes_effect_and_gets_no_answer() {
    let project = Project::new();
    let input = r#"{"method":"sidekeep/dance"}
        {"id":1,"result":null}
        {"method":"sidekeep/createSession","params":{"title":"Quiet"}}"#;
    assert_eq!(exchange(&project, input), [] as [Value; 0]);
    assert_eq!(project.rpc().call("sessions", json!({}))["sessions"][0]["title"], "Quiet");
}

#[test]
fn a_closed_output_ends_it_quietly() {
    let project = Project::new();
    let mut command = project.command(&["rpc"]);
    let mut front =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stdin = front.stdin.take().unwrap();
    let hello = request(1, "hello", json!({}));
    stdin.write_all(hello.as_bytes()).unwrap();
    BufReader::new(front.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();

    wait_for("the front to exit", || {
        stdin.write_all(hello.as_bytes()).ok();
        front.try_wait().unwrap()
    });
    let output = front.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn a_client_that_stops_reading_holds_up_nobody_can_still_interrupt_and_misses_nothing() {
    let project = Project::new();
    project.model.script((0..10).map(|_| Reply::text("word ".repeat(60_000))));
    project.model.script([Reply::text("Stuck").and_stall()]);
    let (mut frozen, mut other) = (project.rpc(), project.rpc());
    let session = other.create_session();
    frozen.attach(&session, 0);
    frozen.set_reading(false);

    for _ in 0..10 {
        assert_eq!(other.turn(&session, "More.")["outcome"], "succeeded");
    }
    other.prompt(&session, "Get stuck.");
    frozen.begin("interrupt", json!({ "sessionId": session }));
    assert_eq!(other.wait(&session)["outcome"], "interrupted");

    frozen.set_reading(true);
    frozen.wait(&session);
    let (events, journal) = (frozen.notifications("event"), other.journal(&session));
    assert!(events == journal, "{:?} is not {:?}", kinds(&events), kinds(&journal));
}
