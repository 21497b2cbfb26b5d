//! The event envelope, in its stored form and its typed form.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{EventId, Fact, Sequence, SessionId, Timestamp, TurnId};

/// The version of the payloads that this build writes.
pub const SCHEMA_VERSION: u32 = 1;

/// An event as it is stored and sent. The payload stays unparsed, so whatever a later release added
/// passes through whole.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Event {
    pub event_id: EventId,
    pub event_type: String,
    pub session_id: SessionId,
    pub sequence: Sequence,
    pub timestamp: Timestamp,
    pub source_event_id: Option<EventId>,
    pub turn_id: Option<TurnId>,
    pub schema_version: u32,
    pub payload: Box<RawValue>,
}

/// An event as this build understands it.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub id: EventId,
    pub sequence: Sequence,
    pub timestamp: Timestamp,
    pub source: Option<EventId>,
    pub turn: Option<TurnId>,
    pub fact: Fact,
}

impl Event {
    pub fn fact(&self) -> serde_json::Result<Fact> {
        Fact::parse(&self.event_type, &self.payload)
    }

    pub fn to_record(&self) -> serde_json::Result<Record> {
        Ok(Record {
            id: self.event_id.clone(),
            sequence: self.sequence,
            timestamp: self.timestamp,
            source: self.source_event_id.clone(),
            turn: self.turn_id.clone(),
            fact: self.fact()?,
        })
    }
}

impl Record {
    pub fn to_event(&self, session: &SessionId) -> Event {
        Event {
            event_id: self.id.clone(),
            event_type: self.fact.event_type().to_owned(),
            session_id: session.clone(),
            sequence: self.sequence,
            timestamp: self.timestamp,
            source_event_id: self.source.clone(),
            turn_id: self.turn.clone(),
            schema_version: SCHEMA_VERSION,
            payload: self.fact.payload(),
        }
    }
}
