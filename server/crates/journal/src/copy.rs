//! Starting a session as a copy of another, for a fork or an import. The copy shares only blobs with it.
//!
//! It is made a slice at a time, [hidden](crate::hidden) until a [`Commit`](crate::Commit) gives it its name.

use std::ops::ControlFlow;
use std::sync::Arc;

use sidekeep_domain::Blob;
use sidekeep_protocol::{Digest, Sequence, SessionId};

use crate::commit::{Durability, append, store_blob};
use crate::pack::{BATCH_BYTES, Packer};
use crate::place::Stream;
use crate::room::has_room;
use crate::scan::{Order, Scan};
use crate::{Error, Journal, Result, hidden, inputs, snapshots};

/// A long copy leaves so much of the disk free. Sweeping it away takes room too, and so do the other sessions.
const SPARE_BYTES: u64 = 16 << 20;

#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub session: &'a SessionId,
    pub through: Sequence,
    /// If the copy comes to nothing, [`Journal::sweep`] gives this id back.
    pub owner: Option<&'a SessionId>,
}

/// To drop one before its commit is to give it up.
pub struct SessionCopy {
    pub(crate) key: Arc<i64>,
    original: SessionId,
    copied: Sequence,
    through: Sequence,
    /// This is added to commit numbers.
    renumber: u64,
    /// Only a payload says which blobs it names, so the copy takes all that the original has.
    blobs_left: Vec<Digest>,
}

impl SessionCopy {
    pub fn is_whole(&self) -> bool {
        self.copied == self.through && self.blobs_left.is_empty()
    }
}

impl Journal {
    /// The sources are in `other`, or else in this journal.
    pub fn begin_copies(&mut self, other: Option<&Self>, sources: &[Source]) -> Result<Vec<SessionCopy>> {
        self.write(Durability::Lazy, |journal| {
            // Another journal's commits are numbered on from ours, so that they keep their groups and order.
            let renumber = other.map(|other| journal.advance_clock(other.clock()?)).transpose()?.unwrap_or(0);
            let from = other.unwrap_or(journal);
            let begin = |Source { session, through, owner }: &Source| {
                Ok(SessionCopy {
                    key: journal.unfinished.add(hidden::create(&journal.connection, *owner)?),
                    original: (*session).clone(),
                    copied: Sequence(0),
                    through: from.last_sequence(session)?.min(*through),
                    renumber,
                    blobs_left: from.blobs(session)?,
                })
            };
            sources.iter().map(begin).collect()
        })
    }

    /// Takes a copy that is not whole a bounded step further. `other` is as it was for [`Journal::begin_copies`].
    pub fn copy_slice(&mut self, other: Option<&Self>, copy: &mut SessionCopy) -> Result<()> {
        if copy.copied.0 > 0 && !self.has_room_to_spare() {
            return Err(Error::Full);
        }
        let (copied, blobs) = self.write(Durability::Lazy, |journal| {
            let (from, connection) = (other.unwrap_or(journal), &journal.connection);
            let mut to = Stream { connection, id: &copy.original, key: *copy.key, last: copy.copied };
            from.with_stream(&copy.original, |from| copy_events(from, copy, journal.slice_events, &mut to))?;
            to.store_length()?;
            let blobs = if to.last == copy.through { copy_blobs(from, &copy.blobs_left, &to)? } else { 0 };
            Ok((to.last, blobs))
        })?;
        copy.copied = copied;
        copy.blobs_left.drain(..blobs);
        Ok(())
    }

    /// What is in the log will take as much room again in the database.
    fn has_room_to_spare(&self) -> bool {
        let log = self.path.with_extension("db-wal").metadata().map_or(0, |log| log.len());
        has_room(&self.path, log + SPARE_BYTES)
    }
}

/// What was compressed stays so. A slice is compressed whole or not at all, as retention expects of its inputs.
fn copy_events(from: Stream, copy: &SessionCopy, most: u64, to: &mut Stream) -> Result<()> {
    let (after, mut bytes) = (to.last, 0);
    let (mut packer, mut is_packed) = (Packer::default(), None);
    // The original may have been compressed further since the last slice.
    let may_pack = to.packed_through()? == after;
    let due = from.between(after, copy.through.min(Sequence(after.0 + most)));
    let _ = Scan::new(from, Order::OldestFirst).all(due, |stored| {
        let packs = may_pack && stored.is_packed;
        if *is_packed.get_or_insert(packs) != packs {
            return Ok(ControlFlow::Break(()));
        }
        append(to, stored.commit + copy.renumber, &stored.event, packs.then(|| packer.add(&stored.event)))?;
        bytes += stored.event.payload.get().len();
        Ok(if bytes < BATCH_BYTES { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
    })?;
    packer.flush(to)?;
    inputs::copy(&from, from.between(after, to.last), to, is_packed == Some(true))?;
    snapshots::copy(&from, after, to)
}

/// Returns how many it has copied.
fn copy_blobs(from: &Journal, digests: &[Digest], to: &Stream) -> Result<usize> {
    let mut bytes = 0;
    for (count, digest) in digests.iter().enumerate() {
        if bytes >= BATCH_BYTES {
            return Ok(count);
        }
        let blob = Blob { bytes: from.blob(digest)?, digest: digest.clone() };
        store_blob(to, &blob)?;
        bytes += blob.bytes.len();
    }
    Ok(digests.len())
}
