//! Turns over Anthropic's API and OpenAI's Responses API, and the ways to give a provider its key.

use serde_json::json;

use crate::harness::{KEY, KEY_VARIABLE, Project, Reply, assert_contains, payloads};

fn speaking(api: &str) -> Project {
    let project = Project::new();
    project.set("providers.test.api", api);
    project.write("a.txt", "first");
    project
}

fn reading(id: &str) -> Reply {
    Reply::empty().and_reasoning("Look").and_call_as(id, "read", r#"{"path":"a.txt"}"#)
}

#[test]
fn signed_thinking_survives_a_crash_and_old_requests_are_rebuilt_exactly() {
    let project = speaking("anthropic");
    let replies = [reading("a"), Reply::text("Done").with_usage(30, 4, 20), Reply::text("Again")];
    project.model.script(replies.map(Reply::for_anthropic));

    assert_eq!(project.run(&["run", "Go"]).success().stdout, "Done\n");
    project.kill_service();
    assert_eq!(project.run(&["run", "--continue", "More"]).success().stdout, "Again\n");

    let thinking = json!({ "type": "thinking", "thinking": "Look", "signature": "signed Look" });
    for request in [2, 3].map(|number| project.model.request(number)) {
        assert_eq!(request.check_for_anthropic(), Ok(()));
        assert_eq!((request.path.as_str(), request.header("x-api-key")), ("/v1/messages", Some(KEY)));
        assert_eq!(request.messages()[1]["content"][0], thinking);
    }
    let mut rpc = project.rpc();
    let session = rpc.call("sessions", json!({}))["sessions"][0]["sessionId"].as_str().unwrap().to_owned();
    assert_eq!(rpc.call("context", json!({ "sessionId": session }))["exact"], true);
    let usage = json!({ "input_tokens": 30, "output_tokens": 4, "cached_tokens": 20 });
    assert_eq!(payloads(&rpc.journal(&session), "ModelReply")[1]["usage"], usage);
}

#[test]
fn encrypted_reasoning_survives_a_crash() {
    let project = speaking("openai-responses");
    project.model.script([reading("a"), Reply::text("Done"), Reply::text("Again")].map(Reply::for_responses));

    assert_eq!(project.run(&["run", "Go"]).success().stdout, "Done\n");
    project.kill_service();
    assert_eq!(project.run(&["run", "--continue", "More"]).success().stdout, "Again\n");

    for request in [2, 3].map(|number| project.model.request(number)) {
        assert_eq!(request.check_for_responses(), Ok(()));
        assert_eq!(request.path, "/v1/responses");
        assert_eq!(request.json()["input"][1]["encrypted_content"], "sealed Look");
        assert_contains(request.json()["input"][3]["output"].as_str().unwrap(), "first");
    }
}

#[test]
fn a_conversation_moves_between_the_apis_without_their_reasoning() {
    let project = speaking("openai-chat");
    project.model.script([reading("functions.read:0"), Reply::text("One")]);
    project.model.script([reading("b"), Reply::text("Two")].map(Reply::for_anthropic));
    project.model.script([reading("c"), Reply::text("Three")].map(Reply::for_responses));

    project.run(&["run", "Go"]).success();
    for api in ["anthropic", "openai-responses"] {
        project.set("providers.test.api", api);
        project.run(&["run", "--continue", "More"]).success();
    }

    let [anthropic, responses] = [3, 5].map(|number| project.model.request(number));
    assert_eq!((anthropic.check_for_anthropic(), responses.check_for_responses()), (Ok(()), Ok(())));
    assert!(!anthropic.body_text().contains("\"Look\"") && !responses.body_text().contains("\"Look\""));
}

#[test]
fn a_bad_call_runs_nothing_and_the_model_is_told_in_a_request_that_it_accepts() {
    for (api, limit) in [("anthropic", "max_tokens"), ("openai-responses", "max_output_tokens")] {
        let project = speaking(api);
        let replies = [
            Reply::empty().and_call_as("", "no such.tool", "").and_call_as("", "write", "not JSON"),
            Reply::empty().and_call_as("c", "write", r#"{"path":"b.txt","content":"ha"#).with_finish(limit),
            Reply::text("Sorry"),
        ];
        let is_anthropic = api == "anthropic";
        project.model.script(replies.map(if is_anthropic {
            Reply::for_anthropic
        } else {
            Reply::for_responses
        }));

        assert_eq!(project.run(&["run", "Go"]).success().stdout, "Sorry\n");

        let request = project.model.request(3);
        let checked =
            if is_anthropic { request.check_for_anthropic() } else { request.check_for_responses() };
        assert_eq!(checked, Ok(()));
        assert_contains(request.body_text(), "JSON");
        assert!(!project.exists("b.txt"));
    }
}

#[test]
fn anthropics_own_variables_are_enough() {
    let project = Project::new();
    project.write_config("");
    project.set_env("ANTHROPIC_API_KEY", "made-up-key");
    project.set_env("ANTHROPIC_BASE_URL", project.model.base_url().trim_end_matches("/v1"));
    project.model.script([Reply::text("Hello").for_anthropic()]);

    assert_eq!(project.run(&["run", "Go"]).success().stdout, "Hello\n");
    assert_eq!(project.model.request(1).header("x-api-key"), Some("made-up-key"));
}

#[test]
fn a_key_from_a_command_and_a_header_from_a_variable_are_sent_and_never_recorded() {
    let project = Project::new();
    project.unset("providers.test.api_key_env");
    let command = format!("echo >> \"$HOME/runs\"; echo vault-${KEY_VARIABLE}");
    project.set("providers.test.api_key_command", json!(["sh", "-c", command]));
    project.set("providers.test.headers.X-Gate.env", "GATE");
    project.set_env("GATE", "gate-0123456789");
    project.set_env("SIDEKEEP_LOG", "debug");
    let quoting = Reply::error(400, &format!("vault-{KEY} and gate-0123456789 are wrong"));
    project.model.script([Reply::shell("echo \"gate: $GATE.\""), quoting]);

    let run = project.run(&["run", "Go"]).exits_with(1);

    let request = project.model.request(2);
    assert_eq!(request.header("authorization").unwrap(), format!("Bearer vault-{KEY}"));
    assert_eq!(request.header("x-gate"), Some("gate-0123456789"));
    assert_contains(request.last_text(), "gate: .");
    assert_eq!(std::fs::read_to_string(project.scratch().join("user/runs")).unwrap(), "\n");
    let recorded = [run.stderr, project.run(&["events", "dump"]).success().stdout, project.log()].concat();
    assert!(!recorded.contains(KEY) && !recorded.contains("gate-0123456789"), "{recorded}");
}

#[test]
fn a_remote_provider_is_reached_through_the_proxy() {
    let project = Project::new();
    project.set("providers.test.base_url", "http://provider.invalid/v1");
    project.set_env("HTTP_PROXY", project.model.base_url().trim_end_matches("/v1"));
    project.model.script([Reply::text("Hello")]);

    assert_eq!(project.run(&["run", "Go"]).success().stdout, "Hello\n");
    assert_eq!(project.model.request(1).path, "http://provider.invalid/v1/chat/completions");
}
