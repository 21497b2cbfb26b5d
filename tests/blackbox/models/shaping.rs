//! Requests that are fitted to their model with no setting.

use serde_json::{Value, json};
use sidekeep_domain::Image;

use super::{at_provider, on_openai, picture, use_provider, with_variables};
use crate::harness::{Project, Reply, assert_contains};

fn first_body(project: &Project, reply: Reply) -> Value {
    project.model.script([reply]);
    project.run(&["run", "Go."]).success();
    let mut rpc = project.rpc();
    let session = rpc.call("sessions", json!({}))["sessions"][0]["sessionId"].take();
    assert_eq!(rpc.call("context", json!({"sessionId": session}))["exact"], true);
    project.model.request(1).json().clone()
}

#[test]
fn claudes_default_shows_its_thinking_streams_its_calls_and_may_write_to_its_own_limit() {
    let body = first_body(&with_variables("ANTHROPIC"), Reply::text("Hello.").for_anthropic());
    assert_eq!(body["thinking"], json!({"type": "adaptive", "display": "summarized"}));
    assert_eq!(body["max_tokens"], 128_000);
    assert!(body["tools"].as_array().unwrap().iter().all(|tool| tool["eager_input_streaming"] == true));
}

#[test]
fn a_server_that_only_imitates_anthropic_gets_none_of_that() {
    let project = Project::new();
    project.set("providers.test.api", "anthropic");
    let body = first_body(&project, Reply::text("Hello.").for_anthropic());
    assert_eq!((&body["thinking"], &body["max_tokens"]), (&Value::Null, &json!(32_000)));
    assert_eq!(body["tools"][0]["eager_input_streaming"], Value::Null);
}

#[test]
fn openais_default_reasons_and_keeps_one_cache_key_for_a_session() {
    let project = on_openai();
    let body = first_body(&project, Reply::text("Hello.").for_responses());
    assert_eq!((&body["model"], &body["reasoning"]), (&json!("gpt-6.2-sol"), &json!({"effort": "medium"})));

    project.model.script([Reply::text("Again."), Reply::text("Other.")].map(Reply::for_responses));
    project.run(&["run", "--continue", "More."]).success();
    project.run(&["run", "Another session."]).success();
    let [same, other] = [2, 3].map(|number| project.model.request(number).json()["prompt_cache_key"].clone());
    assert!(same.is_string() && same == body["prompt_cache_key"] && same != other);
}

#[test]
fn a_stand_in_for_openai_gets_a_model_and_a_request_that_the_chat_api_takes() {
    let body = first_body(&with_variables("OPENAI"), Reply::text("Hello."));
    assert_eq!(body["model"], "gpt-5.4");
    assert_eq!((&body["reasoning_effort"], &body["prompt_cache_key"]), (&Value::Null, &Value::Null));
}

#[test]
fn claude_through_openrouter_is_cached_unless_the_user_says_no() {
    let project = at_provider("openrouter", "~anthropic/claude-sonnet-latest");
    assert_eq!(first_body(&project, Reply::text("Hello."))["cache_control"], json!({"type": "ephemeral"}));

    let project = at_provider("openrouter", "anthropic/claude-opus-5");
    project.set("providers.openrouter.models.\"anthropic/claude-opus-5\".parameters.cache_control", false);
    assert_eq!(first_body(&project, Reply::text("Hello.")).get("cache_control"), None);
}

#[test]
fn an_effort_that_a_model_lacks_becomes_the_nearest_that_it_has() {
    let cases = [
        ("gemini", "gemini-3.8-flash", "max", json!("high")),
        ("deepseek", "deepseek-flash", "medium", json!("high")),
        ("mistral", "codestral-latest", "max", Value::Null),
        ("test", "scripted", "max", json!("max")),
    ];
    for (provider, model, wanted, sent) in cases {
        let project = at_provider(provider, model);
        project.set("effort", wanted);
        assert_eq!(first_body(&project, Reply::text("Hello."))["reasoning_effort"], sent, "{model}");
    }
}

/// The reply that made a call, as the next model is sent it.
fn reply_after_a_switch(from: (&str, &str), to: (&str, &str)) -> Value {
    let project = at_provider(from.0, from.1);
    project.write("a.txt", "text");
    let details = json!({"choices": [{"index": 0, "delta": {"reasoning_details": [{"type": "reasoning.encrypted", "data": "x"}]}}]});
    let reading =
        Reply::empty().and_event(details).and_call_as("functions.read:0", "read", r#"{"path":"a.txt"}"#);
    project.model.script([reading, Reply::text("One."), Reply::text("Two.")]);
    project.run(&["run", "Go."]).success();
    use_provider(&project, to.0, to.1);
    project.run(&["run", "--continue", "More."]).success();

    assert!(project.model.request(2).messages()[2]["reasoning_details"].is_array());
    let last = project.model.request(3);
    assert_eq!(last.messages()[2]["tool_calls"][0]["id"], last.messages()[3]["tool_call_id"]);
    last.messages()[2].clone()
}

#[test]
fn history_from_another_model_is_put_as_each_provider_takes_it() {
    let scripted = ("test", "scripted");
    assert_eq!(reply_after_a_switch(scripted, ("deepseek", "deepseek-flash"))["reasoning_content"], "");

    let call = reply_after_a_switch(scripted, ("gemini", "gemini-3.8-flash"))["tool_calls"][0].take();
    assert_eq!(call["extra_content"]["google"]["thought_signature"], "skip_thought_signature_validator");

    let id =
        reply_after_a_switch(scripted, ("mistral", "mistral-large-latest"))["tool_calls"][0]["id"].take();
    assert!(id.as_str().is_some_and(|id| id.len() == 9 && id.chars().all(char::is_alphanumeric)), "{id}");

    let routed = |model| ("openrouter", model);
    let reply = reply_after_a_switch(routed("~google/gemini-flash-latest"), routed("~openai/gpt-sol-latest"));
    assert_eq!(reply.get("reasoning_details"), None);
}

#[test]
fn mistral_never_gets_a_persons_message_right_after_a_result() {
    let project = at_provider("mistral", "mistral-large-latest");
    let latch = project.latch();
    project.model.script([Reply::shell(latch.command()), Reply::text("Fine.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go.");
    latch.wait_until_reached();
    rpc.call("interrupt", json!({"sessionId": session}));
    rpc.wait(&session);
    rpc.turn(&session, "Do this instead.");

    let request = project.model.request(2);
    let roles: Vec<_> = request.messages().iter().map(|message| message["role"].as_str().unwrap()).collect();
    assert_eq!(roles, ["system", "user", "assistant", "tool", "assistant", "user"]);
    assert_eq!(request.json().get("stream_options"), None);
}

#[test]
fn reasoning_between_think_tags_is_not_the_answer() {
    let project = Project::new();
    project.model.script([Reply::text("<thi").and_text("nk>Hm.</th").and_text("ink>\n\nHello.")]);
    assert_eq!(project.run(&["run", "Go."]).success().stdout, "Hello.\n");
}

fn sizes_of_pictures(body: &str) -> Vec<(u32, u32)> {
    let encoded = body.split("base64,").skip(1).map(|rest| rest.split('"').next().unwrap());
    let decoded =
        encoded.map(|data| image::load_from_memory(&Image::from_base64(data).unwrap().bytes).unwrap());
    decoded.map(|picture| (picture.width(), picture.height())).collect()
}

#[test]
fn a_large_picture_is_scaled_however_it_comes_in_and_a_small_one_is_not() {
    let project = Project::new();
    project.write("wide.png", picture(4000, 20));
    project.write("small.png", picture(2000, 3));
    project.model.script([Reply::call("read", json!({"path": "wide.png"})), Reply::text("Seen.")]);
    let data = Image::new(&picture(10, 2500)).unwrap().base64();
    let attachments = json!([{"kind": "image", "path": "wide.png"}, {"kind": "image", "data": data}, {"kind": "image", "path": "small.png"}]);
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    rpc.call("prompt", json!({"sessionId": session, "text": "Look.", "attachments": attachments}));
    rpc.wait(&session);

    assert_eq!(
        sizes_of_pictures(project.model.request(2).body_text()),
        [(2000, 10), (8, 2000), (2000, 3), (2000, 10)]
    );
}

#[test]
fn a_model_that_cannot_see_is_told_of_a_picture_which_stays_for_one_that_can() {
    let project = at_provider("groq", "openai/gpt-oss-120b");
    project.write("a.png", picture(4, 4));
    project.model.script([
        Reply::call("read", json!({"path": "a.png"})),
        Reply::text("Blind."),
        Reply::text("Seen."),
    ]);
    project.run(&["run", "Look."]).success();
    project.run(&["run", "--continue", "--model", "test/scripted", "And you?"]).success();

    assert_eq!(sizes_of_pictures(project.model.request(2).body_text()), []);
    assert_contains(project.model.request(2).last_text(), "cannot see images");
    assert_eq!(sizes_of_pictures(project.model.request(3).body_text()), [(4, 4)]);
}
