//! The request's body.

use serde_json::{Map, Value, json};
use sidekeep_domain::{Frame, Image, Message, ToolSpec};

use crate::fields::{data_url, identifier, set_within, with_parameters};
use crate::layout::{self, Layout, Piece};
use crate::parts::object;
use crate::schemas;

pub(super) fn opening(frame: &Frame) -> Map<String, Value> {
    let defaults = [("store", json!(false)), ("include", json!(["reasoning.encrypted_content"]))];
    let mut fields = with_parameters(frame, defaults, &["input", "instructions"]);
    if let Some(effort) = frame.effort {
        set_within(&mut fields, "reasoning", "effort", json!(effort));
    }
    if !frame.tools.is_empty() {
        fields.insert("tools".to_owned(), frame.tools.iter().map(|spec| tool(frame, spec)).collect());
    }
    if !frame.system.is_empty() {
        fields.insert("instructions".to_owned(), json!(frame.system));
    }
    fields.insert("input".to_owned(), json!([]));
    fields
}

pub(super) fn items(frame: &Frame, message: &Message) -> Vec<Value> {
    match message {
        Message::User { text, images } => {
            vec![json!({"type": "message", "role": "user", "content": content(text, images)})]
        }
        Message::Tool { call_id, text, images, .. } => {
            let output = if images.is_empty() { json!(text) } else { content(text, images) };
            vec![json!({"type": "function_call_output", "call_id": identifier(&call_id.0), "output": output})]
        }
        Message::Assistant { text, calls, provider, opaque, .. } => {
            let layout =
                Layout::load(opaque, layout::OPENAI_RESPONSES).filter(|_| *provider == frame.provider);
            layout.unwrap_or_default().arrange(text, calls).into_iter().map(item).collect()
        }
    }
}

/// An item keeps its `id`, which ties it to the reasoning before it, and a message its `phase`.
fn item(piece: Piece) -> Value {
    let (ours, mut fields) = match piece {
        Piece::Text(text, fields) => {
            let content = json!([{"type": "output_text", "text": text, "annotations": []}]);
            (json!({"type": "message", "role": "assistant", "content": content}), fields)
        }
        Piece::Call(call, fields) => {
            let (id, name, arguments) =
                (identifier(&call.id.0), identifier(&call.name), call.params.to_string());
            (json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments}), fields)
        }
        Piece::Block(fields) => return fields.into(),
    };
    fields.extend(object(ours));
    fields.into()
}

fn content(text: &str, images: &[Image]) -> Value {
    let image = |image| json!({"type": "input_image", "image_url": data_url(image), "detail": "auto"});
    [json!({"type": "input_text", "text": text})].into_iter().chain(images.iter().map(image)).collect()
}

/// This API is strict unless told otherwise, and would then make every optional argument required.
fn tool(frame: &Frame, spec: &ToolSpec) -> Value {
    let (name, description, parameters) = (&spec.name, &spec.description, schemas::parameters(frame, spec));
    json!({"type": "function", "name": name, "description": description, "parameters": parameters, "strict": false})
}
