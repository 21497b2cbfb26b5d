//! What holds in every format.

use std::time::Duration;

use scripted_model::Reply as Scripted;
use sidekeep_domain::{Effort, Image, MediaType, digest};
use sidekeep_protocol::ErrorCode;
use sidekeep_protocol::facts::Finish;

use super::*;

const APIS: [Api; 3] = [Api::OpenAiChat, Api::OpenAiResponses, Api::Anthropic];

fn bench(api: Api, script: impl IntoIterator<Item = Scripted>) -> Bench {
    let speak = |reply: Scripted| match api {
        Api::OpenAiChat => reply,
        Api::OpenAiResponses => reply.for_responses(),
        Api::Anthropic => reply.for_anthropic(),
    };
    Bench::speaking(api, script.into_iter().map(speak))
}

fn with_images() -> Vec<Message> {
    let mut messages = long_conversation();
    for position in [0, 2] {
        if let Message::User { images, .. } | Message::Tool { images, .. } = &mut messages[position] {
            images.push(Image { media_type: MediaType::Png, bytes: b"png".as_slice().into() });
        }
    }
    serde_json::from_value(json!(messages)).unwrap()
}

#[test]
fn the_bytes_are_the_same_however_the_messages_were_fed_in() {
    let messages = with_images();
    for api in APIS {
        let frame = Frame { tools: vec![read_spec()], ..frame_for(api) };
        let afresh = |count| RequestWriter::new(frame.clone()).request(&messages[..count]);
        let expected: Vec<_> = (0..=messages.len()).map(afresh).collect();
        for stops in 0..1 << expected.len() {
            let mut writer = RequestWriter::new(frame.clone());
            for count in (0..expected.len()).filter(|count| stops >> count & 1 == 1) {
                assert_eq!(writer.request(&messages[..count]), expected[count], "{api:?}, stops {stops:b}");
            }
        }
        for request in expected {
            assert_eq!(request.hash, digest(&request.body));
            serde_json::from_slice::<Value>(&request.body).unwrap();
        }
    }
}

#[test]
fn images_go_where_each_api_takes_them() {
    let [chat, responses, anthropic] = APIS.map(|api| body(frame_for(api), &with_images()));
    let url = "data:image/png;base64,cG5n";

    let image = json!({"type": "image_url", "image_url": {"url": url}});
    assert_eq!(chat["messages"][1]["content"], json!([{"type": "text", "text": "Go"}, image]));
    assert_eq!([3, 4, 5].map(|at| &chat["messages"][at]["role"]), ["tool", "tool", "user"]);
    assert_eq!(chat["messages"][5]["content"][1], image);

    let image = json!({"type": "input_image", "image_url": url, "detail": "auto"});
    assert_eq!([&responses["input"][0]["content"][1], &responses["input"][3]["output"][1]], [&image; 2]);

    let image =
        json!({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "cG5n"}});
    let messages = &anthropic["messages"];
    assert_eq!([&messages[0]["content"][0], &messages[2]["content"][0]["content"][0]], [&image; 2]);
}

#[test]
fn effort_has_a_field_in_each_api_and_keeps_the_parameters_beside_it() {
    let parameters = object(json!({"reasoning": {"summary": "auto", "effort": "low"}}));
    let frame = |api| Frame { effort: Some(Effort::XHigh), parameters: parameters.clone(), ..frame_for(api) };
    let [chat, responses, anthropic] = APIS.map(|api| body(frame(api), &[user("Hi")]));
    assert_eq!(chat["reasoning_effort"], "xhigh");
    assert_eq!(responses["reasoning"], json!({"summary": "auto", "effort": "xhigh"}));
    assert_eq!(
        [&anthropic["output_config"]["effort"], &anthropic["thinking"]["type"]],
        ["xhigh", "adaptive"]
    );
}

#[tokio::test]
async fn unknown_fields_unknown_events_and_comments_are_passed_over() {
    let noise = "foo: bar\n\n: hello\n\nevent: news\ndata: {\"type\":\"news\"}\n\nevent: ping\ndata: ping\n\ndata: {}\n\n";
    let recordings = [
        include_str!("../../captures/chat-text.sse"),
        include_str!("../../captures/responses-text.sse"),
        include_str!("../../captures/messages-text.sse"),
    ];
    for (api, recording) in APIS.into_iter().zip(recordings) {
        let noisy = format!("{noise}{}", recording.replace("\n\n", &format!("\n\n{noise}")));
        assert_eq!(
            read_chunks_in(api, noisy.as_bytes().chunks(1)).await.0.unwrap().text,
            "The capital of France is Paris."
        );
        let prose = read_chunks_in(api, [b"Welcome: nothing here\n".as_slice()]).await.0;
        assert!(matches!(prose, Err(Failure::NotAModel { .. })), "{prose:?}");
    }
}

#[tokio::test]
async fn a_recording_cut_at_any_byte_fails_or_has_the_whole_call() {
    for (api, recording) in [
        (Api::OpenAiResponses, include_str!("../../captures/responses-toolcall.sse")),
        (Api::Anthropic, include_str!("../../captures/messages-toolcall.sse")),
    ] {
        for end in 0..recording.len() {
            match read_chunks_in(api, [&recording.as_bytes()[..end]]).await.0 {
                Ok(reply) => assert_eq!(reply.calls[0].arguments, r#"{"path": "a.txt"}"#),
                Err(failure) => assert!(matches!(failure, Failure::Broken(_)), "{failure:?} at {end}"),
            }
        }
    }
}

#[tokio::test]
async fn the_output_limit_inside_a_call_is_reported() {
    for (api, reason) in APIS.into_iter().zip(["length", "max_output_tokens", "max_tokens"]) {
        let cut = Scripted::empty().and_call_as("a", "write", "{\"path\":").with_finish(reason);
        assert_eq!(bench(api, [cut]).ask().await.0.unwrap().finish, Finish::Length);
    }
}

#[tokio::test]
async fn a_cut_or_an_error_in_a_stream_is_a_failure_that_may_pass() {
    let overloaded = json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}});
    let flat = json!({"type": "error", "code": "server_error", "message": "Oops"});
    let failed = json!({"type": "response.failed", "response": {"error": {"code": "server_error", "message": "Oops"}}});
    let half = || Scripted::text("Hel");
    for (api, first) in [
        (Api::Anthropic, half().and_cut()),
        (Api::Anthropic, half().and_event(overloaded)),
        (Api::Anthropic, half().and_raw("data: {\"type\":\"content_bl\n\n")),
        (Api::OpenAiResponses, half().and_cut()),
        (Api::OpenAiResponses, half().and_event(flat)),
        (Api::OpenAiResponses, half().and_event(failed)),
    ] {
        let failure = bench(api, [first]).failure().await;
        assert_eq!(failure.error_code, sidekeep_protocol::ErrorCode::ModelUnavailable, "{failure:?}");
    }
}

#[tokio::test]
async fn pings_extend_no_deadline() {
    for api in APIS {
        let ping = |reply: Scripted, _| {
            reply.and_event(json!({"type": "ping"})).and_pause(Duration::from_millis(20))
        };
        let mut bench = bench(api, [(0..2000).fold(Scripted::text("Hel"), ping)]);
        bench.endpoint.provider.idle_timeout = Duration::from_millis(100);
        assert_says(&bench.refusal().await, &["idle_timeout"]);
    }
}

#[tokio::test]
async fn each_providers_overflow_is_an_overflow() {
    let anthropic = |status, kind, message| {
        Scripted::http(
            status,
            json!({"type": "error", "error": {"type": kind, "message": message}}).to_string(),
        )
    };
    let openai = json!({"code": "context_length_exceeded", "message": "Your input exceeds the context window of this model."});
    let llama = || Scripted::http(400, include_str!("../../captures/chat-overflow.json"));
    for (api, answer) in [
        (Api::Anthropic, llama()),
        (
            Api::Anthropic,
            anthropic(400, "invalid_request_error", "prompt is too long: 210000 tokens > 200000 maximum"),
        ),
        (
            Api::Anthropic,
            anthropic(400, "invalid_request_error", "input length and `max_tokens` exceed context limit"),
        ),
        (Api::Anthropic, anthropic(413, "request_too_large", "Request exceeds the maximum size")),
        (Api::Anthropic, Scripted::text("Hel").with_finish("model_context_window_exceeded").for_anthropic()),
        (Api::OpenAiResponses, llama()),
        (Api::OpenAiResponses, Scripted::http(400, json!({"error": openai}).to_string())),
        (Api::OpenAiResponses, Scripted::raw(event(json!({"type": "error", "error": openai})))),
        (
            Api::OpenAiResponses,
            Scripted::raw(event(json!({"type": "response.failed", "response": {"error": openai}}))),
        ),
    ] {
        assert_eq!(Bench::speaking(api, [answer]).refusal().await.error_code, ErrorCode::ContextOverflow);
    }
}

#[tokio::test]
async fn a_wrong_key_or_address_names_its_setting_at_once() {
    for api in APIS {
        for (answer, setting) in [
            (Scripted::error(401, "no"), "api_key_env"),
            (Scripted::error(404, "no"), "base_url"),
            (Scripted::http(200, "<html>"), "base_url"),
            (Scripted::http(200, "[1]"), "base_url"),
        ] {
            assert_says(&Bench::speaking(api, [answer]).refusal().await, &[setting]);
        }
    }
}

#[tokio::test]
async fn a_reply_past_a_limit_is_refused() {
    for api in APIS {
        let calls = (0..=crate::limits::CALLS)
            .fold(Scripted::empty(), |reply, n| reply.and_call_as(&n.to_string(), "x", "{}"));
        let thoughts = (0..9).fold(Scripted::empty(), |reply, _| reply.and_reasoning("x".repeat(1 << 20)));
        for answer in [calls, thoughts] {
            assert_eq!(bench(api, [answer]).refusal().await.error_code, ErrorCode::LimitExceeded);
        }
    }
}
