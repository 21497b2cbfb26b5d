//! The request's body. The messages come last, so that each body begins with the one before.

use serde_json::{Map, Value, json};
use sidekeep_domain::{Call, Frame, Message, ToolSpec};
use sidekeep_protocol::facts::Opaque;

pub(super) const CLOSING: &[u8] = b"]}";

/// The fields that no parameter can set.
const OURS: [&str; 4] = ["model", "messages", "stream", "tools"];
/// The parameters that OpenAI refuses in a request with no tools.
const ABOUT_TOOLS: [&str; 2] = ["tool_choice", "parallel_tool_calls"];

pub(super) fn write_opening(frame: &Frame, body: &mut Vec<u8>) {
    let mut fields = Map::new();
    fields.insert("model".to_owned(), json!(frame.model));
    fields.insert("stream".to_owned(), json!(true));
    fields.insert("stream_options".to_owned(), json!({"include_usage": true}));
    for (name, value) in &frame.parameters {
        if !(OURS.contains(&name.as_str()) || frame.tools.is_empty() && ABOUT_TOOLS.contains(&name.as_str()))
        {
            fields.insert(name.clone(), value.clone());
        }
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
    write(&Value::Object(fields), body);
    body.truncate(body.len() - CLOSING.len());
}

pub(super) fn write_message(frame: &Frame, message: &Message, body: &mut Vec<u8>) {
    let message = match message {
        Message::User { text } => json!({"role": "user", "content": text}),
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
    };
    if !body.ends_with(b"[") {
        body.push(b',');
    }
    write(&message, body);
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
        for (name, value) in opaque.into_iter().flatten() {
            fields.entry(name).or_insert_with(|| value.clone());
        }
    }
    object
}

fn write(value: &Value, body: &mut Vec<u8>) {
    serde_json::to_writer(body, value).expect("a JSON value can be written to memory");
}
