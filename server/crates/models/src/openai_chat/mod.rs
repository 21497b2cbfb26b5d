//! OpenAI's Chat Completions format, as it and the many servers that imitate it really speak it.

mod calls;
mod opaque;
mod reply;
mod request;

use reqwest::header::{AUTHORIZATION, HeaderName};
use sidekeep_domain::{Frame, Message};

use crate::adapter::{Adapter, Assembler};

pub(crate) struct OpenAiChat;

impl Adapter for OpenAiChat {
    fn path(&self) -> &'static str {
        "/chat/completions"
    }

    fn key_header(&self, key: &str) -> (HeaderName, String) {
        (AUTHORIZATION, format!("Bearer {key}"))
    }

    fn write_opening(&self, frame: &Frame, body: &mut Vec<u8>) {
        request::write_opening(frame, body);
    }

    fn write_message(&self, frame: &Frame, message: &Message, body: &mut Vec<u8>) {
        request::write_message(frame, message, body);
    }

    fn closing(&self) -> &'static [u8] {
        request::CLOSING
    }

    fn assembler(&self) -> Box<dyn Assembler> {
        Box::<reply::PartialReply>::default()
    }
}
