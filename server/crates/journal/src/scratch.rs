//! A journal that is only to be copied from, and holds commits that were made elsewhere.
//!
//! It may share its disk with the real one, whose commits wait while that disk writes or frees much at once. So its
//! file reaches the disk a batch at a time, though it need never be there, and is freed in small steps.

use std::path::Path;
use std::thread;
use std::time::Duration;

use sidekeep_domain::Blob;
use sidekeep_protocol::{Event, SessionId};

use crate::commit::{Durability, append, store_blob};
use crate::place::Stream;
use crate::{Error, Inputs, Journal, Result, file, inputs};

const FREED_AT_ONCE: i64 = 2 << 20;
const BETWEEN_STEPS: Duration = Duration::from_millis(5);

/// A session's next events, each with the number of its commit.
pub struct Batch {
    pub session: SessionId,
    pub events: Vec<(u64, Event)>,
    pub inputs: Inputs,
    pub blobs: Vec<Blob>,
}

impl Journal {
    /// With no name, SQLite keeps it in a file that is unlinked from birth.
    pub fn open_scratch() -> Result<Self> {
        Self::open(Path::new(""))
    }

    /// Closes a scratch journal, which takes a while.
    pub fn close_scratch(self) {
        while self.path.as_os_str().is_empty() && file::cut(&self.connection, FREED_AT_ONCE) == Some(true) {
            thread::sleep(BETWEEN_STEPS);
        }
    }

    /// Stores them in a scratch journal. The sessions must exist, and their summaries stay as they are.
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
        })?;
        file::sync(&self.connection).then_some(()).ok_or(Error::ScratchNotSynced)
    }
}
