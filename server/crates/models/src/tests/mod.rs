//! Tests from the outside in: bodies written, bodies read, and exchanges with a loopback server.

mod anthropic;
mod calls;
mod errors;
mod failures;
mod formats;
mod keys;
mod listing;
mod opaque;
mod replies;
mod requests;
mod responses;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use scripted_model::ScriptedModel;
use serde_json::{Map, Value, json};
use sidekeep_domain::{Call, Endpoint, Frame, Message, ModelFailure, Provider, Reply, Secret};
use sidekeep_protocol::facts::{Api, SystemError};
use sidekeep_protocol::notifications::DeltaKind;

use crate::adapter::adapter;
use crate::failure::Failure;
use crate::stream::{Body, Deadline};
use crate::{Models, Progress, Request, RequestWriter};

const KEY: &str = "not-a-real-key-77c1";
const DONE: &str = "data: [DONE]\n\n";

fn frame() -> Frame {
    frame_for(Api::OpenAiChat)
}

fn frame_for(api: Api) -> Frame {
    Frame {
        api,
        provider: "local".to_owned(),
        model: "big".to_owned(),
        parameters: Map::new(),
        effort: None,
        shape: Default::default(),
        system: "Be brief.".to_owned(),
        tools: Vec::new(),
    }
}

fn user(text: &str) -> Message {
    Message::user(text)
}

fn call(id: &str, name: &str, arguments: &str) -> Call {
    let params = serde_json::from_str(arguments).unwrap_or(json!({})).into();
    Call { id: id.into(), name: name.to_owned(), params, opaque: Map::new() }
}

fn assistant(text: &str, ids: &[&str]) -> Message {
    let calls = ids.iter().map(|id| call(id, "read", "{}")).collect();
    Message::Assistant {
        text: text.to_owned(),
        calls,
        provider: "other".to_owned(),
        model: "big".to_owned(),
        opaque: Map::new(),
    }
}

fn result(id: &str, text: &str) -> Message {
    Message::Tool { call_id: id.into(), text: text.to_owned(), images: Vec::new(), failed: false }
}

fn long_conversation() -> Vec<Message> {
    let (results, steer) = ([result("a", "x"), result("b", "y")], user("Also"));
    [&[user("Go"), assistant("", &["a", "b"])][..], &results, &[steer, assistant("Done", &[]), user("More")]]
        .concat()
}

/// A prompt, the reply that this body holds, and a result for each call, as they are after a restart.
async fn exchange(frame: Frame, body: &str) -> Vec<Message> {
    let mut bench = Bench::speaking(frame.api, [scripted_model::Reply::raw(body)]);
    bench.request = RequestWriter::new(frame).request(&[user("Go")]);
    let Reply { text, calls, opaque, .. } = bench.ask().await.0.unwrap();
    let results = calls.iter().map(|made| result(&made.id, "ok"));
    let calls = calls.iter().map(|made| call(&made.id, &made.name, &made.arguments)).collect();
    let reply =
        Message::Assistant { text, calls, provider: "local".to_owned(), model: "big".to_owned(), opaque };
    serde_json::from_value(json!(Vec::from_iter([user("Go"), reply].into_iter().chain(results)))).unwrap()
}

fn calls_of(reply: &Reply) -> Vec<[&str; 3]> {
    reply.calls.iter().map(|call| [&*call.id, &call.name, &call.arguments]).collect()
}

fn body(frame: Frame, messages: &[Message]) -> Value {
    serde_json::from_slice(&RequestWriter::new(frame).request(messages).body).unwrap()
}

fn object(value: Value) -> Map<String, Value> {
    serde_json::from_value(value).unwrap()
}

fn event(data: Value) -> String {
    format!("data: {data}\n\n")
}

fn delta(delta: Value) -> String {
    event(json!({"choices": [{"index": 0, "delta": delta, "finish_reason": null}]}))
}

fn text(text: &str) -> String {
    delta(json!({"content": text}))
}

fn finish(reason: &str) -> String {
    event(json!({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}))
}

/// The deltas of one kind, joined.
fn shown(progress: &[Progress], wanted: DeltaKind) -> String {
    progress.iter().fold(String::new(), |shown, progress| match progress {
        Progress::Delta { kind, text } if *kind == wanted => shown + text,
        Progress::Delta { .. } | Progress::Alive => shown,
    })
}

async fn read_body(api: Api, body: Body) -> (Result<Reply, Failure>, Vec<Progress>) {
    let (deadline, mut progress) = (Deadline::start(&Provider::new(api, "")), Vec::new());
    let mut assembler = adapter(api).assembler(&Default::default());
    let read = crate::stream::read(body, &mut *assembler, deadline, &mut |news| progress.push(news)).await;
    (read.map(|()| assembler.into_reply()), progress)
}

async fn read_chunks_in<'a>(
    api: Api,
    chunks: impl IntoIterator<Item = &'a [u8]>,
) -> (Result<Reply, Failure>, Vec<Progress>) {
    let chunks: Vec<_> = chunks.into_iter().map(|chunk| Ok(Bytes::copy_from_slice(chunk))).collect();
    read_body(api, stream::iter(chunks).boxed()).await
}

async fn read_once(body: &str) -> Result<Reply, Failure> {
    read_chunks_in(Api::OpenAiChat, [body.as_bytes()]).await.0
}

async fn read_all_ways(body: &str) -> (Result<Reply, Failure>, Vec<Progress>) {
    read_all_ways_in(Api::OpenAiChat, body).await
}

/// Reads a body whole, a byte at a time, and in two at every byte. All must agree.
async fn read_all_ways_in(api: Api, body: &str) -> (Result<Reply, Failure>, Vec<Progress>) {
    let bytes = body.as_bytes();
    let whole = read_chunks_in(api, [bytes]).await;
    assert_eq!(read_chunks_in(api, bytes.chunks(1)).await, whole, "a byte at a time");
    for at in 0..bytes.len() {
        assert_eq!(read_chunks_in(api, [&bytes[..at], &bytes[at..]]).await, whole, "split at byte {at}");
    }
    whole
}

async fn reply(body: &str) -> Reply {
    reply_in(Api::OpenAiChat, body).await
}

async fn reply_in(api: Api, body: &str) -> Reply {
    let (reply, progress) = read_all_ways_in(api, body).await;
    let reply = reply.unwrap();
    assert_eq!(shown(&progress, DeltaKind::Text), reply.text);
    reply
}

/// A scripted server, and a provider named `local` that points to it.
struct Bench {
    server: ScriptedModel,
    endpoint: Endpoint,
    models: Models,
    request: Request,
}

impl Bench {
    fn new(script: impl IntoIterator<Item = scripted_model::Reply>) -> Self {
        Self::speaking(Api::OpenAiChat, script)
    }

    fn speaking(api: Api, script: impl IntoIterator<Item = scripted_model::Reply>) -> Self {
        let server = ScriptedModel::start();
        server.script(script);
        let mut provider = Provider::new(api, server.base_url());
        provider.api_key_env = Some("LOCAL_KEY".to_owned());
        let endpoint = Endpoint { name: "local".to_owned(), provider, key: Some(Secret::new(KEY)) };
        let request = RequestWriter::new(frame_for(api)).request(&[user("Hello")]);
        Self { server, endpoint, models: Models::default(), request }
    }

    async fn ask(&self) -> (Result<Reply, SystemError>, Vec<Progress>) {
        let mut progress = Vec::new();
        let asking = self.models.complete(&self.endpoint, &self.request, |news| progress.push(news));
        let reply = tokio::time::timeout(scripted_model::PATIENCE, asking).await.expect("it hangs");
        (reply.map_err(|failure| failure.to_error("")), progress)
    }

    async fn failure(&self) -> ModelFailure {
        let asking = self.models.complete(&self.endpoint, &self.request, drop);
        *tokio::time::timeout(scripted_model::PATIENCE, asking).await.expect("it hangs").unwrap_err()
    }

    async fn answer(&self) -> String {
        self.ask().await.0.unwrap().text
    }

    async fn refusal(&self) -> SystemError {
        self.failure().await.to_error("")
    }
}

#[track_caller]
fn assert_says(error: &SystemError, parts: &[&str]) {
    for part in parts.iter().chain(&["provider \"local\""]) {
        assert!(error.message.contains(part), "{part:?} is not in {:?}", error.message);
    }
}

fn read_spec() -> sidekeep_domain::ToolSpec {
    let description = "Read a text file or an image, or list a folder.".to_owned();
    let parameters = serde_json::json!({
        "type": "object",
        "properties": {
            "path": { "type": "string" },
            "offset": { "type": "integer", "description": "First line, from 1" },
            "limit": { "type": "integer", "description": "Number of lines" },
        },
        "required": ["path"],
    });
    sidekeep_domain::ToolSpec { name: "read".to_owned(), description, parameters, grammar: None }
}
