//! The request's body. The messages come last, so that each body begins with the one before.

use serde_json::{Map, Value, json};
use sidekeep_domain::{Call, Frame, Image, Message, ToolSpec};
use sidekeep_protocol::facts::Opaque;

use crate::fields::{data_url, with_parameters};
use crate::layout;

pub(super) fn opening(frame: &Frame) -> Map<String, Value> {
    let mut fields =
        with_parameters(frame, [("stream_options", json!({"include_usage": true}))], &["messages"]);
    if let Some(effort) = frame.effort {
        fields.insert("reasoning_effort".to_owned(), json!(effort));
    }
    // A few strict servers refuse the field, and TOML has no null to remove it with.
    if fields["stream_options"] == false {
        fields.shift_remove("stream_options");
    }
    if !frame.tools.is_empty() {
        fields.insert("tools".to_owned(), frame.tools.iter().map(tool).collect());
    }
    let system = (!frame.system.is_empty()).then(|| json!({"role": "system", "content": frame.system}));
    fields.insert("messages".to_owned(), system.into_iter().collect());
    fields
}

/// A tool's message can hold only text, and nothing may come between results. So their images follow them all.
pub(super) fn messages(frame: &Frame, group: &[Message]) -> Vec<Value> {
    let shown = group.iter().flat_map(|message| match message {
        Message::Tool { call_id, images, .. } if !images.is_empty() => {
            parts(&format!("The result of the call {call_id} includes:"), images)
        }
        _ => Vec::new(),
    });
    let shown: Vec<_> = shown.collect();
    let shown = (!shown.is_empty()).then(|| json!({"role": "user", "content": shown}));
    group.iter().map(|each| message(frame, each)).chain(shown).collect()
}

fn message(frame: &Frame, message: &Message) -> Value {
    match message {
        Message::User { text, images } if images.is_empty() => json!({"role": "user", "content": text}),
        Message::User { text, images } => json!({"role": "user", "content": parts(text, images)}),
        Message::Tool { call_id, text, .. } => {
            json!({"role": "tool", "tool_call_id": call_id, "content": text})
        }
        Message::Assistant { text, calls, provider, opaque } => {
            let own = *provider == frame.provider;
            // An empty string where there is no text: Ollama refuses null.
            let mut message = json!({"role": "assistant", "content": text});
            if !calls.is_empty() {
                message["tool_calls"] = calls.iter().map(|made| call(made, own)).collect();
            }
            with_opaque(message, own.then_some(opaque))
        }
    }
}

fn parts(text: &str, images: &[Image]) -> Vec<Value> {
    let text = (!text.is_empty()).then(|| json!({"type": "text", "text": text}));
    let image = |image| json!({"type": "image_url", "image_url": {"url": data_url(image)}});
    text.into_iter().chain(images.iter().map(image)).collect()
}

fn tool(ToolSpec { name, description, parameters }: &ToolSpec) -> Value {
    json!({"type": "function", "function": {"name": name, "description": description, "parameters": parameters}})
}

fn call(Call { id, name, params, opaque }: &Call, own: bool) -> Value {
    let call =
        json!({"id": id, "type": "function", "function": {"name": name, "arguments": params.to_string()}});
    with_opaque(call, own.then_some(opaque))
}

fn with_opaque(mut object: Value, opaque: Option<&Opaque>) -> Value {
    if let Value::Object(fields) = &mut object {
        let is_layout = |name: &str| [layout::ANTHROPIC, layout::OPENAI_RESPONSES].contains(&name);
        for (name, value) in opaque.into_iter().flatten().filter(|(name, _)| !is_layout(name)) {
            fields.entry(name).or_insert_with(|| value.clone());
        }
    }
    object
}
