//! Reading. Events come in bounded pages, and a gap is an error, never a shorter history.

use rusqlite::{OptionalExtension, Params, Row, params};
use serde_json::value::RawValue;
use sidekeep_domain::digest;
use sidekeep_protocol::methods::{EventPage, Events};
use sidekeep_protocol::{
    Digest, Draft, Event, EventId, Record, ReplyId, Sequence, SessionId, SessionSummary, Timestamp, TurnId,
    limits,
};

use crate::format::{place, sequence};
use crate::{Error, Journal, Result};

const COLUMNS: &str = "place, event_type, timestamp, event_id, source, turn, schema_version, payload";

impl Journal {
    /// The most recently active comes first.
    pub fn sessions(&self) -> Result<Vec<SessionSummary>> {
        let mut select =
            self.connection.prepare_cached("SELECT summary FROM sessions ORDER BY last_active DESC")?;
        let rows = select.query_map([], |row| row.get::<_, String>(0))?;
        rows.map(|summary| Ok(serde_json::from_str(&summary?)?)).collect()
    }

    pub fn events(&self, query: &Events) -> Result<EventPage> {
        let (session, last) = self.session(&query.session_id)?;
        let after = query.after_sequence.unwrap_or_default();
        let limit = query.limit.unwrap_or(limits::PAGE_EVENTS).min(limits::PAGE_EVENTS);
        let types = query.types.as_ref().map(serde_json::to_string).transpose()?;
        let is_filtered = types.is_some() || query.since.is_some();
        let mut select = self.connection.prepare_cached(&format!(
            "SELECT {COLUMNS} FROM events WHERE place > ?1 AND place <= ?2
             AND (?3 IS NULL OR timestamp >= ?3)
             AND (?4 IS NULL OR event_type IN (SELECT value FROM json_each(?4))) ORDER BY place"
        ))?;
        let since = query.since.map(|since| since.0);
        let mut rows = select.query(params![place(session, after), place(session, last), since, types])?;

        let mut page = EventPage { events: Vec::new(), has_more: false };
        let (mut bytes, mut reached) = (0, after);
        while let Some(row) = rows.next()? {
            if page.events.len() >= limit || bytes >= limits::PAGE_BYTES {
                page.has_more = true;
                break;
            }
            let event = event(&query.session_id, row)?;
            if !is_filtered && event.sequence != reached.next() {
                return Err(missing(&query.session_id, reached.next()));
            }
            reached = event.sequence;
            bytes += event.payload.get().len();
            page.events.push(event);
        }
        if !is_filtered && !page.has_more && reached < last {
            return Err(missing(&query.session_id, reached.next()));
        }
        Ok(page)
    }

    /// Passes `apply` each event up to `through`, or to the end, in order.
    pub fn fold(
        &self,
        id: &SessionId,
        through: Option<Sequence>,
        mut apply: impl FnMut(&Record),
    ) -> Result<()> {
        let mut after = Sequence::default();
        loop {
            let page = self.events(&Events::after(id.clone(), after))?;
            for event in &page.events {
                if through.is_some_and(|through| event.sequence > through) {
                    return Ok(());
                }
                apply(&record(event)?);
                after = event.sequence;
            }
            if !page.has_more {
                return Ok(());
            }
        }
    }

    pub fn record(&self, id: &SessionId, sequence: Sequence) -> Result<Option<Record>> {
        self.first_record(id, "place = ?", params![place(self.session(id)?.0, sequence)])
    }

    /// The event that ended a turn.
    pub fn turn_end(&self, id: &SessionId, turn: &TurnId) -> Result<Option<Record>> {
        let (session, last) = self.session(id)?;
        let condition = "place > ? AND place <= ? AND turn = ? AND event_type = 'SessionEvent'
                         AND payload ->> 'state' = 'turn_ended' ORDER BY place DESC";
        self.first_record(id, condition, params![place(session, Sequence(0)), place(session, last), turn.0])
    }

    pub fn blob(&self, name: &Digest) -> Result<Vec<u8>> {
        let mut select = self.connection.prepare_cached("SELECT bytes FROM blobs WHERE digest = ?")?;
        let bytes: Option<Vec<u8>> = select.query_row([&name.0], |row| row.get(0)).optional()?;
        let sound = bytes.filter(|bytes| digest(bytes) == *name);
        sound.ok_or_else(|| Error::Damaged(format!("the blob {name} is missing or altered")))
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

    /// A session's key and its last sequence.
    fn session(&self, id: &SessionId) -> Result<(i64, Sequence)> {
        let mut select = self.connection.prepare_cached("SELECT key, sequence FROM sessions WHERE id = ?")?;
        let found = select.query_row([&id.0], |row| Ok((row.get(0)?, sequence(row.get(1)?)))).optional()?;
        found.ok_or_else(|| Error::NoSession(id.clone()))
    }

    fn first_record(&self, id: &SessionId, condition: &str, values: impl Params) -> Result<Option<Record>> {
        let mut select = self
            .connection
            .prepare_cached(&format!("SELECT {COLUMNS} FROM events WHERE {condition} LIMIT 1"))?;
        let mut rows = select.query(values)?;
        rows.next()?.map(|row| record(&event(id, row)?)).transpose()
    }
}

fn event(session: &SessionId, row: &Row) -> Result<Event> {
    let sequence = sequence(row.get(0)?);
    Ok(Event {
        session_id: session.clone(),
        sequence,
        event_type: row.get(1)?,
        timestamp: Timestamp(row.get(2)?),
        event_id: EventId(row.get(3)?),
        source_event_id: row.get::<_, Option<_>>(4)?.map(EventId),
        turn_id: row.get::<_, Option<_>>(5)?.map(TurnId),
        schema_version: row.get(6)?,
        payload: RawValue::from_string(row.get(7)?).map_err(|error| unreadable(session, sequence, &error))?,
    })
}

fn record(event: &Event) -> Result<Record> {
    event.to_record().map_err(|error| unreadable(&event.session_id, event.sequence, &error))
}

fn unreadable(session: &SessionId, sequence: Sequence, error: &serde_json::Error) -> Error {
    Error::Damaged(format!("event {sequence} of session {session} cannot be read ({error})"))
}

fn missing(session: &SessionId, sequence: Sequence) -> Error {
    Error::Damaged(format!("event {sequence} of session {session} is missing"))
}
