//! An event as a row of the `events` table.

use rusqlite::{Row, params};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use sidekeep_protocol::{Event, EventId, Timestamp, TurnId};

use crate::pack::Unpacker;
use crate::place::{Stream, sequence};
use crate::{Error, Result};

pub(crate) const COLUMNS: &str =
    "place, commit_number, event_type, timestamp, event_id, source, turn, schema_version, payload";

pub(crate) struct Stored {
    pub commit: u64,
    pub event: Event,
    pub is_packed: bool,
}

/// The one way from a row to an event, whether its payload is in the row or in a pack.
pub(crate) fn read(stream: &Stream, row: &Row, unpacker: &mut Unpacker) -> Result<Stored> {
    let place = row.get(0)?;
    let unreadable = |cause: &dyn std::fmt::Display| Error::unreadable(stream.id, sequence(place), cause);
    let inline: Option<String> = row.get(8).map_err(|error| unreadable(&error))?;
    let is_packed = inline.is_none();
    let payload = match inline {
        Some(payload) => payload,
        None => unpacker.payload(stream, place)?.to_owned(),
    };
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
        Ok(Stored { commit: row.get::<_, i64>(1)?.cast_unsigned(), event, is_packed })
    };
    envelope().map_err(|error| unreadable(&error))
}

pub(crate) fn insert(stream: &Stream, commit: u64, event: &Event, is_packed: bool) -> Result<()> {
    let mut insert =
        stream.connection.prepare_cached("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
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
        (!is_packed).then(|| event.payload.get()),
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
