//! OpenAI's chat API: how a reply is streamed, and what a request must look like.

use serde_json::{Value, json};

use crate::reply::{Ending, Usage};

/// Writes one reply's events.
pub(crate) struct Stream {
    request: usize,
    calls: usize,
}

impl Stream {
    pub fn new(request: usize) -> Self {
        Self { request, calls: 0 }
    }

    pub fn text(&self, text: &str) -> String {
        self.delta(json!({ "role": "assistant", "content": text }), None)
    }

    pub fn reasoning(&self, text: &str) -> String {
        self.delta(json!({ "role": "assistant", "reasoning_content": text }), None)
    }

    /// As providers do it: the name first, and the arguments after.
    pub fn call(&mut self, id: Option<&str>, name: &str, arguments: &str) -> String {
        let index = self.calls;
        self.calls += 1;
        let id = id.map_or_else(|| format!("call_{}_{}", self.request, self.calls), str::to_owned);
        let head = json!({ "index": index, "id": id, "type": "function", "function": { "name": name, "arguments": "" } });
        let tail = json!({ "index": index, "function": { "arguments": arguments } });
        [head, tail].map(|call| self.delta(json!({ "tool_calls": [call] }), None)).concat()
    }

    pub fn end(&self, ending: &Ending) -> String {
        let usual = if self.calls == 0 { "stop" } else { "tool_calls" };
        let mut events = self.delta(json!({}), Some(ending.reason.as_deref().unwrap_or(usual)));
        if let Some(Usage { input, output, cached }) = ending.usage {
            let usage = json!({
                "prompt_tokens": input,
                "completion_tokens": output,
                "total_tokens": input + output,
                "prompt_tokens_details": { "cached_tokens": cached },
            });
            events += &self.event(format_args!(r#""choices":[],"usage":{usage}"#));
        }
        events + "data: [DONE]\n\n"
    }

    fn delta(&self, delta: Value, finish: Option<&str>) -> String {
        let finish = Value::from(finish);
        self.event(format_args!(r#""choices":[{{"index":0,"delta":{delta},"finish_reason":{finish}}}]"#))
    }

    fn event(&self, fields: std::fmt::Arguments) -> String {
        let head = r#""object":"chat.completion.chunk","created":1,"model":"scripted""#;
        format!("data: {{\"id\":\"chatcmpl-{}\",{head},{fields}}}\n\n", self.request)
    }
}

/// Refuses what a strict provider would.
pub(crate) fn check_request(body: &[u8]) -> Result<(), String> {
    let body: Value = serde_json::from_slice(body).map_err(|error| format!("it is not JSON: {error}"))?;
    if !body["model"].is_string() {
        return Err("it names no model".to_owned());
    }
    let messages = body["messages"].as_array().filter(|all| !all.is_empty()).ok_or("it has no messages")?;
    let (mut seen, mut unanswered) = (std::collections::HashSet::new(), Vec::new());
    for message in messages {
        if message["role"] == "tool" {
            let id = &message["tool_call_id"];
            let place = unanswered.iter().position(|open| *open == id);
            unanswered.remove(place.ok_or_else(|| format!("the result for {id} answers no open call"))?);
            continue;
        }
        if !unanswered.is_empty() {
            break;
        }
        for call in message["tool_calls"].as_array().into_iter().flatten() {
            let id = &call["id"];
            if !id.as_str().is_some_and(|id| !id.is_empty() && seen.insert(id)) {
                return Err(format!("the call id {id} is empty or used twice"));
            }
            let arguments = call["function"]["arguments"].as_str().unwrap_or_default();
            if !serde_json::from_str(arguments).is_ok_and(|arguments: Value| arguments.is_object()) {
                return Err(format!("the arguments of {id} are not a JSON object"));
            }
            unanswered.push(id);
        }
    }
    unanswered.first().map_or(Ok(()), |id| Err(format!("the call {id} is not followed by its result")))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `ab` is a reply with the calls `a` and `b`, `=a` is the result of `a`, and `?` is a prompt.
    fn check(outline: &str) -> Result<(), String> {
        let call = |id: char| json!({ "id": id, "function": { "name": "read", "arguments": "{}" } });
        let message = |word: &str| match word.strip_prefix('=') {
            Some(id) => json!({ "role": "tool", "tool_call_id": id, "content": "x" }),
            None if word == "?" => json!({ "role": "user", "content": "x" }),
            None => json!({ "role": "assistant", "tool_calls": word.chars().map(call).collect::<Value>() }),
        };
        let messages: Value = outline.split(' ').map(message).collect();
        check_request(json!({ "model": "m", "messages": messages }).to_string().as_bytes())
    }

    #[test]
    fn each_call_needs_exactly_one_result_right_after_it() {
        assert_eq!(check("? ab =b =a ? c =c"), Ok(()));
        for outline in ["? ab =a", "? a =a =a", "? =a", "? a ? =a", "? a =a a =a"] {
            assert!(check(outline).is_err(), "{outline}");
        }
    }
}
