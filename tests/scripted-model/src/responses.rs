//! OpenAI's Responses API: how a reply is streamed, and what a request must look like.

use serde_json::json;

use crate::anthropic::event;
use crate::reply::{Part, Usage};
use crate::{Reply, Request};

impl Reply {
    /// The same reply as the Responses API streams it, an item for each part. Reasoning is encrypted as
    /// `sealed TEXT`. Give each call an id. A finish reason makes the response incomplete. Arguments that begin
    /// with `***` are sent as a custom tool's plain text.
    pub fn for_responses(mut self) -> Self {
        let ending = self.ending.take().unwrap_or_default();
        let mut parts = vec![event("response.created", json!({ "response": { "status": "in_progress" } }))];
        let mut output = Vec::new();
        for part in self.parts {
            let (index, id) = (output.len(), format!("item_{}", output.len()));
            let (kind, stream, delta, mut item) = match part {
                Part::Text(text) => {
                    let content = json!([{ "type": "output_text", "text": text, "annotations": [] }]);
                    (
                        "message",
                        "output_text",
                        text,
                        json!({ "role": "assistant", "status": "completed", "content": content }),
                    )
                }
                Part::Reasoning(text) => {
                    let summary = json!([{ "type": "summary_text", "text": text }]);
                    let item = json!({ "summary": summary, "encrypted_content": format!("sealed {text}") });
                    ("reasoning", "reasoning_summary_text", text, item)
                }
                Part::Call { id, name, arguments } if arguments.starts_with("***") => {
                    let item = json!({ "call_id": id, "name": name, "input": arguments });
                    ("custom_tool_call", "custom_tool_call_input", arguments, item)
                }
                Part::Call { id, name, arguments } => {
                    let item = json!({ "call_id": id, "name": name, "arguments": arguments });
                    ("function_call", "function_call_arguments", arguments, item)
                }
                other => {
                    parts.push(other);
                    continue;
                }
            };
            (item["type"], item["id"]) = (json!(kind), json!(id));
            parts.extend([
                event(
                    "response.output_item.added",
                    json!({ "output_index": index, "item": { "type": kind, "id": id } }),
                ),
                event(
                    &format!("response.{stream}.delta"),
                    json!({ "output_index": index, "item_id": id, "delta": delta }),
                ),
                event("response.output_item.done", json!({ "output_index": index, "item": item })),
            ]);
            output.push(item);
        }
        let usage = ending.usage.map(|Usage { input, output, cached }| {
            json!({ "input_tokens": input, "output_tokens": output, "input_tokens_details": { "cached_tokens": cached } })
        });
        let status = if ending.reason.is_some() { "incomplete" } else { "completed" };
        let details = ending.reason.map(|reason| json!({ "reason": reason }));
        let response = json!({ "status": status, "error": null, "incomplete_details": details, "output": output, "usage": usage });
        parts.push(event(&format!("response.{status}"), json!({ "response": response })));
        Self { parts, ..self }
    }
}

impl Request {
    /// Refuses what OpenAI would of a request that relies on nothing stored.
    pub fn check_for_responses(&self) -> Result<(), String> {
        let items = self.json()["input"].as_array().filter(|all| !all.is_empty()).ok_or("it has no input")?;
        let mut unanswered = Vec::new();
        for (position, item) in items.iter().enumerate() {
            let id = item["call_id"].as_str().unwrap_or_default();
            let is_fine = match item["type"].as_str().unwrap_or_default() {
                kind @ ("function_call" | "custom_tool_call") => {
                    unanswered.push((id, format!("{kind}_output")));
                    let arguments = if kind == "function_call" { "arguments" } else { "input" };
                    (1..=64).contains(&id.len()) && item[arguments].is_string()
                }
                kind @ ("function_call_output" | "custom_tool_call_output") => {
                    unanswered.extract_if(.., |(open, answer)| *open == id && answer == kind).count() == 1
                }
                "reasoning" => {
                    let is_followed = items.get(position + 1).is_some_and(|next| next["id"].is_string());
                    is_followed && item["encrypted_content"].is_string()
                }
                kind => kind == "message",
            };
            if !is_fine {
                return Err(format!("this item is malformed or out of place: {item}"));
            }
        }
        unanswered.first().map_or(Ok(()), |(id, _)| Err(format!("the call {id} has no output")))
    }
}
