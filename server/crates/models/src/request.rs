//! Writes request bodies. Pure: the same frame and messages give the same bytes, however they were fed in.

use std::{fmt, mem};

use bytes::Bytes;
use sidekeep_domain::{Frame, Message};
use sidekeep_protocol::Digest;

use crate::adapter::adapter;

#[derive(Clone, PartialEq)]
pub struct Request {
    pub body: Bytes,
    /// The `digest` of the body.
    pub hash: Digest,
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Request({}, {} bytes)", self.hash, self.body.len())
    }
}

/// Writes the requests of one epoch, each of which extends the one before.
pub struct RequestWriter {
    frame: Frame,
    /// The last request's body.
    body: Bytes,
    /// How many messages it holds.
    written: usize,
    /// Has seen the body but for its closing.
    hasher: blake3::Hasher,
}

impl RequestWriter {
    pub fn new(frame: Frame) -> Self {
        let adapter = adapter(frame.api);
        let (mut body, mut hasher) = (Vec::new(), blake3::Hasher::new());
        adapter.write_opening(&frame, &mut body);
        hasher.update(&body);
        body.extend(adapter.closing());
        Self { frame, body: body.into(), written: 0, hasher }
    }

    /// `messages` must begin with those of the last call: only the rest are encoded and hashed.
    ///
    /// Drop the last request first. Its buffer is then extended in place, and otherwise copied.
    pub fn request(&mut self, messages: &[Message]) -> Request {
        let adapter = adapter(self.frame.api);
        let mut body = Vec::from(mem::take(&mut self.body));
        let kept = body.len() - adapter.closing().len();
        body.truncate(kept);
        for message in &messages[self.written..] {
            adapter.write_message(&self.frame, message, &mut body);
        }
        self.written = messages.len();
        self.hasher.update(&body[kept..]);
        body.extend(adapter.closing());
        self.body = body.into();

        let hash = self.hasher.clone().update(adapter.closing()).finalize();
        Request { body: self.body.clone(), hash: Digest::from(&hash.to_hex()[..32]) }
    }
}
