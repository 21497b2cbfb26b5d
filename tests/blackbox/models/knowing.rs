//! Windows and prices: from the catalogue, from the server, and from what the server does.

use serde_json::{Value, json};

use super::{at_provider, listing, with_variables};
use crate::harness::{Project, Reply, Request, assert_contains, payloads};

/// Runs one turn, and gives the session's events.
fn events_of_a_turn(project: &Project) -> Vec<Value> {
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go.");
    assert_eq!(rpc.wait(&session)["outcome"], "succeeded");
    rpc.journal(&session)
}

fn window(events: &[Value]) -> &Value {
    &payloads(events, "RulesChanged").last().unwrap()["context_window"]
}

fn cost(events: &[Value]) -> f64 {
    payloads(events, "ModelReply")[0]["usage"]["cost"].as_f64().unwrap()
}

/// Answers with these documents by their paths, and every request to the model with a word.
fn serve(project: &Project, documents: Value) {
    project.model.respond_with(|_| Reply::text("Hello."));
    project.model.intercept(move |request| {
        documents
            .get(request.path.split('?').next().unwrap())
            .map(|document| Reply::http(200, document.to_string()))
    });
}

#[test]
fn a_catalogued_model_has_its_window_and_price_with_no_setting_and_no_extra_request() {
    let project = with_variables("ANTHROPIC");
    project.model.script([Reply::text("Hello.").with_usage(1_000_000, 100_000, 500_000).for_anthropic()]);

    let events = events_of_a_turn(&project);

    assert_eq!(window(&events), 1_000_000);
    assert!((cost(&events) - (0.5 * 4.0 + 0.1 * 20.0 + 0.5 * 0.2)).abs() < 1e-9, "{}", cost(&events));
    assert_eq!(project.model.request(1).method, "POST");
}

#[test]
fn a_long_request_is_charged_at_its_tier_and_the_users_settings_win() {
    let charged = |input_tokens, settings: &[(&str, u64)]| {
        let project = at_provider("test", "claude-haiku-5-5");
        for (key, value) in settings {
            project.set(&format!("providers.test.models.claude-haiku-5-5.{key}"), *value);
        }
        project.model.script([Reply::text("Hello.").with_usage(input_tokens, 0, 0)]);
        let events = events_of_a_turn(&project);
        (format!("{:.4}", cost(&events)), window(&events).as_u64().unwrap())
    };
    assert_eq!(charged(100_000, &[]), ("0.0100".to_owned(), 1_000_000));
    assert_eq!(charged(200_000, &[]), ("0.1000".to_owned(), 1_000_000));
    let own = [("price.input", 7), ("price.output", 7), ("context_window", 400_000)];
    assert_eq!(charged(200_000, &own), ("1.4000".to_owned(), 400_000));
}

#[test]
fn what_openrouter_charged_and_what_gemini_thought_are_counted() {
    let usage_of = |project: Project, usage: Value| {
        let choice = json!({"index": 0, "message": {"content": "Hello."}, "finish_reason": "stop"});
        project.model.script([Reply::http(200, json!({"choices": [choice], "usage": usage}).to_string())]);
        payloads(&events_of_a_turn(&project), "ModelReply")[0]["usage"].clone()
    };
    let reported = json!({"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 12, "cost": 0.25});
    assert_eq!(usage_of(at_provider("openrouter", "openrouter/auto"), reported.clone())["cost"], 0.25);
    assert_eq!(usage_of(Project::new(), reported)["cost"], Value::Null);
    let thought = json!({"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 512});
    assert_eq!(usage_of(at_provider("gemini", "gemini-3.8-flash"), thought)["output_tokens"], 502);
}

#[test]
fn each_kind_of_server_is_asked_for_its_window_and_an_unknown_model_gets_a_modest_one() {
    let list = |entry: Value| json!({"data": [entry]});
    let servers = [
        (
            json!({"/v1/models": list(json!({"id": "m", "owned_by": "vllm", "max_model_len": 40_000}))}),
            40_000,
        ),
        (json!({"/v1/models": list(json!({"id": "m", "context_length": 50_000}))}), 50_000),
        (json!({"/v1/models": list(json!({"id": "m", "max_input_tokens": 60_000}))}), 60_000),
        (
            json!({
                "/v1/models": list(json!({"id": "any.gguf", "owned_by": "llamacpp"})),
                "/props": {"default_generation_settings": {"n_ctx": 70_000}},
            }),
            70_000,
        ),
        (
            json!({
                "/v1/models": list(json!({"id": "m", "owned_by": "organization_owner"})),
                "/api/v0/models": list(json!({"id": "m", "max_context_length": 200_000, "loaded_context_length": 80_000})),
            }),
            80_000,
        ),
        (json!({"/v1/models": list(json!({"id": "m", "context_length": -1, "max_model_len": 3}))}), 128_000),
        (json!({}), 128_000),
    ];
    for (documents, expected) in servers {
        let project = at_provider("test", "m");
        serve(&project, documents);
        assert_eq!(window(&events_of_a_turn(&project)), expected);
    }
}

fn ollama() -> Project {
    let project = at_provider("ollama", "tiny");
    serve(
        &project,
        json!({
            "/v1/models": {"data": [{"id": "tiny:latest", "owned_by": "library"}]},
            "/api/show": {"capabilities": ["completion", "tools"]},
            "/api/generate": {"done": true},
            "/api/ps": {"models": [{"name": "tiny:latest", "context_length": 4096}]},
        }),
    );
    project
}

#[test]
fn ollamas_small_window_is_respected_whatever_the_settings_say_and_the_person_is_told_once() {
    let project = ollama();
    project.set("providers.ollama.models.tiny.context_window", 32_000);
    project.set("effort", "high");

    let first = project.run(&["run", "Go."]).success();
    let second = project.run(&["run", "--continue", "Again."]).success();

    assert_contains(&first.stderr, "OLLAMA_CONTEXT_LENGTH");
    assert!(!second.stderr.contains("OLLAMA_CONTEXT_LENGTH"), "{}", second.stderr);
    let dump = project.run(&["events", "dump"]).success().stdout;
    assert_contains(&dump, r#""context_window":4096"#);
    // This model cannot think, and Ollama would refuse the field.
    assert_eq!(project.model.requests().last().unwrap().json()["reasoning_effort"], Value::Null);
    assert_contains(&project.run(&["doctor"]).stdout, "window of only 4.1k tokens");
}

/// Counts a token for every four bytes, and drops what exceeds its window without a word.
fn truncating(window: u64) -> impl Fn(&Request) -> Reply {
    move |request| {
        let tokens = request.body.len() as u64 / 4;
        let reply = if request.wants_summary() {
            Reply::text("Read some.")
        } else if tokens > window {
            Reply::text("What was the task?")
        } else if request.body_text().contains("the last file") {
            Reply::text("All read.")
        } else {
            Reply::call("read", json!({"path": format!("{}.txt", request.number.min(12))}))
        };
        reply.with_usage(if tokens > window { window - 900 } else { tokens }, 5, 0)
    }
}

#[test]
fn a_server_that_drops_messages_in_silence_is_found_out_by_its_counts() {
    let project = at_provider("test", "m");
    (1..12).for_each(|number| project.write(format!("{number}.txt"), "some words\n".repeat(200)));
    project.write("12.txt", "the last file");
    project.model.respond_with(truncating(4096));
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Read them all.");

    assert_eq!(rpc.answer(&session), "All read.");
    let events = rpc.journal(&session);
    let learned = json!({"state": "window_learned", "model": "test/m", "tokens": 4096, "source": "count"});
    assert_eq!(payloads(&events, "window_learned"), [&learned]);
    assert!(!payloads(&events, "AgentAction").iter().any(|action| action.to_string().contains("What was")));
}

#[test]
fn a_refusal_teaches_the_window_so_later_requests_are_compacted_before_they_are_refused() {
    let project = at_provider("test", "m");
    (1..40).for_each(|number| project.write(format!("{number}.txt"), "some words\n".repeat(600)));
    project.model.respond_with(|request| match request.number {
        _ if request.wants_summary() => Reply::text("Read some."),
        _ if request.body.len() > 60_000 => Reply::error(400, "maximum context length exceeded"),
        35.. => Reply::text("Enough."),
        number => Reply::call("read", json!({"path": format!("{number}.txt")})),
    });

    let events = events_of_a_turn(&project);

    assert_eq!(payloads(&events, "SystemError").len(), 1);
    assert!(payloads(&events, "Compacted").len() > 1);
}

#[test]
fn models_shows_windows_and_prices_and_a_name_that_the_list_lacks_gets_a_warning() {
    let project = at_provider("test", "claude-haiku-5-5");
    let priced = json!({"id": "big-one", "context_length": 50_000, "pricing": {"prompt": "0.000003", "completion": "0.000015"}});
    project
        .model
        .intercept(move |_| Some(listing(json!([{"id": "claude-haiku-5-5"}, priced, {"id": "plain"}]))));

    let list: Value = serde_json::from_str(&project.run(&["models", "--json"]).success().stdout).unwrap();
    let details =
        |name: &str| list["details"].as_array().unwrap().iter().find(|one| one["name"] == name).unwrap();
    assert_eq!(details("test/claude-haiku-5-5")["contextWindow"], 1_000_000);
    assert_eq!(details("test/big-one")["price"], json!({"input": 3.0, "output": 15.0}));
    assert_eq!(details("test/plain"), &json!({"name": "test/plain", "isListed": true}));

    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let mut choose =
        |name| rpc.call("runCommand", json!({"sessionId": session, "text": format!("/model {name}")}));
    assert_contains(choose("test/big-on")["items"][0]["verb"].as_str().unwrap(), "test/big-one");
    assert_eq!(choose("test/plain")["items"], Value::Null);
}
