//! Compresses the events that a checkpoint covers, a batch at a time.

use std::collections::BTreeMap;

use sidekeep_journal::Error;
use sidekeep_protocol::{Sequence, SessionId};
use tracing::warn;

use super::context::Context;
use super::sessions::Sessions;

#[derive(Default)]
pub struct Compression {
    /// The last event to compress, in each session that has some.
    wanted: BTreeMap<SessionId, Sequence>,
}

impl Compression {
    pub fn plan(&mut self, id: &SessionId, checkpoint: Sequence, context: &Context) {
        let retention = context.config().settings.journal.event_retention;
        let through = Sequence(checkpoint.next().0.saturating_sub(retention)).min(checkpoint);
        if through.0 > 0 {
            self.wanted.insert(id.clone(), through);
        }
    }

    pub fn is_wanted(&self) -> bool {
        !self.wanted.is_empty()
    }

    pub fn compress_a_batch(&mut self, sessions: &mut Sessions) {
        if let Some((id, through)) = self.wanted.pop_first() {
            match sessions.compress(&id, through) {
                Ok(true) => drop(self.wanted.insert(id, through)),
                Ok(false) | Err(Error::NoSession(_)) => {}
                Err(error) => warn!(session = %id, %error, "cannot compress old events"),
            }
        }
    }
}
