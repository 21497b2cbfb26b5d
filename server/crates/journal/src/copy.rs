//! Starting a session as a copy of another, for a fork or an import. The copy shares only blobs with it.

use std::ops::ControlFlow;

use sidekeep_domain::Blob;
use sidekeep_protocol::{Sequence, SessionId};

use crate::commit::{append, store_blob};
use crate::pack::Packer;
use crate::place::Stream;
use crate::scan::{Order, Scan};
use crate::{Journal, Result, inputs, snapshots};

#[derive(Clone, Copy)]
pub struct Source<'a> {
    /// `None` is the journal that is written to.
    pub journal: Option<&'a Journal>,
    pub session: &'a SessionId,
    pub through: Sequence,
}

/// Holds one batch in memory at most. What was compressed stays so. `renumber` is added to commit numbers.
pub(crate) fn copy(journal: &Journal, source: &Source, renumber: u64, to: &mut Stream) -> Result<()> {
    journal.with_stream(source.session, |from| {
        let mut packer = Packer::default();
        let places = from.between(Sequence(0), source.through);
        let _ = Scan::new(from, Order::OldestFirst).all(places, |stored| {
            let pack = stored.is_packed.then(|| packer.add(&stored.event));
            append(to, stored.commit + renumber, &stored.event, pack)?;
            if packer.is_full() {
                packer.flush(to)?;
            }
            Ok(ControlFlow::Continue(()))
        })?;
        packer.flush(to)?;
        inputs::copy(&from, places, to)?;
        // Only a payload says which blobs it names, so the copy takes all that the original has.
        for digest in journal.blobs(source.session)? {
            store_blob(to, &Blob { bytes: journal.blob(&digest)?, digest })?;
        }
        snapshots::copy(&from, to)
    })
}
