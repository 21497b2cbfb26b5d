//! Anthropic's Messages format.

mod reply;
mod request;

use reqwest::header::HeaderName;
use serde_json::{Map, Value};
use sidekeep_domain::{Frame, Message};

use crate::adapter::{Adapter, Assembler};
use crate::request::Prompt;

pub(crate) struct Anthropic;

impl Adapter for Anthropic {
    fn path(&self) -> &'static str {
        "/messages"
    }

    fn version_path(&self) -> &'static str {
        "/v1"
    }

    fn key_header(&self, key: &str) -> (HeaderName, String) {
        (HeaderName::from_static("x-api-key"), key.to_owned())
    }

    fn version_header(&self) -> Option<(&'static str, &'static str)> {
        Some(("anthropic-version", "2023-06-01"))
    }

    fn whole_list(&self) -> Option<(&'static str, &'static str)> {
        Some(("limit", "1000"))
    }

    fn opening(&self, frame: &Frame) -> Map<String, Value> {
        request::opening(frame)
    }

    fn items(&self, frame: &Frame, group: &[Message], before: &Prompt) -> Vec<Value> {
        vec![request::message(frame, group, before)]
    }

    fn cache_marker(&self, frame: &Frame) -> Option<Value> {
        request::cache_marker(frame)
    }

    fn assembler(&self, prompt: &Prompt) -> Box<dyn Assembler> {
        Box::new(reply::PartialReply::new(prompt.digest()))
    }
}
