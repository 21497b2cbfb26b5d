//! Writes request bodies. Pure: the same frame and messages give the same bytes, however they were fed in.

use std::{fmt, mem};

use blake3::Hasher;
use bytes::Bytes;
use serde_json::Value;
use sidekeep_domain::{Frame, Message};
use sidekeep_protocol::Digest;
use sidekeep_protocol::facts::Quirk;

use crate::adapter::adapter;
use crate::fields::as_sent;

/// Ends a list that is its object's last field: the messages in a body, or the blocks in a message.
const CLOSING: &[u8] = b"]}";

#[derive(Clone, PartialEq)]
pub struct Request {
    pub body: Bytes,
    /// The `digest` of the body.
    pub hash: Digest,
    pub(crate) prompt: Prompt,
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Request({}, {} bytes)", self.hash, self.body.len())
    }
}

/// Stands for what the model has read up to some point: the system prompt, the tools and the messages.
/// Parameters and cache markers are no part of it.
#[derive(Clone, Default)]
pub(crate) struct Prompt(Hasher);

impl Prompt {
    pub fn digest(&self) -> Digest {
        digest_of(&self.0)
    }
}

impl PartialEq for Prompt {
    fn eq(&self, other: &Self) -> bool {
        self.digest() == other.digest()
    }
}

/// Writes the requests of one epoch, each of which extends the one before.
pub struct RequestWriter {
    frame: Frame,
    cache_marker: Option<String>,
    /// The last request's body.
    body: Bytes,
    settled: Settled,
}

/// The start of the body, which no later message can change.
struct Settled {
    messages: usize,
    bytes: usize,
    hasher: Hasher,
    prompt: Prompt,
}

impl RequestWriter {
    pub fn new(frame: Frame) -> Self {
        let adapter = adapter(frame.api);
        let mut body = Value::Object(adapter.opening(&frame)).to_string().into_bytes();
        body.truncate(body.len() - CLOSING.len());
        let (mut hasher, mut prompt) = (Hasher::new(), Prompt::default());
        hasher.update(&body);
        serde_json::to_writer(&mut prompt.0, &(&frame.system, &frame.tools))
            .expect("a hasher takes any JSON");
        let settled = Settled { messages: 0, bytes: body.len(), hasher, prompt };
        let cache_marker = adapter.cache_marker(&frame).map(|marker| format!(r#","cache_control":{marker}"#));
        Self { frame, cache_marker, body: body.into(), settled }
    }

    /// `messages` must begin with those of the last call: only its last round and the rest are encoded.
    ///
    /// Drop the last request first. Its buffer is then extended in place, and otherwise copied.
    pub fn request(&mut self, messages: &[Message]) -> Request {
        let mut body = Vec::from(mem::take(&mut self.body));
        body.truncate(self.settled.bytes);
        let is_result = |message: &Message| matches!(message, Message::Tool { .. });
        let groups: Vec<_> =
            messages[self.settled.messages..].chunk_by(|a, b| is_result(a) && is_result(b)).collect();
        let (settling, open) = groups.split_at(self.first_open(&groups));

        let mut prompt = self.settled.prompt.clone();
        for group in settling {
            self.write(&messages[..self.settled.messages], group, &mut prompt, &mut body);
            self.settled.messages += group.len();
        }
        self.settled.hasher.update(&body[self.settled.bytes..]);
        self.settled.bytes = body.len();
        self.settled.prompt = prompt.clone();

        let mut written = self.settled.messages;
        for (position, group) in open.iter().enumerate() {
            self.write(&messages[..written], group, &mut prompt, &mut body);
            written += group.len();
            let is_marked = position == 0 || position == open.len() - 1;
            if let Some(marker) = self.cache_marker.as_ref().filter(|_| is_marked) {
                // The marker goes before the brace that ends the last block.
                let place = body.len() - CLOSING.len() - 1;
                body.splice(place..place, marker.bytes());
            }
        }
        body.extend(CLOSING);
        let hash = digest_of(self.settled.hasher.clone().update(&body[self.settled.bytes..]));
        self.body = body.into();
        Request { body: self.body.clone(), hash, prompt }
    }

    /// The last group can still gain results. Where there are cache markers, the group that ended the request
    /// before has one too: the provider looks only 20 blocks back from a marker for what it has cached.
    fn first_open(&self, groups: &[&[Message]]) -> usize {
        let last_reply = groups.iter().rposition(|group| matches!(group, [Message::Assistant { .. }]));
        last_reply.filter(|_| self.cache_marker.is_some()).unwrap_or(groups.len()).saturating_sub(1)
    }

    fn write(&self, earlier: &[Message], group: &[Message], prompt: &mut Prompt, body: &mut Vec<u8>) {
        let (start, adapter) = (body.len(), adapter(self.frame.api));
        let shape = &self.frame.shape;
        let between = match (earlier, group) {
            ([.., Message::Tool { .. }], [Message::User { .. }]) if shape.has(Quirk::ReplyAfterResults) => {
                Some(reply_between())
            }
            ([.., Message::User { .. }], [Message::User { .. }]) if shape.has(Quirk::ReplyBetweenPrompts) => {
                Some(filler("I have read that."))
            }
            _ => None,
        };
        let mut items = between.map(|reply| adapter.items(&self.frame, &[reply], prompt)).unwrap_or_default();
        items.extend(adapter.items(&self.frame, &as_sent(shape, group), prompt));
        earlier.last().into_iter().for_each(|previous| adapter.follow(&self.frame, previous, &mut items));
        for item in items {
            if !body.ends_with(b"[") {
                body.push(b',');
            }
            serde_json::to_writer(&mut *body, &item).expect("a JSON value can be written to memory");
        }
        prompt.0.update(&body[start..]);
    }
}

/// Stands between a tool's results and a person's message, for a server that wants the roles to take turns.
pub(crate) fn reply_between() -> Message {
    filler("I have the results.")
}

fn filler(text: &str) -> Message {
    let (calls, provider, model, opaque) = Default::default();
    Message::Assistant { text: text.to_owned(), calls, provider, model, opaque }
}

fn digest_of(hasher: &Hasher) -> Digest {
    Digest::from(&hasher.finalize().to_hex()[..32])
}
