//! OpenAI's Chat Completions format, as it and the many servers that imitate it really speak it.

mod calls;
mod opaque;
mod reply;
mod request;
mod think;

use serde_json::{Map, Value};
use sidekeep_domain::{Frame, Message};

use crate::adapter::{Adapter, Assembler};
use crate::request::Prompt;

pub(crate) struct OpenAiChat;

impl Adapter for OpenAiChat {
    fn path(&self) -> &'static str {
        "/chat/completions"
    }

    fn opening(&self, frame: &Frame) -> Map<String, Value> {
        request::opening(frame)
    }

    fn items(&self, frame: &Frame, group: &[Message], _: &Prompt) -> Vec<Value> {
        request::messages(frame, group)
    }

    fn assembler(&self, _: &Prompt) -> Box<dyn Assembler> {
        Box::<reply::PartialReply>::default()
    }
}
