//! OpenAI's Responses format, without the state that it can keep on the server.

mod reply;
mod request;

use serde_json::{Map, Value};
use sidekeep_domain::{Frame, Message};

use crate::adapter::{Adapter, Assembler};
use crate::request::Prompt;

/// The type of a call that has plain text in the place of JSON arguments.
const TEXT_CALL: &str = "custom_tool_call";

fn is_text_call(item: &Map<String, Value>) -> bool {
    item.get("type").is_some_and(|kind| kind == TEXT_CALL)
}

pub(crate) struct OpenAiResponses;

impl Adapter for OpenAiResponses {
    fn path(&self) -> &'static str {
        "/responses"
    }

    fn opening(&self, frame: &Frame) -> Map<String, Value> {
        request::opening(frame)
    }

    fn items(&self, frame: &Frame, group: &[Message], _: &Prompt) -> Vec<Value> {
        group.iter().flat_map(|message| request::items(frame, message)).collect()
    }

    fn follow(&self, frame: &Frame, previous: &Message, items: &mut [Value]) {
        request::answer_text_calls(frame, previous, items);
    }

    fn assembler(&self, _: &Prompt) -> Box<dyn Assembler> {
        Box::<reply::PartialReply>::default()
    }
}
