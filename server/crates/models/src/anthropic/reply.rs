//! Builds a reply from a stream's events.

use serde_json::{Value, json};
use sidekeep_domain::Reply;
use sidekeep_protocol::Digest;
use sidekeep_protocol::facts::{Finish, Opaque, Usage};
use sse_stream::Sse;

use crate::adapter::{Assembler, OnProgress, Step};
use crate::failure::Failure;
use crate::layout::{self, Layout};
use crate::parts::{Kind, Part, Parts, object, take, typed, words};
use crate::stream::not_a_model;

/// The first three add up to the input.
const COUNTS: [&str; 4] =
    ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens"];

pub(super) struct PartialReply {
    prompt: Digest,
    parts: Parts,
    finish: Option<Finish>,
    counts: [u64; 4],
}

impl Assembler for PartialReply {
    fn take_event(&mut self, event: &Sse, on_progress: OnProgress) -> Result<Step, Failure> {
        let Some((name, mut data)) = typed(event)? else { return Ok(Step::Idle) };
        let (before, index) = ((self.parts.size(), self.is_whole()), data["index"].as_u64());
        match name.as_str() {
            "error" => return Err(Failure::reported(&data)),
            "message_start" => self.take_counts(&data["message"]["usage"]),
            "content_block_start" => {
                self.start(index, object(data["content_block"].take()), on_progress)?;
                // Where its thinking is not shown, a model can be silent for minutes after this.
                if self.parts.list.last().is_some_and(is_thinking) {
                    return Ok(Step::Idle);
                }
            }
            "content_block_delta" => self.extend(index, &data["delta"], on_progress)?,
            "message_delta" => {
                self.take_counts(&data["usage"]);
                self.finish = finish(&data["delta"]["stop_reason"])?.or(self.finish);
            }
            "message_stop" => return Ok(Step::Ended),
            _ => {}
        }
        Ok(if (self.parts.size(), self.is_whole()) == before { Step::Idle } else { Step::Advanced })
    }

    fn take_document(&mut self, mut document: Value, on_progress: OnProgress) -> Result<(), Failure> {
        if !document["error"].is_null() {
            return Err(Failure::reported(&document));
        }
        let Some(Value::Array(blocks)) = document.get_mut("content").map(Value::take) else {
            return Err(not_a_model("JSON that has no message"));
        };
        blocks.into_iter().try_for_each(|block| self.start(None, object(block), on_progress))?;
        self.take_counts(&document["usage"]);
        self.finish = finish(&document["stop_reason"])?.or(Some(Finish::Stop));
        Ok(())
    }

    fn is_whole(&self) -> bool {
        self.finish.is_some()
    }

    fn into_reply(self: Box<Self>) -> Reply {
        let Self { prompt, mut parts, finish, counts } = *self;
        let [fresh, cached_tokens, cache_write_tokens, output_tokens] = counts;
        let input_tokens = fresh.saturating_add(cached_tokens).saturating_add(cache_write_tokens);
        let usage = Usage { input_tokens, output_tokens, cached_tokens, cache_write_tokens, cost: None };
        // A local server's thinking has no signature, but still wants the field.
        for part in parts.list.iter_mut().filter(|part| is_thinking(part)) {
            part.fields.entry("signature").or_insert(json!(""));
        }
        let (reply, slots) =
            parts.into_reply(finish.unwrap_or(Finish::Stop), (usage != Usage::default()).then_some(usage));
        Reply { opaque: Layout { prompt: Some(prompt), slots }.store(layout::ANTHROPIC), ..reply }
    }
}

impl PartialReply {
    pub fn new(prompt: Digest) -> Self {
        Self { prompt, parts: Parts::default(), finish: None, counts: [0; 4] }
    }

    /// Each count is a total so far, and may be left out or zero until it is known.
    fn take_counts(&mut self, usage: &Value) {
        for (count, name) in self.counts.iter_mut().zip(COUNTS) {
            *count = usage[name].as_u64().filter(|&news| news > 0).unwrap_or(*count);
        }
    }

    fn start(
        &mut self,
        index: Option<u64>,
        mut block: Opaque,
        on_progress: OnProgress,
    ) -> Result<(), Failure> {
        match block.get("type").map(words) {
            Some("text") => {
                let position = self.parts.open(Kind::Text, index)?;
                self.parts.add_text(position, "", &take(&mut block, "text"), on_progress)
            }
            Some("tool_use") => {
                let position = self.parts.open(Kind::Call, index)?;
                let [id, name, input] = ["id", "name", "input"].map(|name| take(&mut block, name));
                // In a stream, `{}` only holds the place of the deltas.
                self.parts
                    .describe_call(position, [id, name, if input == "{}" { String::new() } else { input }])
            }
            Some(_) => {
                let position = self.parts.open(Kind::Block, index)?;
                self.parts
                    .show_reasoning(block.get("thinking").map(words).unwrap_or_default(), on_progress)?;
                self.parts.keep(position, block)
            }
            None => Err(Failure::Broken("a block has no type".to_owned())),
        }
    }

    fn extend(&mut self, index: Option<u64>, delta: &Value, on_progress: OnProgress) -> Result<(), Failure> {
        let (kind, field) = match words(&delta["type"]) {
            "text_delta" => (Kind::Text, "text"),
            "input_json_delta" => (Kind::Call, "partial_json"),
            "thinking_delta" => (Kind::Block, "thinking"),
            "signature_delta" => (Kind::Block, "signature"),
            _ => return Ok(()),
        };
        let owns = |part: &Part| part.kind == kind && index.is_none_or(|index| part.index == index);
        let position = (self.parts.list.iter().rposition(owns))
            .ok_or_else(|| Failure::Broken("a delta continues no block".to_owned()))?;
        let piece = words(&delta[field]);
        match kind {
            Kind::Text => self.parts.add_text(position, "", piece, on_progress),
            Kind::Call => self.parts.add_arguments(position, piece),
            Kind::Block => {
                match self.parts.list[position].fields.entry(field).or_insert(Value::Null) {
                    Value::String(whole) => whole.push_str(piece),
                    absent => *absent = piece.into(),
                }
                match field {
                    "thinking" => self.parts.show_reasoning(piece, on_progress),
                    _ => self.parts.count(piece.len()),
                }
            }
        }
    }
}

fn is_thinking(part: &Part) -> bool {
    part.fields.get("type").is_some_and(|kind| kind == "thinking")
}

fn finish(reason: &Value) -> Result<Option<Finish>, Failure> {
    Ok(Some(match words(reason) {
        "" => return Ok(None),
        "max_tokens" => Finish::Length,
        "refusal" => Finish::Filtered,
        // The window filled up in the middle of the reply, which only a compaction can mend.
        "model_context_window_exceeded" => return Err(Failure::reported(reason)),
        _ => Finish::Stop,
    }))
}
