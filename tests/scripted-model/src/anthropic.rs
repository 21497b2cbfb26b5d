//! Anthropic's Messages API: how a reply is streamed, and what a request must look like.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::reply::{Part, Usage};
use crate::{Reply, Request};

impl Reply {
    /// The same reply as Anthropic streams it, a block for each part. Reasoning gets the signature
    /// `signed TEXT`. Give each call an id.
    pub fn for_anthropic(mut self) -> Self {
        let ending = self.ending.take().unwrap_or_default();
        let Usage { input, output, cached } =
            ending.usage.unwrap_or(Usage { input: 0, output: 0, cached: 0 });
        let usage =
            json!({ "input_tokens": input - cached, "cache_read_input_tokens": cached, "output_tokens": 1 });
        let mut parts = vec![event("message_start", json!({ "message": { "content": [], "usage": usage } }))];
        let (mut index, mut usual) = (0, "end_turn");
        for part in self.parts {
            let (block, deltas) = match part {
                Part::Text(text) => (
                    json!({ "type": "text", "text": "" }),
                    vec![json!({ "type": "text_delta", "text": text })],
                ),
                Part::Reasoning(text) => (
                    json!({ "type": "thinking", "thinking": "", "signature": "" }),
                    vec![
                        json!({ "type": "thinking_delta", "thinking": text }),
                        json!({ "type": "signature_delta", "signature": format!("signed {text}") }),
                    ],
                ),
                Part::Call { id, name, arguments } => {
                    usual = "tool_use";
                    let block = json!({ "type": "tool_use", "id": id, "name": name, "input": {} });
                    (block, vec![json!({ "type": "input_json_delta", "partial_json": arguments })])
                }
                other => {
                    parts.push(other);
                    continue;
                }
            };
            parts.push(event("content_block_start", json!({ "index": index, "content_block": block })));
            let delta = |delta| event("content_block_delta", json!({ "index": index, "delta": delta }));
            parts.extend(deltas.into_iter().map(delta));
            parts.push(event("content_block_stop", json!({ "index": index })));
            index += 1;
        }
        let delta = json!({ "stop_reason": ending.reason.as_deref().unwrap_or(usual) });
        parts.push(event("message_delta", json!({ "delta": delta, "usage": { "output_tokens": output } })));
        parts.push(event("message_stop", json!({})));
        Self { parts, ..self }
    }
}

/// Both this API and the Responses API name an event twice.
pub(crate) fn event(name: &str, mut data: Value) -> Part {
    data["type"] = name.into();
    Part::Raw(format!("event: {name}\ndata: {data}\n\n").into())
}

impl Request {
    /// Refuses what Anthropic would.
    pub fn check_for_anthropic(&self) -> Result<(), String> {
        let body = self.json();
        if self.header("anthropic-version").is_none() || !body["max_tokens"].is_u64() {
            return Err("it has no version or no max_tokens".to_owned());
        }
        if self.body_text().matches(r#""cache_control":"#).count() > 4 {
            return Err("it has more than four cache markers".to_owned());
        }
        let (mut seen, mut unanswered) = (HashSet::new(), Vec::new());
        for message in self.messages() {
            let blocks =
                message["content"].as_array().filter(|all| !all.is_empty()).ok_or("a message is empty")?;
            for block in blocks {
                let id = block["id"].as_str().or(block["tool_use_id"].as_str()).unwrap_or_default();
                let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
                let is_fine = match block["type"].as_str().unwrap_or_default() {
                    "tool_use" => {
                        unanswered.push(id);
                        !id.is_empty()
                            && id.chars().all(is_plain)
                            && seen.insert(id)
                            && block["input"].is_object()
                    }
                    "tool_result" => unanswered.extract_if(.., |open| *open == id).count() == 1,
                    _ if message["role"] == "user" && !unanswered.is_empty() => false,
                    "text" => block["text"].as_str().is_some_and(|text| !text.trim().is_empty()),
                    "thinking" => {
                        block["signature"]
                            == format!("signed {}", block["thinking"].as_str().unwrap_or_default())
                    }
                    _ => true,
                };
                if !is_fine {
                    return Err(format!("this block is malformed or out of place: {block}"));
                }
            }
        }
        unanswered.first().map_or(Ok(()), |id| Err(format!("the call {id} has no result")))
    }
}
