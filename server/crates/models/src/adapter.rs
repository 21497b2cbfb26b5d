//! What a wire format supplies. HTTP, deadlines, retries and error messages are the same for all.

use reqwest::header::HeaderName;
use serde_json::Value;
use sidekeep_domain::{Frame, Message, Reply};
use sidekeep_protocol::facts::Api;
use sidekeep_protocol::notifications::DeltaKind;
use sse_stream::Sse;

use crate::failure::Failure;
use crate::openai_chat::OpenAiChat;

/// News of a reply that is not yet whole.
#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    Delta {
        kind: DeltaKind,
        text: String,
    },
    /// The attempt failed and another follows: forget the deltas so far.
    Retrying {
        message: String,
    },
}

pub(crate) type OnProgress<'a> = &'a mut (dyn FnMut(Progress) + Send);

pub(crate) fn adapter(api: Api) -> &'static dyn Adapter {
    match api {
        Api::OpenAiChat => &OpenAiChat,
    }
}

pub(crate) trait Adapter: Sync {
    /// What follows `base_url`.
    fn path(&self) -> &'static str;

    fn key_header(&self, key: &str) -> (HeaderName, String);

    /// The query that makes the list of models come in one page.
    fn whole_list(&self) -> Option<(&'static str, &'static str)> {
        None
    }

    /// The body as far as the list of messages, which is left open.
    fn write_opening(&self, frame: &Frame, body: &mut Vec<u8>);

    fn write_message(&self, frame: &Frame, message: &Message, body: &mut Vec<u8>);

    /// What ends the body after its last message.
    fn closing(&self) -> &'static [u8];

    fn assembler(&self) -> Box<dyn Assembler>;
}

/// Builds one reply.
pub(crate) trait Assembler: Send {
    fn take_event(&mut self, event: &Sse, on_progress: OnProgress) -> Result<Step, Failure>;

    /// For a server that answers with one JSON document though it was asked to stream.
    fn take_document(&mut self, document: Value, on_progress: OnProgress) -> Result<(), Failure>;

    /// Whether the provider has said that the reply is complete.
    fn is_whole(&self) -> bool;

    fn into_reply(self: Box<Self>) -> Reply;
}

/// What an event did for the reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    /// Nothing, so the deadline stays where it is.
    Idle,
    Advanced,
    /// The stream says that nothing follows.
    Ended,
}
