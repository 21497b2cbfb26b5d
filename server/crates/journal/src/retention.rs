//! Retention: old payloads move into packs. Their rows stay, so every index still finds them.

use std::ops::ControlFlow;

use sidekeep_protocol::{Sequence, SessionId};

use crate::commit::Durability;
use crate::delete::release_pages;
use crate::pack::Packer;
use crate::place::{Places, Stream};
use crate::scan::{Order, Scan};
use crate::{Journal, Result, inputs, pieces, row};

impl Journal {
    /// Compresses one batch of the events up to `through`, and says whether more is left. With
    /// nothing to do, it writes nothing.
    pub fn compress(&mut self, id: &SessionId, through: Sequence) -> Result<bool> {
        let due = self.with_stream(id, |stream| Ok(stream.between(stream.packed_through()?, through)))?;
        if due.first > due.last {
            return Ok(false);
        }
        self.write(Durability::Lazy, |journal| {
            let reached = pack(Stream::find(&journal.connection, id)?, due)?;
            release_pages(&journal.connection)?;
            Ok(reached < due.last)
        })
    }
}

/// Returns the last place that it packed.
fn pack(stream: Stream, due: Places) -> Result<i64> {
    let (mut packer, mut batch) = (Packer::default(), Vec::new());
    let _ = Scan::new(stream, Order::OldestFirst).all(due, |stored| {
        batch.push((packer.add(&stored.event), stored));
        Ok(if packer.is_full() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    })?;
    let reached = due.first + batch.len() as i64 - 1;
    pieces::discard(&stream, Places { last: reached, ..due })?;
    // SQLite does not merge pages whose rows only shrink, so the rows are written anew.
    stream
        .connection
        .prepare_cached("DELETE FROM events WHERE place BETWEEN ? AND ?")?
        .execute([due.first, reached])?;
    for (pack, stored) in &batch {
        row::insert(&stream, stored.commit, &stored.event, Some(*pack))?;
    }
    packer.flush(&stream)?;
    inputs::pack(&stream, Places { last: reached, ..due })?;
    Ok(reached)
}
