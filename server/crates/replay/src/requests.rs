//! Rebuilds each request to the model, as the service would send it today.

use serde_json::Value;
use sidekeep_engine::{Conversation, Session};
use sidekeep_models::RequestWriter;
use sidekeep_protocol::{Digest, Fact, Record};

use crate::Blobs;

#[derive(Default)]
pub struct Requests {
    writer: Option<RequestWriter>,
    /// This counts the messages of the last request, if the next one extends it.
    checked: usize,
}

/// How today's request compares with the one that a recorded reply answered.
pub enum Match {
    ByteForByte,
    /// It has the same messages, in other words or another encoding.
    InOutline,
}

pub struct Mismatch {
    pub message: String,
    pub new_messages: Vec<Value>,
}

impl Requests {
    pub fn apply(&mut self, record: &Record) {
        if matches!(record.fact, Fact::ContextEpoch(_) | Fact::Compacted(_) | Fact::Reverted(_)) {
            *self = Self::default();
        }
    }

    /// `hash` and `outline` are the recorded ones.
    pub fn check(
        &mut self,
        (hash, outline): (&Digest, Option<&Digest>),
        session: &Session,
        conversation: &Conversation,
        blobs: &Blobs,
    ) -> Result<Match, Mismatch> {
        let writer = match self.writer.take() {
            Some(writer) => writer,
            None => writer(session, blobs).map_err(|cause| Mismatch {
                message: format!("the request for this reply cannot be rebuilt: {cause}"),
                new_messages: Vec::new(),
            })?,
        };
        let messages = conversation.messages();
        let today = self.writer.insert(writer).request(messages).hash;
        let new = messages.get(std::mem::replace(&mut self.checked, messages.len())..).unwrap_or(messages);
        if today == *hash {
            return Ok(Match::ByteForByte);
        }
        if outline == Some(&conversation.outline()) {
            return Ok(Match::InOutline);
        }
        Err(Mismatch {
            message: format!(
                "this reply answered the request {hash:.40}, and today's engine sends {today}, with other messages"
            ),
            new_messages: new.iter().filter_map(|message| serde_json::to_value(message).ok()).collect(),
        })
    }
}

fn writer(session: &Session, blobs: &Blobs) -> Result<RequestWriter, String> {
    let blob = |digest: &Digest| Ok::<_, serde_json::Error>(blobs.get(digest).cloned().unwrap_or_default());
    let (_, epoch) = session.epoch().ok_or("no epoch has begun")?;
    sidekeep_engine::frame(epoch, blob).map(RequestWriter::new).map_err(|error| error.to_string())
}
