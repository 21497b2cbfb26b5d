//! The request's body.

use serde_json::{Map, Value, json};
use sidekeep_domain::{Frame, Image, Message, ToolSpec};
use sidekeep_protocol::facts::Quirk;

use super::{TEXT_CALL, is_text_call};
use crate::fields::{data_url, identifier, set_within, with_parameters};
use crate::layout::{self, Layout, Piece, Slot};
use crate::parts::{object, words};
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
            // An item's id says what type it has, and its reasoning cannot be sent without that id.
            let has_text_call = |layout: &Layout| {
                layout.slots.iter().any(|slot| matches!(slot, Slot::Call(fields) if is_text_call(fields)))
            };
            let layout = layout.filter(|layout| frame.shape.has(Quirk::TextTools) || !has_text_call(layout));
            layout.unwrap_or_default().arrange(text, calls).into_iter().map(item).collect()
        }
    }
}

/// The result of a call that was made in plain text has a type of its own.
pub(super) fn answer_text_calls(frame: &Frame, previous: &Message, results: &mut [Value]) {
    if !frame.shape.has(Quirk::TextTools) || !matches!(previous, Message::Assistant { .. }) {
        return;
    }
    for call in items(frame, previous).iter().filter(|item| item["type"] == TEXT_CALL) {
        for result in results.iter_mut().filter(|result| result["call_id"] == call["call_id"]) {
            result["type"] = json!("custom_tool_call_output");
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
        Piece::Call(call, fields) if is_text_call(&fields) => {
            let (id, name) = (identifier(&call.id.0), identifier(&call.name));
            (json!({"call_id": id, "name": name, "input": words(&call.params["input"])}), fields)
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
    if let Some(grammar) = spec.grammar.as_ref().filter(|_| frame.shape.has(Quirk::TextTools)) {
        let format = json!({"type": "grammar", "syntax": "lark", "definition": grammar});
        return json!({"type": "custom", "name": name, "description": description, "format": format});
    }
    json!({"type": "function", "name": name, "description": description, "parameters": parameters, "strict": false})
}
