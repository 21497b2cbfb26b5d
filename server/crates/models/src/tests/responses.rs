use sidekeep_protocol::facts::{Finish, Usage};

use super::*;

const API: Api = Api::OpenAiResponses;

fn item(stage: &str, item: &Value) -> String {
    event(json!({"type": format!("response.output_item.{stage}"), "item": item}))
}

fn completed(output: &Value) -> String {
    event(json!({"type": "response.completed", "response": {"output": output}}))
}

fn output() -> Value {
    let message = |id, phase, text| {
        let content = json!([{"type": "output_text", "text": text, "annotations": []}]);
        json!({"type": "message", "id": id, "status": "completed", "role": "assistant", "phase": phase, "content": content})
    };
    json!([
        {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "one"},
        message("msg_1", "commentary", "Voilà."),
        {"type": "function_call", "id": "fc_1", "call_id": "a", "name": "read", "arguments": r#"{"path":"é"}"#},
        {"type": "reasoning", "id": "rs_2", "summary": [], "encrypted_content": "two"},
        message("msg_2", "final_answer", "Next."),
    ])
}

#[tokio::test]
async fn the_recordings_read_the_same_however_they_are_split() {
    let text = reply_in(API, include_str!("../../captures/responses-text.sse")).await;
    assert_eq!((text.text.as_str(), text.finish), ("The capital of France is Paris.", Finish::Stop));
    assert_eq!(
        text.usage,
        Some(Usage {
            input_tokens: 27,
            output_tokens: 8,
            cached_tokens: 26,
            cache_write_tokens: 0,
            cost: None
        })
    );
    let call = reply_in(API, include_str!("../../captures/responses-toolcall.sse")).await;
    assert_eq!(
        calls_of(&call),
        [["fc_pvRyQObxTszqWrvGlcQL9hF3p11Fc8Wi", "read_file", r#"{"path": "a.txt"}"#]]
    );
}

#[tokio::test]
async fn every_item_goes_back_unchanged_and_in_order_however_it_came() {
    let output = output();
    let items = output.as_array().unwrap();
    let early = |whole: &Value| json!({"type": whole["type"], "id": whole["id"], "encrypted_content": "o"});
    let staged: String =
        items.iter().map(|whole| item("added", &early(whole)) + &item("done", whole)).collect();
    let done: String = items.iter().map(|whole| item("done", whole)).collect();
    for answer in [
        staged + &completed(&output),
        done + &completed(&json!([])),
        completed(&output),
        json!({"output": output}).to_string(),
    ] {
        assert_eq!(reply_in(API, &answer).await.text, "Voilà.\n\nNext.");
        let messages = exchange(frame_for(API), &answer).await;
        assert_eq!(body(frame_for(API), &messages)["input"].as_array().unwrap()[1..6], items[..], "{answer}");
    }
}

#[tokio::test]
async fn another_provider_or_api_sees_no_reasoning_and_no_item_id() {
    let messages = exchange(frame_for(API), &completed(&output())).await;
    let other = Frame { provider: "other".to_owned(), ..frame_for(API) };
    for frame in [other, frame_for(Api::Anthropic), frame_for(Api::OpenAiChat)] {
        let body = body(frame, &messages).to_string();
        assert!(
            body.contains(r"Voilà.\n\nNext.")
                && !["rs_1", "msg_1", "fc_1"].iter().any(|id| body.contains(id)),
            "{body}"
        );
    }
}

#[tokio::test]
async fn reasoning_that_the_server_would_refuse_is_not_sent_back() {
    let (mut output, bare) = (output(), json!({"type": "reasoning", "id": "rs_1", "summary": []}));
    output[0] = bare;
    output.as_array_mut().unwrap().pop();
    let body = body(frame_for(API), &exchange(frame_for(API), &completed(&output)).await).to_string();
    assert!(body.contains("fc_1") && !body.contains("rs_"), "{body}");
}

#[tokio::test]
async fn text_that_changed_since_it_came_still_goes_back_once() {
    let mut messages = exchange(frame_for(API), &completed(&output())).await;
    let Message::Assistant { text, .. } = &mut messages[1] else { unreachable!() };
    *text = "éééééééé [redacted]".to_owned();
    assert_eq!(body(frame_for(API), &messages).to_string().matches("éééééééé [redacted]").count(), 1);
}

#[tokio::test]
async fn calls_are_told_apart_by_id_and_empty_values_overwrite_nothing() {
    let call = |id: &str, name: &str| json!({"type": "function_call", "id": id, "call_id": name.is_empty().then_some(id), "name": name, "arguments": ""});
    let delta = |id, delta| {
        event(json!({"type": "response.function_call_arguments.delta", "item_id": id, "delta": delta}))
    };
    let body = [
        item("added", &call("a", "")),
        item("added", &call("b", "glob")),
        delta("a", "{\"a\":"),
        delta("b", "{}"),
        delta("a", "1}"),
        item("done", &call("a", "read")),
        item("done", &call("b", "")),
        completed(&json!([])),
    ];
    assert_eq!(
        calls_of(&reply_in(API, &body.concat()).await),
        [["a", "read", "{\"a\":1}"], ["b", "glob", "{}"]]
    );
}

#[test]
fn a_request_stores_nothing_and_leaves_optional_arguments_optional() {
    let (spec, long) = (read_spec(), "x".repeat(80));
    let frame = Frame { tools: vec![spec.clone()], ..frame_for(API) };
    let body = body(frame, &[user("Hi"), assistant("", &[&long]), result(&long, "ok")]);
    let id = body["input"][1]["call_id"].as_str().unwrap();
    assert!(id.len() <= 64);
    let expected = json!({
        "model": "big", "stream": true, "store": false, "include": ["reasoning.encrypted_content"],
        "tools": [{"type": "function", "name": "read", "description": spec.description, "parameters": spec.parameters, "strict": false}],
        "instructions": "Be brief.",
        "input": [
            {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Hi"}]},
            {"type": "function_call", "call_id": id, "name": "read", "arguments": "{}"},
            {"type": "function_call_output", "call_id": id, "output": "ok"},
        ],
    });
    assert_eq!(body, expected);
}
