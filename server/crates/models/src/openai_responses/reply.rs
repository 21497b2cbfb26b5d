//! Builds a reply from a stream's events.
//!
//! An item comes up to three times: in deltas, when it is done, and in the finished response. Servers leave
//! out any of these, and the index or the id that ties them together.

use serde_json::{Value, json};
use sidekeep_domain::Reply;
use sidekeep_protocol::facts::{Finish, Opaque, Usage};
use sse_stream::Sse;

use super::{TEXT_CALL, is_text_call};
use crate::adapter::{Assembler, OnProgress, Step};
use crate::failure::Failure;
use crate::layout::{self, Layout};
use crate::measure::is_empty;
use crate::parts::{Kind, Part, Parts, object, take, typed, words};
use crate::stream::not_a_model;

const PARAGRAPH: &str = "\n\n";

#[derive(Default)]
pub(super) struct PartialReply {
    parts: Parts,
    finish: Option<Finish>,
    usage: Option<Usage>,
}

impl Assembler for PartialReply {
    fn take_event(&mut self, event: &Sse, on_progress: OnProgress) -> Result<Step, Failure> {
        let Some((name, mut data)) = typed(event)? else { return Ok(Step::Idle) };
        let (before, index) = (self.parts.size(), data["output_index"].as_u64());
        let (id, piece) = (words(&data["item_id"]), words(&data["delta"]));
        match name.strip_prefix("response.").unwrap_or(&name) {
            "error" => return Err(Failure::reported(&data)),
            "output_item.added" => {
                self.begin(index, object(data["item"].take()))?;
                // A model can reason in silence for minutes after this.
                return Ok(Step::Idle);
            }
            "output_text.delta" | "refusal.delta" => {
                let position = self.place(Kind::Text, index, id)?;
                self.parts.add_text(position, PARAGRAPH, piece, on_progress)?;
            }
            "function_call_arguments.delta" | "custom_tool_call_input.delta" => {
                let position = self.place(Kind::Call, index, id)?;
                self.parts.add_arguments(position, piece)?;
            }
            "reasoning_summary_text.delta" | "reasoning_text.delta" => {
                self.parts.show_reasoning(piece, on_progress)?
            }
            "reasoning_summary_part.added" if data["summary_index"].as_u64() > Some(0) => {
                self.parts.show_reasoning(PARAGRAPH, on_progress)?
            }
            "output_item.done" => self.complete(index, object(data["item"].take()), on_progress)?,
            status @ ("completed" | "incomplete" | "failed") => {
                self.end(status, object(data["response"].take()).into(), on_progress)?;
                return Ok(Step::Ended);
            }
            _ => {}
        }
        Ok(if self.parts.size() == before { Step::Idle } else { Step::Advanced })
    }

    fn take_document(&mut self, document: Value, on_progress: OnProgress) -> Result<(), Failure> {
        if !document["output"].is_array() && document["error"].is_null() {
            return Err(not_a_model("JSON that has no output"));
        }
        self.end("completed", document, on_progress)
    }

    fn is_whole(&self) -> bool {
        self.finish.is_some()
    }

    fn into_reply(self: Box<Self>) -> Reply {
        let Self { mut parts, finish, usage } = *self;
        parts.list.retain(|part| part.kind != Kind::Block || stands_alone(part));
        for part in parts.list.iter_mut().filter(|part| is_text_call(&part.fields)) {
            part.call.arguments = json!({ "input": part.call.arguments }).to_string();
        }
        let (reply, slots) = parts.into_reply(finish.unwrap_or(Finish::Stop), usage);
        Reply { opaque: Layout { prompt: None, slots }.store(layout::OPENAI_RESPONSES), ..reply }
    }
}

impl PartialReply {
    /// The part that an event is about: by its id, else by its index, else the one under way, else a new one.
    fn place(&mut self, kind: Kind, index: Option<u64>, id: &str) -> Result<usize, Failure> {
        let last = |test: &dyn Fn(&Part) -> bool| {
            self.parts.list.iter().rposition(|part| part.kind == kind && test(part))
        };
        let has_id =
            |part: &Part| part.call.id == id || part.fields.get("id").is_some_and(|known| known == id);
        let found = last(&|part| !id.is_empty() && has_id(part))
            .or_else(|| last(&|part| index.map_or(!part.is_done, |index| part.index == index)));
        found.map_or_else(|| self.parts.open(kind, index), Ok)
    }

    fn begin(&mut self, index: Option<u64>, mut item: Opaque) -> Result<(), Failure> {
        let position = self.parts.open(kind_of(&item), index)?;
        let [id, name] = ["call_id", "name"].map(|name| take(&mut item, name));
        self.parts.describe_call(position, [id, name, String::new()])?;
        // The rest is not final, least of all the encrypted reasoning.
        item.retain(|name, value| name == "id" || (name == "type" && value == TEXT_CALL));
        self.parts.keep(position, item)
    }

    fn complete(
        &mut self,
        index: Option<u64>,
        mut item: Opaque,
        on_progress: OnProgress,
    ) -> Result<(), Failure> {
        let kind = kind_of(&item);
        let mut ids = ["call_id", "id"].into_iter().filter_map(|name| item.get(name)?.as_str());
        let position = self.place(kind, index, ids.find(|id| !id.is_empty()).unwrap_or_default())?;
        if std::mem::replace(&mut self.parts.list[position].is_done, true) {
            return Ok(());
        }
        match kind {
            Kind::Text => {
                let content = item.shift_remove("content").unwrap_or_default();
                let texts = content
                    .as_array()
                    .into_iter()
                    .flatten()
                    .flat_map(|part| [&part["text"], &part["refusal"]]);
                let whole: String = texts.map(words).collect();
                let unseen = whole.get(self.parts.list[position].text.len()..).unwrap_or_default();
                self.parts.add_text(position, PARAGRAPH, unseen, on_progress)?;
            }
            Kind::Call => {
                let arguments = if is_text_call(&item) { "input" } else { "arguments" };
                let call = ["call_id", "name", arguments].map(|name| take(&mut item, name));
                self.parts.describe_call(position, call)?;
            }
            Kind::Block => return self.parts.keep(position, item),
        }
        let is_implied = |name: &str, value: &Value| name == "role" || (name == "type" && value != TEXT_CALL);
        item.retain(|name, value| !is_implied(name, value) && !value.is_null());
        self.parts.keep(position, item)
    }

    fn end(&mut self, status: &str, mut response: Value, on_progress: OnProgress) -> Result<(), Failure> {
        if !response["error"].is_null() {
            return Err(Failure::reported(&response));
        }
        let finish = match response["status"].as_str().unwrap_or(status) {
            "completed" => Finish::Stop,
            "incomplete" if response["incomplete_details"]["reason"] == "content_filter" => Finish::Filtered,
            "incomplete" => Finish::Length,
            other => return Err(Failure::Broken(format!("its status was {other:?}"))),
        };
        if let Value::Array(items) = response["output"].take() {
            for (index, item) in (0..).zip(items) {
                self.complete(Some(index), object(item), on_progress)?;
            }
        }
        self.finish = Some(finish);
        self.usage = usage(&response["usage"]);
        Ok(())
    }
}

fn kind_of(item: &Opaque) -> Kind {
    match item.get("type").map(words) {
        Some("message") => Kind::Text,
        Some("function_call" | TEXT_CALL) => Kind::Call,
        _ => Kind::Block,
    }
}

/// The server stores nothing, so it refuses reasoning that is only an id.
fn stands_alone(block: &Part) -> bool {
    let has = |name| block.fields.get(name).is_some_and(|value| !is_empty(value));
    block
        .fields
        .get("type")
        .is_some_and(|kind| kind != "reasoning" || has("encrypted_content") || has("content"))
}

fn usage(usage: &Value) -> Option<Usage> {
    let count = |value: &Value| value.as_u64().unwrap_or(0);
    let usage = Usage {
        input_tokens: count(&usage["input_tokens"]),
        output_tokens: count(&usage["output_tokens"]),
        cached_tokens: count(&usage["input_tokens_details"]["cached_tokens"]),
        cache_write_tokens: count(&usage["input_tokens_details"]["cache_write_tokens"]),
        cost: None,
    };
    (usage != Usage::default()).then_some(usage)
}
