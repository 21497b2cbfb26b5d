//! What real providers send, and what a turn makes of it. The models crate tests the finer points of parsing.

use std::fs;

use serde_json::{Value, json};

use crate::harness::{
    Gate, KEY, KEY_VARIABLE, Project, Reply, ScriptedModel, assert_contains, only, payloads, tool_results,
};

fn delta(delta: Value) -> String {
    format!("data: {}\n\n", json!({ "choices": [{ "delta": delta }] }))
}

fn call(call: Value) -> String {
    delta(json!({ "tool_calls": [call] }))
}

fn finish(reason: &str) -> String {
    format!("data: {}\n\n", json!({ "choices": [{ "finish_reason": reason }] }))
}

/// One turn, which must succeed. Gives its answer and the session's events.
#[track_caller]
fn succeed(project: &Project) -> (String, Vec<Value>) {
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go");
    (rpc.answer(&session), rpc.journal(&session))
}

/// One turn, which must fail with this code and record no reply. Gives the error's message.
#[track_caller]
fn fail(project: &Project, code: &str) -> String {
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go");
    assert_eq!(rpc.wait(&session)["outcome"], "failed");
    let events = rpc.journal(&session);
    assert!(payloads(&events, "ModelReply").is_empty(), "{events:?}");
    let error = &only(&events, "SystemError")["payload"];
    assert_eq!(error["error_code"], code, "{error}");
    let message = error["message"].as_str().unwrap();
    assert_contains(message, "provider \"test\"");
    message.to_owned()
}

#[test]
fn calls_with_no_index_and_late_names_run_though_the_reply_says_stop() {
    let project = Project::new();
    project.write("a.txt", "first");
    project.write("b.txt", "second");
    let stream = [
        call(json!({ "id": "a", "function": { "arguments": "{\"path\":" } })),
        call(json!({ "id": null, "function": { "name": "read" } })),
        call(json!({ "id": "", "function": { "name": "", "arguments": "\"a.txt\"}" } })),
        call(json!({ "id": "b", "function": { "name": "read", "arguments": r#"{"path":"b.txt"}"# } })),
        finish("stop"),
    ];
    project.model.script([Reply::raw(stream.concat()), Reply::text("Done")]);

    let (answer, events) = succeed(&project);

    assert_eq!(answer, "Done");
    let request = project.model.request(2);
    let [first, second] = request.texts("tool")[..] else { panic!("{events:?}") };
    assert_contains(first, "first");
    assert_contains(second, "second");
}

#[test]
fn a_noisy_stream_sent_a_byte_at_a_time_writes_the_right_file_and_records_its_usage() {
    let project = Project::new();
    let arguments = json!({ "path": "é.txt", "content": "日本語 🦀\n" }).to_string();
    let stream = [
        ": waiting\n\nevent: ping\ndata: {}\n\ndata: {\"choices\":[]}\n\ndata: {\"choices\":[{}]}\n\n",
        &call(json!({ "index": 0, "id": "a", "function": { "name": "write", "arguments": arguments } })),
        &finish("tool_calls"),
        "data: {\"usage\":{\"prompt_tokens\":7,\"completion_tokens\":3}}\n\n",
    ];
    let bytes = stream.concat().bytes().fold(Reply::raw(":"), |reply, byte| reply.and_raw([byte]));
    project.model.script([bytes, Reply::text("Done")]);

    let (_, events) = succeed(&project);

    assert_eq!(project.read("é.txt"), "日本語 🦀\n");
    let usage = &payloads(&events, "ModelReply")[0]["usage"];
    assert_eq!(*usage, json!({ "input_tokens": 7, "output_tokens": 3, "cached_tokens": 0 }));
}

#[test]
fn a_server_that_does_not_stream_is_understood() {
    let project = Project::new();
    let document = json!({ "choices": [{ "message": { "content": "Hello" }, "finish_reason": "stop" }] });
    project.model.script([Reply::http(200, document.to_string())]);

    assert_eq!(project.run(&["run", "Go"]).success().stdout, "Hello\n");
}

#[test]
fn empty_arguments_become_an_object_and_a_generated_id_survives_a_restart() {
    let project = Project::new();
    let bare = call(json!({ "function": { "name": "glob", "arguments": "" } })) + &finish("tool_calls");
    project.model.script([Reply::raw(bare), Reply::gate(&Gate::new()), Reply::text("Done")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go");
    let before = project.model.request(2);

    project.kill_service();

    assert_eq!(rpc.answer(&session), "Done");
    assert_eq!(project.model.request(3).body_text(), before.body_text());
    let sent = &before.messages()[2]["tool_calls"][0];
    assert_eq!(sent["function"]["arguments"], "{}");
    assert_eq!(sent["id"], tool_results(&rpc.journal(&session))[0].call_id);
}

#[test]
fn a_call_that_is_cut_short_unknown_or_not_json_runs_nothing_and_the_model_is_told_why() {
    let project = Project::new();
    let write = r#"{"path":"a.txt","content":"x"}"#;
    project.model.script([
        Reply::empty()
            .and_call_as("a", "write", write)
            .and_call_as("b", "write", &write[..20])
            .with_finish("length"),
        Reply::empty().and_call_as("c", "create", write),
        Reply::empty().and_call_as("d", "write", "path=a.txt"),
        Reply::text("Done"),
    ]);

    succeed(&project);

    assert!(!project.exists("a.txt"));
    let (request, causes) = (project.model.request(4), ["length", "length", "unknown tool", "JSON"]);
    assert_eq!(request.texts("tool").len(), causes.len());
    for (told, cause) in request.texts("tool").into_iter().zip(causes) {
        assert_contains(told, cause);
    }
}

#[test]
fn retries_double_no_text_and_run_no_call_of_a_broken_reply() {
    let project = Project::new();
    let overloaded = json!({ "error": { "type": "overloaded_error", "message": "Overloaded" } });
    project.model.script([
        Reply::text("One half").and_call("write", json!({ "path": "a.txt", "content": "x" })).and_cut(),
        Reply::text("Another half").and_event(overloaded),
        Reply::error(429, "Slow down").with_header("retry-after", "0"),
        Reply::text("Whole"),
        Reply::text("Again"),
    ]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go");

    assert_eq!(rpc.answer(&session), "Whole");

    let events = rpc.journal(&session);
    let reply_id = &only(&events, "ModelReply")["payload"]["reply_id"];
    assert!(!project.exists("a.txt"));
    let deltas = rpc.notifications("delta");
    let of_the_reply = deltas.iter().filter(|delta| delta["replyId"] == *reply_id);
    assert_eq!(of_the_reply.map(|delta| delta["text"].as_str().unwrap()).collect::<String>(), "Whole");
    rpc.turn(&session, "More");
    assert_eq!(project.model.request(4).body, project.model.request(1).body);
    assert_eq!(project.model.request(5).texts("assistant"), ["Whole"]);
}

#[test]
fn a_stream_that_is_always_cut_fails_the_turn_after_the_set_retries() {
    let project = Project::new();
    project.set("providers.test.max_retries", 1);
    project.model.respond_with(|_| Reply::text("Half").and_cut());

    assert_contains(&fail(&project, "MODEL_UNAVAILABLE"), "2 attempts");
    assert_eq!(project.model.request_count(), 2);
}

#[test]
fn a_lasting_error_is_not_retried_and_names_what_to_fix() {
    let project = Project::new();
    let quota = json!({ "error": { "code": "insufficient_quota", "message": "Pay" } }).to_string();
    let cases = [
        (Reply::error(401, "No"), "MODEL_AUTH", KEY_VARIABLE),
        (Reply::error(404, "No"), "MODEL_REJECTED", "providers.test.base_url"),
        (Reply::http(200, "<html>Sign in</html>"), "MODEL_REJECTED", "providers.test.base_url"),
        (Reply::http(429, quota), "MODEL_REJECTED", "credit"),
        (Reply::error(400, "The maximum context length is 8 tokens"), "CONTEXT_OVERFLOW", "new session"),
    ];
    for (requests, (reply, code, remedy)) in (1..).zip(cases) {
        project.model.script([reply]);
        assert_contains(&fail(&project, code), remedy);
        assert_eq!(project.model.request_count(), requests);
    }
}

#[test]
fn run_reports_a_refused_connection_at_once_and_without_the_urls_query() {
    // Bound, so that nobody else has the port, but not listening.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let project = Project::new();
    project.set("providers.test.base_url", format!("http://{}/v1?key=hunter2", socket.local_addr().unwrap()));

    let output = project.run(&["run", "Go"]).exits_with(1);

    assert_contains(&output.stderr, "provider \"test\" cannot be reached");
    assert_contains(&output.stderr, "providers.test.base_url");
    assert!(!output.stderr.contains("Waiting"), "{}", output.stderr);
    assert!(!(output.stderr + &project.log()).contains("hunter2"));
}

#[test]
fn a_key_that_the_provider_quotes_reaches_no_client_journal_or_log() {
    let project = Project::new();
    let quoting = |status| Reply::error(status, &format!("Bad key {KEY}")).with_header("retry-after", "0");
    project.model.script([quoting(500), quoting(401)]);

    let output = project.run(&["run", "Go"]).exits_with(1);
    project.stop_service();

    let journal = String::from_utf8_lossy(&fs::read(project.store().journal()).unwrap()).into_owned();
    for text in [output.stderr, project.log(), journal] {
        assert_contains(&text, "Bad key [hidden]");
        assert!(!text.contains(KEY));
    }
}

#[test]
fn endless_keep_alives_meet_a_deadline_before_and_within_a_reply() {
    for (setting, start) in [("first_token_timeout", Reply::empty()), ("idle_timeout", Reply::text("Half"))] {
        let (project, setting) = (Project::new(), format!("providers.test.{setting}"));
        project.set(&setting, "100ms");
        project.set("providers.test.max_retries", 0);
        project.model.script([start.and_endless_keep_alives()]);

        assert_contains(&fail(&project, "MODEL_UNAVAILABLE"), &setting);
    }
}

#[test]
fn opaque_fields_go_back_after_a_restart_and_only_to_their_provider() {
    let project = Project::new();
    let signature = json!({ "google": { "thought_signature": "Y2FsbA==" } });
    let function = json!({ "name": "glob", "arguments": r#"{"pattern":"*"}"# });
    let stream = [
        delta(
            json!({ "reasoning_content": "Look ", "reasoning_details": [{ "index": 0, "text": "Look " }] }),
        ),
        delta(
            json!({ "reasoning_content": "first", "reasoning_details": [{ "index": 0, "text": "first" }] }),
        ),
        delta(json!({ "reasoning_details": [{ "index": 0, "signature": "c2ln" }] })),
        call(json!({ "id": "a", "function": function, "extra_content": signature })),
        finish("tool_calls"),
    ];
    project.model.script([Reply::raw(stream.concat())]);
    project.model.respond_with(|_| Reply::text("Done"));
    project.set("providers.other.api", "openai-chat");
    project.set("providers.other.base_url", project.model.base_url());

    project.run(&["run", "Go"]).success();
    project.stop_service();
    project.run(&["run", "--continue", "More"]).success();
    project.run(&["run", "--continue", "--model", "other/scripted", "More"]).success();

    let plain_call = json!({ "id": "a", "type": "function", "function": function });
    let plain = json!({ "role": "assistant", "content": "", "tool_calls": [plain_call] });
    let mut full = plain.clone();
    full["reasoning_content"] = json!("Look first");
    full["reasoning_details"] = json!([{ "index": 0, "text": "Look first", "signature": "c2ln" }]);
    full["tool_calls"][0]["extra_content"] = signature;
    let [live, restarted, other] = [2, 3, 4].map(|number| project.model.request(number));
    assert_eq!(live.messages()[2], full);
    assert!(restarted.body.starts_with(live.body.strip_suffix(b"]}").unwrap()));
    assert_eq!(other.messages()[2], plain);
    assert_eq!(other.header("authorization"), None);
}

#[test]
fn proxy_variables_do_not_divert_a_loopback_address() {
    let (project, proxy) = (Project::new(), ScriptedModel::start());
    for variable in ["HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "ALL_PROXY"] {
        project.set_env(variable, proxy.base_url().trim_end_matches("/v1"));
    }
    project.model.respond_with(|_| Reply::text("Direct"));

    for host in ["127.0.0.1", "localhost"] {
        project.set("providers.test.base_url", project.model.base_url().replace("127.0.0.1", host));
        assert_eq!(succeed(&project).0, "Direct");
    }
    assert_eq!(proxy.request_count(), 0);
}

#[test]
fn plain_http_needs_no_certificates() {
    let project = Project::new();
    project.set_env("SSL_CERT_FILE", project.path("missing.pem"));
    project.model.script([Reply::text("Hello")]);

    assert_eq!(succeed(&project).0, "Hello");

    project.set("providers.test.base_url", project.model.base_url().replace("http:", "https:"));
    assert_contains(&fail(&project, "MODEL_UNREACHABLE"), "SSL_CERT_FILE");
}
