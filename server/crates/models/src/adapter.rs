//! What a wire format supplies. HTTP, deadlines and error messages are the same for all.

use reqwest::header::{AUTHORIZATION, HeaderName};
use serde_json::{Map, Value};
use sidekeep_domain::{Frame, Message, Reply};
use sidekeep_protocol::facts::Api;
use sidekeep_protocol::notifications::DeltaKind;
use sse_stream::Sse;

use crate::anthropic::Anthropic;
use crate::failure::Failure;
use crate::openai_chat::OpenAiChat;
use crate::openai_responses::OpenAiResponses;
use crate::request::Prompt;

/// News of a reply that is not yet whole.
#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    Delta {
        kind: DeltaKind,
        text: String,
    },
    /// The reply still moves, perhaps in a part that has no deltas. This comes at most once a second.
    Alive,
}

pub(crate) type OnProgress<'a> = &'a mut (dyn FnMut(Progress) + Send);

pub(crate) fn adapter(api: Api) -> &'static dyn Adapter {
    match api {
        Api::OpenAiChat => &OpenAiChat,
        Api::OpenAiResponses => &OpenAiResponses,
        Api::Anthropic => &Anthropic,
    }
}

pub(crate) trait Adapter: Sync {
    /// The path that follows `base_url`.
    fn path(&self) -> &'static str;

    /// What comes before `path`, unless `base_url` ends with it: providers publish their address both ways.
    fn version_path(&self) -> &'static str {
        ""
    }

    fn key_header(&self, key: &str) -> (HeaderName, String) {
        (AUTHORIZATION, format!("Bearer {key}"))
    }

    fn version_header(&self) -> Option<(&'static str, &'static str)> {
        None
    }

    /// The query that makes the list of models come in one page.
    fn whole_list(&self) -> Option<(&'static str, &'static str)> {
        None
    }

    /// The body of a request with no message. Its last field is the list that they go in.
    fn opening(&self, frame: &Frame) -> Map<String, Value>;

    /// What that list gains for one prompt, one reply, or all the results of one reply's calls.
    fn items(&self, frame: &Frame, group: &[Message], before: &Prompt) -> Vec<Value>;

    /// Fits the items of a group to the message that they follow.
    fn follow(&self, _: &Frame, _previous: &Message, _items: &mut [Value]) {}

    /// The `cache_control` for the last block of a group. Each group must then end with a list of blocks.
    fn cache_marker(&self, _: &Frame) -> Option<Value> {
        None
    }

    fn assembler(&self, prompt: &Prompt) -> Box<dyn Assembler>;
}

/// Builds one reply.
pub(crate) trait Assembler: Send {
    fn take_event(&mut self, event: &Sse, on_progress: OnProgress) -> Result<Step, Failure>;

    /// Reads the answer of a server that sends one JSON document though it was asked to stream.
    fn take_document(&mut self, document: Value, on_progress: OnProgress) -> Result<(), Failure>;

    /// Whether the provider has said that the reply is complete.
    fn is_whole(&self) -> bool;

    fn into_reply(self: Box<Self>) -> Reply;
}

/// What an event did for the reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    /// The event added nothing, so the deadline stays where it is.
    Idle,
    Advanced,
    /// The stream says that nothing follows.
    Ended,
}
