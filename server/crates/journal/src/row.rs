//! An event as a row of the `events` table.

use rusqlite::{Row, params};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use sidekeep_protocol::{Event, EventId, Sequence, Timestamp, TurnId};

use crate::pack::Unpacker;
use crate::place::{Places, Stream, sequence};
use crate::{Error, Result, pieces};

pub(crate) const COLUMNS: &str = "place, commit_number, event_type, timestamp, event_id, source, turn,
    schema_version, payload, first_piece, last_piece, pack";

pub(crate) struct Stored {
    pub commit: u64,
    pub event: Event,
    pub is_packed: bool,
}

/// The one way from a row to an event, wherever its payload is.
pub(crate) fn read(stream: &Stream, row: &Row, unpacker: &mut Unpacker) -> Result<Stored> {
    let place = row.get(0)?;
    let unreadable = |cause: &dyn std::fmt::Display| Error::unreadable(stream.id, sequence(place), cause);
    let pack: Option<i64> = row.get(11)?;
    let payload = match (pack, Option::zip(row.get(9)?, row.get(10)?)) {
        (Some(pack), _) => unpacker.payload(stream, sequence(pack), sequence(place))?,
        (None, Some((first, last))) => pieces::join(stream, Places { first, last })?,
        (None, None) => row.get(8).map_err(|error| unreadable(&error))?,
    };
    let payload = payload.ok_or_else(|| unreadable(&"its payload is missing or altered"))?;
    let payload = RawValue::from_string(payload).map_err(|error| unreadable(&error))?;
    let envelope = || -> rusqlite::Result<Stored> {
        let event = Event {
            session_id: stream.id.clone(),
            sequence: sequence(place),
            event_type: row.get(2)?,
            timestamp: Timestamp(row.get(3)?),
            event_id: EventId(row.get(4)?),
            source_event_id: row.get::<_, Option<_>>(5)?.map(EventId),
            turn_id: row.get::<_, Option<_>>(6)?.map(TurnId),
            schema_version: row.get(7)?,
            payload,
        };
        Ok(Stored { commit: row.get::<_, i64>(1)?.cast_unsigned(), event, is_packed: pack.is_some() })
    };
    envelope().map_err(|error| unreadable(&error))
}

pub(crate) fn insert(stream: &Stream, commit: u64, event: &Event, pack: Option<Sequence>) -> Result<()> {
    let payload = pack.is_none().then(|| event.payload.get());
    let long = payload.filter(|payload| payload.len() > pieces::PIECE_BYTES);
    let pieces = long.map(|payload| pieces::store(stream, payload)).transpose()?;
    let mut insert = stream
        .connection
        .prepare_cached("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
    insert.execute(params![
        stream.place(event.sequence),
        commit.cast_signed(),
        event.event_type,
        mark(event),
        event.timestamp.0,
        event.event_id.0,
        event.source_event_id.as_ref().map(|id| &id.0),
        event.turn_id.as_ref().map(|id| &id.0),
        event.schema_version,
        pack.map(|name| name.0.cast_signed()),
        pieces.map(|pieces| pieces.first),
        pieces.map(|pieces| pieces.last),
        payload.filter(|_| pieces.is_none()),
    ])?;
    Ok(())
}

/// A kind finer than the event's type, which stays searchable when the payload is compressed.
fn mark(event: &Event) -> Option<String> {
    #[derive(Deserialize)]
    struct Fields {
        state: Option<String>,
        call_id: Option<IgnoredAny>,
    }
    let fields = || serde_json::from_str::<Fields>(event.payload.get()).ok();
    match event.event_type.as_str() {
        "SessionEvent" => fields()?.state,
        "AgentAction" => fields()?.call_id.is_none().then(|| "respond".to_owned()),
        _ => None,
    }
}
