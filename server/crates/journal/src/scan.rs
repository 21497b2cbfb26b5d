//! Walking a session's events, one in memory at a time. A gap is an error, never a shorter history.

use std::collections::BinaryHeap;
use std::ops::ControlFlow;

use rusqlite::{OptionalExtension, params};

use crate::pack::Unpacker;
use crate::place::{Places, Stream, sequence};
use crate::row::{self, COLUMNS, Stored};
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    OldestFirst,
    NewestFirst,
}

/// What an index can find.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind<'a> {
    Type(&'a str),
    Mark(&'a str),
}

pub(crate) type Flow = Result<ControlFlow<()>>;

pub(crate) struct Scan<'a> {
    stream: Stream<'a>,
    order: Order,
    unpacker: Unpacker,
}

impl Order {
    fn sql(self) -> &'static str {
        if self == Self::OldestFirst { "ASC" } else { "DESC" }
    }

    fn step(self) -> i64 {
        if self == Self::OldestFirst { 1 } else { -1 }
    }

    fn start(self, places: Places) -> i64 {
        if self == Self::OldestFirst { places.first } else { places.last }
    }

    fn beyond(self, place: i64, places: Places) -> Places {
        match self {
            Self::OldestFirst => Places { first: place + 1, ..places },
            Self::NewestFirst => Places { last: place - 1, ..places },
        }
    }
}

impl<'a> Scan<'a> {
    pub fn new(stream: Stream<'a>, order: Order) -> Self {
        Self { stream, order, unpacker: Unpacker::default() }
    }

    pub fn all(&mut self, places: Places, mut visit: impl FnMut(Stored) -> Flow) -> Flow {
        let mut select = self.stream.connection.prepare_cached(&format!(
            "SELECT {COLUMNS} FROM events WHERE place BETWEEN ? AND ? ORDER BY place {}",
            self.order.sql()
        ))?;
        let mut rows = select.query([places.first, places.last])?;
        let mut place = self.order.start(places);
        while (places.first..=places.last).contains(&place) {
            let row = rows.next()?.filter(|row| row.get(0) == Ok(place));
            let row = row.ok_or_else(|| Error::missing(self.stream.id, sequence(place)))?;
            if visit(row::read(&self.stream, row, &mut self.unpacker)?)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
            place += self.order.step();
        }
        Ok(ControlFlow::Continue(()))
    }

    /// Merges the kinds' index ranges, so it costs the same however many other events lie between.
    pub fn of_kinds(
        &mut self,
        kinds: &[Kind],
        places: Places,
        mut visit: impl FnMut(Stored) -> Flow,
    ) -> Flow {
        // A heap gives the greatest first.
        let sign = -self.order.step();
        let mut heads = BinaryHeap::new();
        for &kind in kinds {
            heads.extend(self.seek(kind, places)?.map(|place| (sign * place, kind)));
        }
        let mut previous = None;
        while let Some((rank, kind)) = heads.pop() {
            let place = sign * rank;
            if previous.replace(place) != Some(place) && visit(self.one(place)?)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
            heads
                .extend(self.seek(kind, self.order.beyond(place, places))?.map(|place| (sign * place, kind)));
        }
        Ok(ControlFlow::Continue(()))
    }

    pub fn one(&mut self, place: i64) -> Result<Stored> {
        let mut select = self
            .stream
            .connection
            .prepare_cached(&format!("SELECT {COLUMNS} FROM events WHERE place = ?"))?;
        let mut rows = select.query([place])?;
        let row = rows.next()?.ok_or_else(|| Error::missing(self.stream.id, sequence(place)))?;
        row::read(&self.stream, row, &mut self.unpacker)
    }

    fn seek(&self, kind: Kind, places: Places) -> Result<Option<i64>> {
        let (index, column, name) = match kind {
            Kind::Type(name) => ("events_by_type", "event_type", name),
            Kind::Mark(name) => ("events_by_mark", "mark", name),
        };
        let mut select = self.stream.connection.prepare_cached(&format!(
            "SELECT place FROM events INDEXED BY {index} WHERE {column} = ? AND place BETWEEN ? AND ?
             ORDER BY place {} LIMIT 1",
            self.order.sql()
        ))?;
        Ok(select.query_row(params![name, places.first, places.last], |row| row.get(0)).optional()?)
    }
}
