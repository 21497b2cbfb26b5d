//! The request's body.

use serde_json::{Map, Value, json};
use sidekeep_domain::{Frame, Image, Message, ToolSpec};
use sidekeep_protocol::facts::Quirk;

use crate::fields::{identifier, set_within, with_parameters};
use crate::layout::{self, Layout, Piece};
use crate::request::Prompt;
use crate::schemas;

/// The API has no default, so this is sent where the model's own limit is not known. Thinking counts towards it.
const MAX_TOKENS: u64 = 32_000;
/// The API refuses blank text, and a message with no block.
const NOTHING: &str = "(empty)";

pub(super) fn opening(frame: &Frame) -> Map<String, Value> {
    let mut fields = with_parameters(
        frame,
        [("max_tokens", json!(frame.shape.output_limit.unwrap_or(MAX_TOKENS)))],
        &["messages", "system", "cache_control"],
    );
    if let Some(effort) = frame.effort {
        set_within(&mut fields, "output_config", "effort", json!(effort));
    }
    if frame.effort.is_some() || frame.shape.has(Quirk::AdaptiveThinking) {
        fields.entry("thinking").or_insert(json!({"type": "adaptive", "display": "summarized"}));
    }
    let mut tools: Vec<_> = frame.tools.iter().map(|spec| tool(frame, spec)).collect();
    let mut system = Vec::from_iter(text_block(&frame.system));
    // The tools come first in the prompt. This marker outlasts a compaction, and serves other sessions.
    if let Some((last, marker)) = system.last_mut().or(tools.last_mut()).zip(cache_marker(frame)) {
        last["cache_control"] = marker;
    }
    for (name, list) in [("tools", tools), ("system", system)] {
        if !list.is_empty() {
            fields.insert(name.to_owned(), list.into());
        }
    }
    fields.insert("messages".to_owned(), json!([]));
    fields
}

/// A request with no tools is a summary or a recap. It is not continued, and a cache write costs extra.
pub(super) fn cache_marker(frame: &Frame) -> Option<Value> {
    let marker = frame.parameters.get("cache_control").cloned().unwrap_or(json!({"type": "ephemeral"}));
    (marker.is_object() && !frame.tools.is_empty()).then_some(marker)
}

/// The API joins neighbours of one role itself.
pub(super) fn message(frame: &Frame, group: &[Message], before: &Prompt) -> Value {
    let role = if matches!(group, [Message::Assistant { .. }]) { "assistant" } else { "user" };
    let blocks = group.iter().flat_map(|message| blocks(frame, message, before)).collect();
    json!({"role": role, "content": or_nothing(blocks)})
}

fn blocks(frame: &Frame, message: &Message, before: &Prompt) -> Vec<Value> {
    match message {
        Message::User { text, images } => content(text, images),
        Message::Tool { call_id, text, images, failed } => {
            let (id, content) = (identifier(&call_id.0), or_nothing(content(text, images)));
            vec![json!({"type": "tool_result", "tool_use_id": id, "content": content, "is_error": failed})]
        }
        Message::Assistant { text, calls, provider, opaque, .. } => {
            // A signature also covers all that came before it. After a compaction, or with other tools or
            // another system prompt, the API would refuse this request and every later one.
            let layout = Layout::load(opaque, layout::ANTHROPIC)
                .filter(|layout| *provider == frame.provider && layout.prompt == Some(before.digest()));
            layout.unwrap_or_default().arrange(text, calls).into_iter().map(block).collect()
        }
    }
}

fn block(piece: Piece) -> Value {
    match piece {
        Piece::Text(text, _) => json!({"type": "text", "text": text}),
        Piece::Call(call, _) => {
            let (id, name) = (identifier(&call.id.0), identifier(&call.name));
            json!({"type": "tool_use", "id": id, "name": name, "input": call.params})
        }
        Piece::Block(fields) => fields.into(),
    }
}

/// Claude does best with images before the text about them.
fn content(text: &str, images: &[Image]) -> Vec<Value> {
    let image = |image: &Image| {
        let source = json!({"type": "base64", "media_type": image.media_type, "data": image.base64()});
        json!({"type": "image", "source": source})
    };
    images.iter().map(image).chain(text_block(text)).collect()
}

fn text_block(text: &str) -> Option<Value> {
    (!text.trim().is_empty()).then(|| json!({"type": "text", "text": text}))
}

fn or_nothing(blocks: Vec<Value>) -> Vec<Value> {
    if blocks.is_empty() { Vec::from_iter(text_block(NOTHING)) } else { blocks }
}

fn tool(frame: &Frame, spec: &ToolSpec) -> Value {
    let mut tool = json!({"name": spec.name, "description": spec.description, "input_schema": schemas::parameters(frame, spec)});
    if frame.shape.has(Quirk::EagerToolInput) {
        tool["eager_input_streaming"] = true.into();
    }
    tool
}
