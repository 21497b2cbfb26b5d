//! Rebuilds each request to the model, as the service would send it today.

use serde_json::Value;
use sidekeep_domain::Message;
use sidekeep_models::RequestWriter;
use sidekeep_protocol::facts::ContextEpoch;
use sidekeep_protocol::{Digest, Fact, Record};

use crate::Blobs;

#[derive(Default)]
pub struct Requests {
    writer: Option<RequestWriter>,
    /// The messages of the last request that matched, if the next one extends it.
    matched: usize,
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

    pub fn check(
        &mut self,
        recorded: &Digest,
        epoch: Option<&ContextEpoch>,
        messages: &[Message],
        blobs: &Blobs,
    ) -> Result<(), Mismatch> {
        let writer = match self.writer.take() {
            Some(writer) => writer,
            None => writer(epoch, blobs).map_err(|cause| Mismatch {
                message: format!("the request for this reply cannot be rebuilt: {cause}"),
                new_messages: Vec::new(),
            })?,
        };
        let hash = self.writer.insert(writer).request(messages).hash;
        let new = &messages[std::mem::replace(&mut self.matched, messages.len())..];
        if hash == *recorded {
            return Ok(());
        }
        Err(Mismatch {
            message: format!(
                "this reply answered the request {recorded:.40}, and today's engine sends {hash}"
            ),
            new_messages: new.iter().filter_map(|message| serde_json::to_value(message).ok()).collect(),
        })
    }
}

fn writer(epoch: Option<&ContextEpoch>, blobs: &Blobs) -> Result<RequestWriter, String> {
    let blob = |digest: &Digest| Ok::<_, serde_json::Error>(blobs.get(digest).cloned().unwrap_or_default());
    let frame = sidekeep_engine::frame(epoch.ok_or("no epoch has begun")?, blob);
    frame.map(RequestWriter::new).map_err(|error| error.to_string())
}
