use sidekeep_domain::Effort;
use sidekeep_protocol::facts::{Finish, Usage};

use super::*;

const API: Api = Api::Anthropic;

fn block(index: u64, block: Value, deltas: &[Value]) -> String {
    let start = event(json!({"type": "content_block_start", "index": index, "content_block": block}));
    let delta = |delta| event(json!({"type": "content_block_delta", "index": index, "delta": delta}));
    start + &deltas.iter().map(delta).collect::<String>()
}

fn stop(reason: &str) -> String {
    event(json!({"type": "message_delta", "delta": {"stop_reason": reason}}))
}

fn thoughtful() -> String {
    let thinking = |text| json!({"type": "thinking_delta", "thinking": text});
    let signature = |text| json!({"type": "signature_delta", "signature": text});
    let arguments = |text| json!({"type": "input_json_delta", "partial_json": text});
    let call = |id| json!({"type": "tool_use", "id": id, "name": "read", "input": {}});
    [
        block(
            0,
            json!({"type": "thinking", "thinking": ""}),
            &[thinking("Où"), thinking("?"), signature("s1")],
        ),
        block(1, json!({"type": "text", "text": ""}), &[json!({"type": "text_delta", "text": "Voilà. "})]),
        block(2, call("a"), &[arguments(""), arguments("{\"path\":"), arguments("\"é\"}")]),
        block(3, json!({"type": "redacted_thinking", "data": "xyz"}), &[]),
        block(4, json!({"type": "text", "text": "\n\n"}), &[]),
        block(5, json!({"type": "thinking", "thinking": ""}), &[signature("s2")]),
        block(6, json!({"type": "text", "text": "Next."}), &[]),
        block(7, call("b"), &[]),
        stop("tool_use"),
    ]
    .concat()
}

fn with_tools() -> Frame {
    Frame { tools: vec![read_spec()], ..frame_for(API) }
}

/// The positions of the messages that end with a cache marker, and how many markers there are in all.
fn markers(body: &Value) -> (Vec<usize>, usize) {
    let is_marked =
        |message: &Value| message["content"].as_array().unwrap().last().unwrap()["cache_control"].is_object();
    let messages = body["messages"].as_array().unwrap().iter().enumerate();
    let marked = messages.filter(|(_, message)| is_marked(message)).map(|(position, _)| position);
    (marked.collect(), body.to_string().matches("cache_control").count())
}

#[tokio::test]
async fn the_recordings_read_the_same_however_they_are_split() {
    let text = reply_in(API, include_str!("../../captures/messages-text.sse")).await;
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
    let call = reply_in(API, include_str!("../../captures/messages-toolcall.sse")).await;
    assert_eq!(calls_of(&call), [["OfQDdfM44C001urTVDy7XIGX4nY6r7Q3", "read_file", r#"{"path": "a.txt"}"#]]);
    assert!(text.opaque.is_empty() && call.opaque.is_empty());
}

#[tokio::test]
async fn cache_reads_and_writes_count_as_input_and_a_later_null_changes_nothing() {
    let usage = json!({"input_tokens": 3, "cache_read_input_tokens": 100, "cache_creation_input_tokens": 20, "output_tokens": 1});
    let start = event(json!({"type": "message_start", "message": {"usage": usage}}));
    let end = json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"input_tokens": null, "output_tokens": 9}});
    let usage =
        Usage { input_tokens: 123, output_tokens: 9, cached_tokens: 100, cache_write_tokens: 20, cost: None };
    assert_eq!(reply_in(API, &(start + &event(end))).await.usage, Some(usage));
}

#[tokio::test]
async fn calls_need_no_index_no_id_and_no_arguments() {
    let start = |block| event(json!({"type": "content_block_start", "content_block": block}));
    let body = [
        start(json!({"type": "tool_use", "id": "a", "name": "read"})),
        event(
            json!({"type": "content_block_delta", "delta": {"type": "input_json_delta", "partial_json": "{\"a\":1}"}}),
        ),
        event(json!({"type": "content_block_delta", "delta": {"type": "citations_delta"}})),
        start(json!({"type": "tool_use", "name": "glob", "input": {}})),
        stop("end_turn"),
    ];
    assert_eq!(
        calls_of(&reply_in(API, &body.concat()).await),
        [["a", "read", "{\"a\":1}"], ["", "glob", ""]]
    );
}

#[tokio::test]
async fn an_answer_that_is_not_streamed_is_understood() {
    let content = json!([{"type": "text", "text": "Hi"}, {"type": "tool_use", "id": "a", "name": "read", "input": {"a": 1}}]);
    let reply = reply_in(API, &json!({"content": content, "stop_reason": "refusal"}).to_string()).await;
    assert_eq!((reply.text.as_str(), reply.finish), ("Hi", Finish::Filtered));
    assert_eq!(calls_of(&reply), [["a", "read", "{\"a\":1}"]]);
}

#[tokio::test]
async fn thinking_goes_back_unchanged_and_in_its_place() {
    assert_eq!(shown(&read_all_ways_in(API, &thoughtful()).await.1, DeltaKind::Reasoning), "Où?");
    let messages = exchange(frame_for(API), &thoughtful()).await;
    let expected = json!([
        {"type": "thinking", "thinking": "Où?", "signature": "s1"},
        {"type": "text", "text": "Voilà. "},
        {"type": "tool_use", "id": "a", "name": "read", "input": {"path": "é"}},
        {"type": "redacted_thinking", "data": "xyz"},
        {"type": "thinking", "thinking": "", "signature": "s2"},
        {"type": "text", "text": "Next."},
        {"type": "tool_use", "id": "b", "name": "read", "input": {}},
    ]);
    assert_eq!(body(frame_for(API), &messages)["messages"][1]["content"], expected);
    let tuned = Frame { model: "bigger".to_owned(), effort: Some(Effort::Low), ..frame_for(API) };
    assert_eq!(body(tuned, &messages)["messages"][1]["content"], expected);
}

#[tokio::test]
async fn thinking_is_left_out_whole_once_anything_before_it_has_changed() {
    let messages = exchange(frame_for(API), &thoughtful()).await;
    let compacted = [&[user("A summary")], &messages[1..]].concat();
    for (frame, messages) in [
        (frame_for(API), &compacted),
        (with_tools(), &messages),
        (Frame { system: "Be thorough.".to_owned(), ..frame_for(API) }, &messages),
        (Frame { provider: "other".to_owned(), ..frame_for(API) }, &messages),
    ] {
        let body = body(frame, messages);
        let blocks = body["messages"][1]["content"].as_array().unwrap();
        assert_eq!(
            Vec::from_iter(blocks.iter().map(|block| &block["type"])),
            ["text", "tool_use", "tool_use"]
        );
        assert_eq!(blocks[0]["text"], "Voilà. \n\nNext.");
    }
}

#[test]
fn markers_follow_the_system_prompt_the_last_request_and_this_one() {
    let messages = long_conversation();
    for (count, marked) in [(1, vec![0]), (4, vec![0, 2]), (5, vec![0, 3]), (7, vec![3, 5])] {
        let body = body(with_tools(), &messages[..count]);
        assert_eq!(body["system"][0]["cache_control"], json!({"type": "ephemeral"}));
        assert_eq!(markers(&body), (marked.clone(), marked.len() + 1), "{count} messages");
    }
}

#[test]
fn a_parameter_changes_or_removes_the_markers_and_a_request_with_no_tools_has_none() {
    let with = |marker| Frame { parameters: object(json!({"cache_control": marker})), ..with_tools() };
    let hour = body(with(json!({"type": "ephemeral", "ttl": "1h"})), &long_conversation());
    assert_eq!((hour.to_string().matches("1h").count(), markers(&hour).1), (3, 3));
    for frame in [with(json!(false)), frame_for(API)] {
        assert_eq!(markers(&body(frame, &long_conversation())).1, 0);
    }
}

#[test]
fn no_text_is_blank_and_any_id_is_made_acceptable() {
    let messages =
        [user(" \n"), assistant("\n", &["read:0", "read.0"]), result("read:0", ""), result("read.0", "x")];
    let body = body(Frame { system: String::new(), ..frame_for(API) }, &messages);
    assert_eq!((body.get("system"), &body["max_tokens"]), (None, &json!(32_000)));
    let [prompt, calls, results] = [0, 1, 2].map(|position| &body["messages"][position]["content"]);
    let nothing = json!([{"type": "text", "text": "(empty)"}]);
    assert_eq!([prompt, &results[0]["content"]], [&nothing; 2]);
    assert_ne!(calls[0]["id"], calls[1]["id"]);
    for position in 0..2 {
        assert_eq!(calls[position]["id"], results[position]["tool_use_id"]);
        assert!(!calls[position]["id"].as_str().unwrap().contains([':', '.']));
    }
}

#[tokio::test]
async fn the_address_may_end_with_or_without_the_version() {
    for ending in ["", "/v1", "/v1/messages/"] {
        let list = scripted_model::Reply::http(200, r#"{"data":[{"id":"claude"}]}"#);
        let mut bench = Bench::speaking(API, [scripted_model::Reply::text("Hi").for_anthropic(), list]);
        bench.endpoint.provider.base_url = bench.server.base_url().replace("/v1", "/gateway") + ending;
        assert_eq!(bench.answer().await, "Hi");
        assert_eq!(Vec::from_iter(bench.models.list(&bench.endpoint).await.unwrap().into_keys()), ["claude"]);
        for (request, path) in bench.server.requests().iter().zip(["messages", "models?limit=1000"]) {
            assert_eq!(request.path, format!("/gateway/v1/{path}"));
            let headers =
                ["x-api-key", "anthropic-version", "authorization"].map(|name| request.header(name));
            assert_eq!(headers, [Some(KEY), Some("2023-06-01"), None]);
        }
    }
}

#[test]
fn a_property_with_a_name_that_anthropic_refuses_moves_into_a_description() {
    let inner = json!({"type": "object", "properties": {"a b": {"type": "number"}}, "default": {"properties": {"c d": 1}}});
    let parameters = json!({
        "type": "object", "additionalProperties": false, "required": ["accounts[]", "filter"],
        "properties": {"accounts[]": {"type": "array"}, "filter": inner},
    });
    let tool = sidekeep_domain::ToolSpec {
        name: "find".to_owned(),
        description: String::new(),
        parameters,
        grammar: None,
    };
    let mut frame = Frame { tools: vec![tool], ..frame_for(API) };
    frame.shape.quirks.insert(sidekeep_protocol::facts::Quirk::PlainPropertyNames);

    let mended = json!({
        "type": "object", "required": ["filter"],
        "description": r#"It also needs the property "accounts[]": {"type":"array"}"#,
        "properties": {"filter": {
            "type": "object", "properties": {}, "default": {"properties": {"c d": 1}},
            "description": r#"It also takes the property "a b": {"type":"number"}"#,
        }},
    });
    assert_eq!(body(frame, &[user("Go")])["tools"][0]["input_schema"], mended);
}
