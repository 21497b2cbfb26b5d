//! Recorded inputs: what each commit was decided from. Only a replay needs them, so only an export reads them.
//!
//! An input is JSON that the journal does not look into. It is kept at the place of the first event that came
//! of it, so it is copied, compressed and deleted with that event.

use std::collections::BTreeMap;

use rusqlite::{Row, Transaction, params};
use serde_json::value::RawValue;
use sidekeep_protocol::{Sequence, SessionId};

use crate::pack;
use crate::place::{Places, Stream, sequence};
use crate::{Journal, Result};

/// This is the first format that has the table.
const SINCE_FORMAT: u32 = 2;

/// Each input is under the sequence of its event.
pub type Inputs = BTreeMap<Sequence, Box<RawValue>>;

/// Takes format 1 to 2. Earlier commits have no inputs, and none can be made up for them.
pub(crate) fn add_table(transaction: &Transaction) -> Result<()> {
    Ok(transaction.execute_batch(
        "CREATE TABLE inputs (
    place     INTEGER PRIMARY KEY,
    is_packed INTEGER NOT NULL, -- a packed row holds this input and the next ones, in the form of `packs`
    bytes     BLOB NOT NULL
) STRICT",
    )?)
}

impl Journal {
    /// Gives the inputs of the events after `after` and up to `through`. A damaged one is left out, since its
    /// events are whole without it.
    pub fn inputs(&self, id: &SessionId, after: Sequence, through: Sequence) -> Result<Inputs> {
        self.with_stream(id, |stream| {
            // A reader may have opened the journal before any service has migrated it.
            let format: u32 = self.connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
            if format < SINCE_FORMAT {
                return Ok(Inputs::new());
            }
            of_events(&stream, stream.between(after, through))
        })
    }
}

pub(crate) fn store(stream: &Stream, event: Sequence, input: &RawValue) -> Result<()> {
    insert(stream, event, false, input.get().as_bytes())
}

/// Compresses the inputs of these events into one row.
pub(crate) fn pack(stream: &Stream, events: Places) -> Result<()> {
    let batch = of_events(stream, events)?;
    let mut delete = stream.connection.prepare_cached("DELETE FROM inputs WHERE place BETWEEN ? AND ?")?;
    delete.execute([events.first, events.last])?;
    store_packed(stream, &batch)
}

/// Copies the inputs of these events.
pub(crate) fn copy(from: &Stream, events: Places, to: &Stream, is_packed: bool) -> Result<()> {
    let inputs = of_events(from, events)?;
    match is_packed {
        true => store_packed(to, &inputs),
        false => inputs.iter().try_for_each(|(event, input)| store(to, *event, input)),
    }
}

fn store_packed(stream: &Stream, inputs: &Inputs) -> Result<()> {
    let Some(first) = inputs.keys().next() else { return Ok(()) };
    let text: String = inputs.iter().map(|(event, input)| pack::entry(*event, input.get())).collect();
    insert(stream, *first, true, &pack::compress(&text)?)
}

fn insert(stream: &Stream, event: Sequence, is_packed: bool, bytes: &[u8]) -> Result<()> {
    let mut insert = stream.connection.prepare_cached("INSERT INTO inputs VALUES (?, ?, ?)")?;
    insert.execute(params![stream.place(event), is_packed, bytes])?;
    Ok(())
}

fn of_events(stream: &Stream, events: Places) -> Result<Inputs> {
    // A packed row that begins before the events may reach into them.
    let mut select = stream.connection.prepare_cached(
        "SELECT place, is_packed, bytes FROM inputs
         WHERE place BETWEEN coalesce((SELECT max(place) FROM inputs WHERE place BETWEEN ?1 AND ?2), ?2) AND ?3
         ORDER BY place",
    )?;
    let mut rows = select.query([stream.range()[0], events.first, events.last])?;
    let mut inputs = Inputs::new();
    while let Some(row) = rows.next()? {
        inputs.extend(read(row, row.get(1)?)?);
    }
    inputs.retain(|event, _| (events.first..=events.last).contains(&stream.place(*event)));
    Ok(inputs)
}

fn read(row: &Row, is_packed: bool) -> Result<Inputs> {
    let bytes: Vec<u8> = row.get(2)?;
    let texts = match is_packed {
        true => pack::decompress(&bytes).unwrap_or_default(),
        false => BTreeMap::from([(sequence(row.get(0)?), String::from_utf8(bytes).unwrap_or_default())]),
    };
    Ok(texts
        .into_iter()
        .filter_map(|(event, text)| Some((event, RawValue::from_string(text).ok()?)))
        .collect())
}
