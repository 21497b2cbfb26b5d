//! Storing many commits that were made elsewhere, in one transaction.

use sidekeep_domain::Blob;
use sidekeep_protocol::{Event, SessionId};

use crate::commit::{Durability, append, store_blob};
use crate::place::Stream;
use crate::{Inputs, Journal, Result, inputs};

/// A session's next events, each with the number of its commit.
pub struct Batch {
    pub session: SessionId,
    pub events: Vec<(u64, Event)>,
    pub inputs: Inputs,
    pub blobs: Vec<Blob>,
}

impl Journal {
    /// This is for a journal that is only to be copied from. The sessions must exist, and their summaries stay as
    /// they are.
    pub fn store_batches(&mut self, batches: &[Batch]) -> Result<()> {
        self.write(Durability::Lazy, |Self { connection, .. }| {
            for Batch { session, events, inputs, blobs } in batches {
                let mut stream = Stream::find(connection, session)?;
                events.iter().try_for_each(|(commit, event)| append(&mut stream, *commit, event, None))?;
                inputs.iter().try_for_each(|(event, input)| inputs::store(&stream, *event, input))?;
                blobs.iter().try_for_each(|blob| store_blob(&stream, blob))?;
                stream.store_length()?;
                let commit = events.last().map_or(0, |(commit, _)| commit.cast_signed());
                connection.execute("UPDATE clock SET commits = max(commits, ?)", [commit])?;
            }
            Ok(())
        })
    }
}
