//! The body of a model's answer, in each wire format.

use std::sync::LazyLock;

use serde_json::{Map, Value, json};
use sidekeep_domain::{Call, Endpoint, Frame, Message, Provider, Reply, Secret};
use sidekeep_models::{Progress, RequestWriter, read_error};
use sidekeep_protocol::facts::Api;
use sidekeep_protocol::notifications::DeltaKind;
use tokio::runtime::{Builder, Runtime};

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_time().build().unwrap());

/// The reply does not depend on how the bytes arrive, its text is what was shown, and it can be sent back.
pub fn check(api: Api, input: &[u8]) -> bool {
    let frame = frame(api);
    let request = RequestWriter::new(frame.clone()).request(&[Message::user("Go")]);
    let read = |size: usize| {
        let mut shown = String::new();
        let reply = RUNTIME.block_on(request.read_answer(api, input.chunks(size), |progress| {
            if let Progress::Delta { kind: DeltaKind::Text, text } = progress {
                shown += &text;
            }
        }));
        // A reply that is whole leaves a task to drain its body.
        RUNTIME.block_on(tokio::task::yield_now());
        reply.inspect(|reply| assert_eq!(reply.text, shown))
    };
    let reply = read(input.len().max(1));
    assert_eq!(read(1 + input.len() % 23), reply);
    reply.map(|reply| send_back(frame, reply)).is_ok()
}

/// The input is a reply's text. What counts as reasoning in `<think>` does not depend on where the deltas end.
pub fn think(input: &[u8]) -> bool {
    let (api, letters) = (Api::OpenAiChat, String::from_utf8_lossy(input).chars().collect::<Vec<_>>());
    let request = RequestWriter::new(frame(api)).request(&[Message::user("Go")]);
    let read = |size: usize| {
        let delta = |piece: &[char]| json!({"choices": [{"delta": {"content": String::from_iter(piece)}}]});
        let events = letters.chunks(size).map(delta).chain([json!({"choices": [{"finish_reason": "stop"}]})]);
        let body: String = events.map(|event| format!("data: {event}\n\n")).collect();
        RUNTIME.block_on(request.read_answer(api, body.as_bytes().chunks(body.len()), |_| {})).unwrap().text
    };
    let text = read(letters.len().max(1));
    assert_eq!(read(1 + letters.len() % 9), text);
    assert!(String::from_iter(&letters).ends_with(&text));
    text.chars().count() < letters.len()
}

/// The input is the body of a provider's error, with any wait that it asks for. Its message is short and has no key.
pub fn error(input: &[u8]) -> bool {
    let (body, key) = (String::from_utf8_lossy(input), "not-a-real-key-5f0c1d7e9b");
    let provider = Provider::new(Api::OpenAiChat, "http://provider.test");
    let endpoint = Endpoint { name: "local".to_owned(), provider, key: Some(Secret::new(key)) };
    let failures = [200, 400, 429, 503].map(|status| read_error(&endpoint, status, &[], &body));
    assert!(failures.iter().all(|failure| failure.message.len() < 5000 && !failure.message.contains(key)));
    failures.iter().any(|failure| failure.retry_after.is_some())
}

fn frame(api: Api) -> Frame {
    let (provider, model, system) = ("local".to_owned(), "big".to_owned(), "Be brief.".to_owned());
    Frame {
        api,
        provider,
        model,
        parameters: Map::new(),
        effort: None,
        shape: Default::default(),
        system,
        tools: vec![],
    }
}

/// The next request has each call and each result once, and the same bytes after a trip through the journal.
fn send_back(frame: Frame, Reply { text, calls, opaque, .. }: Reply) {
    // The engine gives each call an id of its own, and lets no empty reply into a conversation.
    if text.is_empty() && calls.is_empty() {
        return;
    }
    let call = |(number, call): (usize, sidekeep_domain::ProposedCall)| Call {
        id: format!("sidekeep-fuzz-{number}").as_str().into(),
        name: call.name,
        params: json!({}).into(),
        opaque: call.opaque,
    };
    let calls: Vec<_> = calls.into_iter().enumerate().map(call).collect();
    let result = |call: &Call| Message::Tool {
        call_id: call.id.clone(),
        text: "ok".into(),
        images: vec![],
        failed: false,
    };
    let reply = Message::Assistant {
        text,
        calls: calls.clone(),
        provider: frame.provider.clone(),
        model: frame.model.clone(),
        opaque,
    };
    let messages = [vec![Message::user("Go"), reply], calls.iter().map(result).collect()].concat();
    let stored: Vec<Message> = serde_json::from_str(&json!(messages).to_string()).unwrap();
    let [body, again] =
        [messages, stored].map(|messages| RequestWriter::new(frame.clone()).request(&messages).body);
    assert_eq!(body, again);
    let body = serde_json::from_slice::<Value>(&body).unwrap().to_string();
    for Call { id, .. } in calls {
        assert_eq!(body.matches(&format!("\"{id}\"")).count(), 2, "{id} in {body}");
    }
}
