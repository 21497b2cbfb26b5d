//! Where a session's rows are. A place is the session's key in the high bits and a sequence in the low ones.

use rusqlite::{Connection, OptionalExtension};
use sidekeep_protocol::{Sequence, SessionId};

use crate::hidden::IS_HIDDEN;
use crate::{Error, Result};

const SEQUENCE_BITS: u32 = 40;
const LAST_SEQUENCE: u64 = (1 << SEQUENCE_BITS) - 1;

/// One session's part of the journal.
#[derive(Clone, Copy)]
pub(crate) struct Stream<'a> {
    pub connection: &'a Connection,
    pub id: &'a SessionId,
    pub key: i64,
    pub last: Sequence,
}

/// A range of places from `first` to `last`, inclusive. It is empty if they cross.
#[derive(Clone, Copy)]
pub(crate) struct Places {
    pub first: i64,
    pub last: i64,
}

impl<'a> Stream<'a> {
    pub fn find(connection: &'a Connection, id: &'a SessionId) -> Result<Self> {
        let mut select = connection.prepare_cached(&format!(
            "SELECT key, sequence FROM sessions WHERE id = ? AND NOT {IS_HIDDEN}"
        ))?;
        let found = select
            .query_row([&id.0], |row| {
                Ok(Self { connection, id, key: row.get(0)?, last: sequence(row.get(1)?) })
            })
            .optional()?;
        found.ok_or_else(|| Error::NoSession(id.clone()))
    }

    /// The events up to this one are compressed.
    pub fn packed_through(&self) -> Result<Sequence> {
        let mut select = self.connection.prepare_cached("SELECT packed FROM sessions WHERE key = ?")?;
        Ok(sequence(select.query_row([self.key], |row| row.get(0))?))
    }

    /// Call this after appending events.
    pub fn store_length(&self) -> Result<()> {
        let mut update = self.connection.prepare_cached("UPDATE sessions SET sequence = ? WHERE key = ?")?;
        update.execute([self.last.0.cast_signed(), self.key])?;
        Ok(())
    }

    /// A sequence beyond any real one gives the end of the session's range.
    pub fn place(&self, sequence: Sequence) -> i64 {
        (self.key << SEQUENCE_BITS) | sequence.0.min(LAST_SEQUENCE).cast_signed()
    }

    /// Gives the places of these events, up to the session's last. Each of them must hold an event.
    pub fn between(&self, after: Sequence, through: Sequence) -> Places {
        Places { first: self.place(after) + 1, last: self.place(through.min(self.last)) }
    }

    /// Every place that the session could use.
    pub fn range(&self) -> [i64; 2] {
        [self.place(Sequence(0)), self.place(Sequence(LAST_SEQUENCE))]
    }
}

pub(crate) fn sequence(place: i64) -> Sequence {
    Sequence(place.cast_unsigned() & LAST_SEQUENCE)
}
