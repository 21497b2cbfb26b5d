//! Builds a reply from a stream's chunks.

use serde_json::{Map, Value};
use sidekeep_domain::Reply;
use sidekeep_protocol::facts::{Finish, Opaque, Usage};
use sidekeep_protocol::notifications::DeltaKind;
use sse_stream::Sse;

use super::calls::Calls;
use super::opaque::{self, BLOCK_TEXT, REASONING_TEXT};
use super::think::ThinkTags;
use crate::adapter::{Assembler, OnProgress, Progress, Step};
use crate::failure::Failure;
use crate::{limits, measure};

/// Fields that describe the stream or the output. A request has no place for them, and strict servers say so.
const NOT_SENT_BACK: [&str; 7] =
    ["role", "index", "channel", "annotations", "function_call", "token_id", "token_ids"];

/// No reply costs this much, so a larger number is in another unit.
const MOST_DOLLARS: f64 = 10_000.0;

#[derive(Default)]
pub(super) struct PartialReply {
    text: String,
    think_tags: ThinkTags,
    calls: Calls,
    opaque: Opaque,
    finish: Option<Finish>,
    usage: Option<Usage>,
    /// About how many bytes it has taken in.
    size: usize,
    /// Whether it has had more than a role and empty fields.
    begun: bool,
}

impl Assembler for PartialReply {
    fn take_event(&mut self, event: &Sse, on_progress: OnProgress) -> Result<Step, Failure> {
        let data = event.data.as_deref().unwrap_or_default().trim();
        if data == "[DONE]" {
            // Some servers give no finish reason. But a gateway also says this after its upstream broke.
            if self.finish.is_none() && self.begun && !self.calls.any_unfinished() {
                self.finish = Some(Finish::Stop);
            }
            return Ok(Step::Ended);
        }
        match (event.event.as_deref(), serde_json::from_str(data)) {
            (Some("error"), error) => Err(Failure::reported(&error.unwrap_or_else(|_| data.into()))),
            (None | Some("" | "message"), Ok(chunk)) => self.take_chunk(chunk, on_progress),
            // To skip it would leave a hole in the reply.
            (None | Some("" | "message"), Err(error)) if data.starts_with('{') => {
                Err(Failure::Broken(format!("an event is not valid JSON ({error})")))
            }
            (_, Ok(chunk)) if chunk["choices"].is_array() => self.take_chunk(chunk, on_progress),
            _ => Ok(Step::Idle),
        }
    }

    fn take_document(&mut self, mut document: Value, on_progress: OnProgress) -> Result<(), Failure> {
        check_for_error(&document)?;
        let Some(message) = document.pointer_mut("/choices/0/message").filter(|message| message.is_object())
        else {
            return Err(crate::stream::not_a_model("JSON that has no message"));
        };
        // Each entry is a whole call, whatever its index and id.
        let calls = message.get_mut("tool_calls").and_then(Value::as_array_mut).into_iter().flatten();
        for (index, call) in calls.filter_map(Value::as_object_mut).enumerate() {
            call.insert("index".to_owned(), index.into());
        }
        self.take_chunk(document, on_progress)?;
        self.finish.get_or_insert(Finish::Stop);
        Ok(())
    }

    fn is_whole(&self) -> bool {
        self.finish.is_some()
    }

    fn into_reply(self: Box<Self>) -> Reply {
        let Self { mut text, think_tags, calls, opaque, finish, usage, .. } = *self;
        text += &think_tags.finish();
        let calls = calls.finish();
        let finish = finish.filter(|finish| *finish != Finish::CallLost || calls.is_empty());
        Reply { text, calls, finish: finish.unwrap_or(Finish::Stop), usage, opaque }
    }
}

impl PartialReply {
    fn take_chunk(&mut self, mut chunk: Value, on_progress: OnProgress) -> Result<Step, Failure> {
        check_for_error(&chunk)?;
        let places = [&chunk["usage"], &chunk["choices"][0]["usage"], &chunk["x_groq"]["usage"]];
        self.usage = places.into_iter().find_map(usage).or(self.usage);

        // There are other choices only if a parameter asked for them.
        let mut choices = chunk.get_mut("choices").and_then(Value::as_array_mut).into_iter().flatten();
        let Some(choice) = choices.find(|choice| choice["index"].as_u64().unwrap_or(0) == 0) else {
            return Ok(Step::Idle);
        };
        check_for_error(choice)?;
        let finish = finish(choice["finish_reason"].as_str().unwrap_or_default())?;
        // Beside or after deltas, a `message` only repeats them.
        let field = if choice["delta"].is_object() || self.begun { "delta" } else { "message" };
        let grew = match choice.get_mut(field).map(Value::take) {
            Some(Value::Object(delta)) => self.take_delta(delta, on_progress)?,
            _ => false,
        };
        self.begun |= grew;

        let was_whole = self.is_whole();
        // A reply that goes on was not finished after all. One that was cut short stays so.
        if matches!(self.finish, None | Some(Finish::Stop | Finish::CallLost)) && (grew || finish.is_some()) {
            self.finish = finish;
        }
        Ok(if grew || self.is_whole() != was_whole { Step::Advanced } else { Step::Idle })
    }

    /// Returns whether the reply grew.
    fn take_delta(&mut self, delta: Map<String, Value>, on_progress: OnProgress) -> Result<bool, Failure> {
        let (mut reasoning, text) = (reasoning_in(&delta), text_in(&delta));
        let (mut grew, mut added) = (!reasoning.is_empty() || !text.is_empty(), text.len());
        for (name, value) in delta {
            let is_news = !measure::is_empty(&value);
            let bytes = match (name.as_str(), value) {
                ("tool_calls", Value::Array(fragments)) => self.take_calls(fragments)?,
                ("tool_calls" | "content" | "refusal", _) => 0,
                (name, _) if NOT_SENT_BACK.contains(&name) => 0,
                (_, value) => opaque::gather(&mut self.opaque, name, value)?,
            };
            grew |= is_news && bytes > 0;
            added += bytes;
        }
        // Reasoning that is shown but not kept counts too, or it could go on for ever.
        self.size += added.max(reasoning.len());
        if self.size > limits::REPLY {
            return Err(Failure::too_many_bytes("a reply", limits::REPLY));
        }
        let (thought, text) = self.think_tags.split(&text);
        reasoning += &thought;
        self.text.push_str(&text);
        for (kind, text) in [(DeltaKind::Reasoning, reasoning), (DeltaKind::Text, text)] {
            if !text.is_empty() {
                on_progress(Progress::Delta { kind, text });
            }
        }
        Ok(grew)
    }

    fn take_calls(&mut self, fragments: Vec<Value>) -> Result<usize, Failure> {
        let add =
            |fragment| if let Value::Object(fields) = fragment { self.calls.add(fields) } else { Ok(0) };
        fragments.into_iter().map(add).sum()
    }
}

/// A refusal is the model's answer, and the user should read it.
fn text_in(delta: &Map<String, Value>) -> String {
    ["content", "refusal"].into_iter().filter_map(|name| delta.get(name)).map(words).collect()
}

/// Providers send the same reasoning under several names at once, so only the first counts.
fn reasoning_in(delta: &Map<String, Value>) -> String {
    let plain = REASONING_TEXT.into_iter().filter_map(|name| Some(delta.get(name)?.as_str()?.to_owned()));
    let blocks = |name| delta.get(name).and_then(Value::as_array).into_iter().flatten();
    let details = blocks("reasoning_details").flat_map(|block| BLOCK_TEXT.map(|name| words(&block[name])));
    // Mistral has it among the parts of the content.
    let parts = blocks("content").map(|part| words(&part["thinking"]));
    plain.into_iter().find(|text| !text.is_empty()).unwrap_or_else(|| details.chain(parts).collect())
}

/// Returns the text of a string, or of a list of parts.
fn words(value: &Value) -> String {
    match value {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        value => value.as_str().unwrap_or_default().to_owned(),
    }
}

fn check_for_error(body: &Value) -> Result<(), Failure> {
    let error = &body.get(0).unwrap_or(body)["error"];
    let reported = !measure::is_empty(error) && *error != false;
    if reported || body["object"] == "error" || body["type"] == "error" {
        Err(Failure::reported(body))
    } else {
        Ok(())
    }
}

fn finish(reason: &str) -> Result<Option<Finish>, Failure> {
    Ok(Some(match reason.to_ascii_lowercase().as_str() {
        "" | "null" => return Ok(None),
        "length" | "max_tokens" | "model_length" => Finish::Length,
        // The window filled up in the middle of the reply, which only a compaction can mend.
        "model_context_window_exceeded" => return Err(Failure::reported(&reason.into())),
        "safety" | "sensitive" | "recitation" | "prohibited_content" | "blocklist" | "spii" => {
            Finish::Filtered
        }
        // This holds only if no call has come by the end.
        other if matches!(other, "tool_calls" | "function_call") || other.contains("malformed") => {
            Finish::CallLost
        }
        other if other.starts_with("content_filter") => Finish::Filtered,
        other if ["error", "abort", "insufficient_system_resource"].iter().any(|s| other.contains(s)) => {
            return Err(Failure::Broken(format!("its finish reason was {reason:?}")));
        }
        _ => Finish::Stop,
    }))
}

/// Zeros stand in for a count that is not known yet.
fn usage(usage: &Value) -> Option<Usage> {
    let count = |value: &Value| value.as_u64().unwrap_or(0);
    let cached = [
        &usage["prompt_tokens_details"]["cached_tokens"],
        &usage["prompt_cache_hit_tokens"],
        &usage["cached_tokens"],
    ];
    let input_tokens = count(&usage["prompt_tokens"]);
    // Gemini leaves its thinking out of the completion, but counts it in the total, and charges for it.
    let beyond_the_prompt = count(&usage["total_tokens"]).saturating_sub(input_tokens);
    // With the user's own key at the model's maker, OpenRouter's cost is only its fee.
    let makers_cost =
        usage["cost_details"]["upstream_inference_cost"].as_f64().filter(|_| usage["is_byok"] == true);
    let cost = usage["cost"].as_f64().map(|cost| cost + makers_cost.unwrap_or(0.0));
    let usage = Usage {
        input_tokens,
        output_tokens: count(&usage["completion_tokens"]).max(beyond_the_prompt),
        cached_tokens: cached.into_iter().map(count).max().unwrap_or(0),
        cache_write_tokens: count(&usage["prompt_tokens_details"]["cache_write_tokens"]),
        cost: cost.filter(|cost| (0.0..MOST_DOLLARS).contains(cost)),
    };
    (Usage { cost: None, ..usage } != Usage::default()).then_some(usage)
}
