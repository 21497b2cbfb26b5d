//! The request's body. The messages come last, so that each body begins with the one before.

use serde_json::{Map, Value, json};
use sidekeep_domain::{Call, Frame, Image, Message, ToolSpec, digest};
use sidekeep_protocol::CallId;
use sidekeep_protocol::facts::{Opaque, Quirk};

use crate::fields::{data_url, with_parameters};
use crate::request::reply_between;
use crate::{layout, schemas};

/// Gemini takes this in place of a signature, for a call that it did not make itself.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";
const SHORT_CALL_ID: usize = 9;

pub(super) fn opening(frame: &Frame) -> Map<String, Value> {
    let counts =
        if frame.shape.has(Quirk::NoStreamOptions) { json!(false) } else { json!({"include_usage": true}) };
    let mut fields = with_parameters(frame, [("stream_options", counts)], &["messages"]);
    if let Some(effort) = frame.effort {
        fields.insert("reasoning_effort".to_owned(), json!(effort));
    }
    // A few strict servers refuse the field, and TOML has no null to remove it with.
    if fields["stream_options"] == false {
        fields.shift_remove("stream_options");
    }
    if !frame.tools.is_empty() {
        fields.insert("tools".to_owned(), frame.tools.iter().map(|spec| tool(frame, spec)).collect());
    }
    if frame.shape.has(Quirk::CacheControl) {
        // A request with no tools is a summary or a recap. It is not continued, and a cache write costs extra.
        fields.entry("cache_control").or_insert(json!({"type": "ephemeral"}));
        if frame.tools.is_empty() || fields["cache_control"] == false {
            fields.shift_remove("cache_control");
        }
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
    let between = (shown.is_some() && frame.shape.has(Quirk::ReplyAfterResults)).then(reply_between);
    group.iter().chain(&between).map(|each| message(frame, each)).chain(shown).collect()
}

fn message(frame: &Frame, message: &Message) -> Value {
    match message {
        Message::User { text, images } if images.is_empty() => json!({"role": "user", "content": text}),
        Message::User { text, images } => json!({"role": "user", "content": parts(text, images)}),
        Message::Tool { call_id, text, .. } => {
            json!({"role": "tool", "tool_call_id": id(frame, call_id), "content": text})
        }
        Message::Assistant { text, calls, provider, model, opaque } => {
            let is_other_model = frame.shape.has(Quirk::OwnReasoningOnly) && *model != frame.model;
            let own = *provider == frame.provider && !is_other_model;
            // A reply with no text has an empty string, since Ollama refuses null.
            let mut message = json!({"role": "assistant", "content": text});
            if !calls.is_empty() {
                message["tool_calls"] = calls.iter().map(|made| call(frame, made, own)).collect();
            }
            let mut message = with_opaque(message, own.then_some(opaque));
            if frame.shape.has(Quirk::ReasoningContent) && message["reasoning_content"].is_null() {
                message["reasoning_content"] = "".into();
            }
            if frame.shape.has(Quirk::SignedCalls)
                && let Some(first) =
                    message.pointer_mut("/tool_calls/0").filter(|call| call["extra_content"].is_null())
            {
                first["extra_content"] = json!({"google": {"thought_signature": NO_SIGNATURE}});
            }
            message
        }
    }
}

fn parts(text: &str, images: &[Image]) -> Vec<Value> {
    let text = (!text.is_empty()).then(|| json!({"type": "text", "text": text}));
    let image = |image| json!({"type": "image_url", "image_url": {"url": data_url(image)}});
    text.into_iter().chain(images.iter().map(image)).collect()
}

fn id(frame: &Frame, CallId(id): &CallId) -> String {
    let is_short = id.len() == SHORT_CALL_ID && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
    if is_short || !frame.shape.has(Quirk::ShortCallIds) {
        return id.clone();
    }
    digest(id.as_bytes()).0[..SHORT_CALL_ID].to_owned()
}

fn tool(frame: &Frame, spec: &ToolSpec) -> Value {
    let (name, description, parameters) = (&spec.name, &spec.description, schemas::parameters(frame, spec));
    json!({"type": "function", "function": {"name": name, "description": description, "parameters": parameters}})
}

fn call(frame: &Frame, Call { id: call_id, name, params, opaque }: &Call, own: bool) -> Value {
    let id = id(frame, call_id);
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
