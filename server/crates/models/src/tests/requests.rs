use std::sync::Arc;

use sidekeep_domain::{Call, digest};

use super::*;

fn assistant(provider: &str) -> Message {
    let call = Call {
        id: "a".into(),
        name: "read".to_owned(),
        params: Arc::new(json!({"path": "é.txt"})),
        opaque: object(json!({"extra_content": {"google": {"thought_signature": "c2ln"}}})),
    };
    let opaque = object(json!({"reasoning_content": "Look first."}));
    Message::Assistant {
        text: String::new(),
        calls: vec![call],
        provider: provider.to_owned(),
        model: "big".to_owned(),
        opaque,
    }
}

fn conversation(provider: &str) -> Vec<Message> {
    let result =
        Message::Tool { call_id: "a".into(), text: "x\n]}".to_owned(), images: Vec::new(), failed: false };
    vec![user("Read \"it\" ["), assistant(provider), result, user("Thanks")]
}

#[test]
fn a_request_streams_with_usage_and_returns_opaque_fields_to_their_provider() {
    let spec = read_spec();
    let function = json!({"name": "read", "description": spec.description, "parameters": spec.parameters});
    let call = json!({
        "id": "a", "type": "function", "function": {"name": "read", "arguments": r#"{"path":"é.txt"}"#},
        "extra_content": {"google": {"thought_signature": "c2ln"}},
    });
    let expected = json!({
        "model": "big", "stream": true, "stream_options": {"include_usage": true},
        "tools": [{"type": "function", "function": function}],
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": "Read \"it\" ["},
            {"role": "assistant", "content": "", "tool_calls": [call], "reasoning_content": "Look first."},
            {"role": "tool", "tool_call_id": "a", "content": "x\n]}"},
            {"role": "user", "content": "Thanks"},
        ],
    });
    assert_eq!(body(Frame { tools: vec![spec.clone()], ..frame() }, &conversation("local")), expected);
}

#[test]
fn another_provider_sees_no_opaque_field() {
    let call = json!({"id": "a", "type": "function", "function": {"name": "read", "arguments": r#"{"path":"é.txt"}"#}});
    let expected = json!({"role": "assistant", "content": "", "tool_calls": [call]});
    assert_eq!(body(frame(), &conversation("other"))["messages"][2], expected);
}

#[test]
fn parameters_become_fields_but_cannot_replace_ours() {
    let parameters = object(json!({
        "temperature": 0.2, "model": "x", "messages": [], "stream": false, "tools": [1], "tool_choice": "auto",
    }));
    let expected = json!({
        "model": "big", "stream": true, "stream_options": {"include_usage": true}, "temperature": 0.2,
        "messages": [{"role": "user", "content": "Hi"}],
    });
    let frame = Frame { parameters, system: String::new(), ..frame() };
    assert_eq!(body(frame.clone(), &[user("Hi")]), expected);

    let with_tools = body(Frame { tools: vec![read_spec()], ..frame }, &[user("Hi")]);
    assert_eq!(with_tools["tool_choice"], "auto");
    assert_eq!(with_tools["tools"][0]["function"]["name"], "read");
}

#[test]
fn stream_options_can_be_left_out() {
    let frame = Frame { parameters: object(json!({"stream_options": false})), ..frame() };
    assert_eq!(body(frame, &[user("Hi")]).get("stream_options"), None);
}

#[test]
fn each_request_extends_the_last_and_equals_one_written_afresh() {
    let (messages, mut writer) = (conversation("local"), RequestWriter::new(frame()));
    let mut last = writer.request(&[]);
    for count in [1, 1, 3, 4] {
        let request = writer.request(&messages[..count]);
        assert!(request.body.starts_with(last.body.strip_suffix(b"]}").unwrap()));
        assert_eq!(request, RequestWriter::new(frame()).request(&messages[..count]));
        assert_eq!(request.hash, digest(&request.body));
        assert_eq!(last.hash, digest(&last.body), "a request that is still held has changed");
        last = request;
    }
}

#[test]
fn a_growing_conversation_is_not_copied_for_each_request() {
    let (mut messages, mut writer) = (Vec::new(), RequestWriter::new(frame()));
    let mut buffers = Vec::new();
    for _ in 0..1000 {
        messages.push(user("one more message"));
        buffers.push(writer.request(&messages).body.as_ptr());
    }
    // It moves only when its capacity doubles.
    buffers.dedup();
    assert!(buffers.len() < 20, "the body moved {} times", buffers.len());
}
