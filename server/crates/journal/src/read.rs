//! Reading sessions, their events and what is kept beside them.

use std::ops::ControlFlow;

use rusqlite::{OptionalExtension, Row, params};
use serde_json::value::RawValue;
use sidekeep_domain::digest;
use sidekeep_protocol::{Digest, Draft, Event, Record, ReplyId, Sequence, SessionId, SessionSummary, TurnId};

use crate::hidden::IS_HIDDEN;
use crate::place::Stream;
use crate::scan::{Kind, Order, Scan};
use crate::{Error, Journal, Result};

impl Journal {
    /// All that `read` reads is from one moment, whatever the writer commits meanwhile.
    pub fn read_consistently<T, E: From<Error>>(
        &self,
        read: impl FnOnce(&Self) -> std::result::Result<T, E>,
    ) -> std::result::Result<T, E> {
        let outermost = self.connection.is_autocommit().then(|| self.connection.unchecked_transaction());
        let _transaction = outermost.transpose().map_err(Error::from)?;
        read(self)
    }

    pub(crate) fn with_stream<T>(&self, id: &SessionId, read: impl FnOnce(Stream) -> Result<T>) -> Result<T> {
        self.read_consistently(|journal| read(Stream::find(&journal.connection, id)?))
    }

    /// The most recently active comes first.
    pub fn sessions(&self) -> Result<Vec<SessionSummary>> {
        let mut select = self.connection.prepare_cached(&format!(
            "SELECT summary FROM sessions WHERE NOT {IS_HIDDEN} ORDER BY last_active DESC, key"
        ))?;
        let rows = select.query_map([], |row| row.get::<_, String>(0))?;
        rows.map(|summary| Ok(serde_json::from_str(&summary?)?)).collect()
    }

    pub fn summary(&self, id: &SessionId) -> Result<SessionSummary> {
        let mut select = self
            .connection
            .prepare_cached(&format!("SELECT summary FROM sessions WHERE id = ? AND NOT {IS_HIDDEN}"))?;
        let summary: Option<String> = select.query_row([&id.0], |row| row.get(0)).optional()?;
        Ok(serde_json::from_str(&summary.ok_or_else(|| Error::NoSession(id.clone()))?)?)
    }

    pub fn last_sequence(&self, id: &SessionId) -> Result<Sequence> {
        Ok(Stream::find(&self.connection, id)?.last)
    }

    /// Visits the events in order, up to `through` or the session's end.
    pub fn each(
        &self,
        id: &SessionId,
        after: Sequence,
        through: Sequence,
        mut visit: impl FnMut(&Record),
    ) -> Result<()> {
        self.each_stored(id, after, through, |_, event| record(&event).map(|record| visit(&record)))
    }

    /// Visits the events as `each` does, but unparsed, and each with the number of its commit.
    pub fn each_stored<E: From<Error>>(
        &self,
        id: &SessionId,
        after: Sequence,
        through: Sequence,
        mut visit: impl FnMut(u64, Event) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let mut outcome = Ok(());
        let _ = self.with_stream(id, |stream| {
            Scan::new(stream, Order::OldestFirst).all(stream.between(after, through), |stored| {
                outcome = visit(stored.commit, stored.event);
                Ok(if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
            })
        })?;
        outcome
    }

    /// Visits the events of these types until `visit` breaks. Other events add nothing to the cost.
    pub fn scan_types(
        &self,
        id: &SessionId,
        types: &[&str],
        (after, through): (Sequence, Sequence),
        order: Order,
        visit: &mut dyn FnMut(Record) -> ControlFlow<()>,
    ) -> Result<()> {
        let kinds: Vec<_> = types.iter().copied().map(Kind::Type).collect();
        let _ = self.with_stream(id, |stream| {
            let places = stream.between(after, through);
            Scan::new(stream, order).of_kinds(&kinds, places, |stored| record(&stored.event).map(&mut *visit))
        })?;
        Ok(())
    }

    /// The newest events of these kinds up to `through`, the newest first. A kind is an event type or, in
    /// lower case, a finer one: a `SessionEvent`'s state such as `turn_ended`, or `respond`.
    pub fn latest(
        &self,
        id: &SessionId,
        kinds: &[&str],
        through: Sequence,
        limit: usize,
    ) -> Result<Vec<Record>> {
        let kinds: Vec<_> = kinds
            .iter()
            .map(
                |name| if name.starts_with(char::is_lowercase) { Kind::Mark(name) } else { Kind::Type(name) },
            )
            .collect();
        let mut records = Vec::new();
        let _ = self.with_stream(id, |stream| {
            let places = stream.between(Sequence(0), through);
            Scan::new(stream, Order::NewestFirst).of_kinds(&kinds, places, |stored| {
                if records.len() < limit {
                    records.push(record(&stored.event)?);
                }
                Ok(if records.len() < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
            })
        })?;
        Ok(records)
    }

    /// Returns `None` if the session has no such sequence.
    pub fn record(&self, id: &SessionId, sequence: Sequence) -> Result<Option<Record>> {
        self.with_stream(id, |stream| {
            let exists = (Sequence(1)..=stream.last).contains(&sequence);
            exists.then(|| record_at(stream, stream.place(sequence))).transpose()
        })
    }

    /// The event that ended a turn.
    pub fn turn_end(&self, id: &SessionId, turn: &TurnId) -> Result<Option<Record>> {
        self.with_stream(id, |stream| {
            let mut select = self.connection.prepare_cached(
                "SELECT max(place) FROM events INDEXED BY turn_ends
                 WHERE mark = 'turn_ended' AND turn = ? AND place BETWEEN ? AND ?",
            )?;
            let [first, last] = stream.range();
            let place: Option<i64> = select.query_row(params![turn.0, first, last], |row| row.get(0))?;
            place.map(|place| record_at(stream, place)).transpose()
        })
    }

    pub fn blob(&self, name: &Digest) -> Result<Vec<u8>> {
        let mut select = self.connection.prepare_cached("SELECT bytes FROM blobs WHERE digest = ?")?;
        let bytes: Option<Vec<u8>> = select.query_row([&name.0], |row| row.get(0)).optional()?;
        let sound = bytes.filter(|bytes| digest(bytes) == *name);
        sound.ok_or_else(|| Error::Damaged(format!("the blob {name} is missing or altered")))
    }

    /// The blobs that were committed or copied with this session.
    pub fn blobs(&self, id: &SessionId) -> Result<Vec<Digest>> {
        self.with_stream(id, |stream| {
            let mut select = self
                .connection
                .prepare_cached("SELECT digest FROM blob_uses WHERE session = ? ORDER BY digest")?;
            select.query_map([stream.key], |row| row.get(0))?.map(|name| Ok(Digest(name?))).collect()
        })
    }

    pub fn draft(&self, id: &SessionId) -> Result<Option<Draft>> {
        let mut select = self.connection.prepare_cached(
            "SELECT reply_id, text FROM drafts JOIN sessions ON key = session WHERE id = ?",
        )?;
        let draft = |row: &Row| {
            Ok(Draft { reply_id: ReplyId(row.get(0)?), text: row.get(1)?, reasoning: String::new() })
        };
        Ok(select.query_row([&id.0], draft).optional()?)
    }

    /// The first result of a request that was already carried out.
    pub fn receipt(&self, request: &str) -> Result<Option<Box<RawValue>>> {
        let mut select = self.connection.prepare_cached("SELECT result FROM receipts WHERE request = ?")?;
        let result = select.query_row([request], |row| row.get(0)).optional()?;
        Ok(result.map(RawValue::from_string).transpose()?)
    }
}

fn record_at(stream: Stream, place: i64) -> Result<Record> {
    record(&Scan::new(stream, Order::OldestFirst).one(place)?.event)
}

pub(crate) fn record(event: &Event) -> Result<Record> {
    event.to_record().map_err(|error| Error::unreadable(&event.session_id, event.sequence, error))
}
