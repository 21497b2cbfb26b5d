//! What must hold of a file's events, since the rest of Sidekeep trusts a journal.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};
use sidekeep_protocol::facts::{Compacted, SessionEvent};
use sidekeep_protocol::{Digest, Event, Fact, Record, Sequence, SessionId};

use crate::line::SESSIONS;
use crate::tree::Shape;

const ID_BYTES: usize = 100;

/// What the file has held so far.
pub struct Seen {
    last: BTreeMap<SessionId, Sequence>,
    blobs: BTreeSet<Digest>,
    pub tree: Shape,
}

impl Seen {
    pub fn new(sessions: &[SessionId]) -> Result<Self, String> {
        if !(1..=SESSIONS).contains(&sessions.len()) {
            return Err(format!("it names {} sessions, and must name 1 to {SESSIONS}", sessions.len()));
        }
        let mut last = BTreeMap::new();
        for session in sessions {
            check_id("session", &session.0)?;
            if last.insert(session.clone(), Sequence(0)).is_some() {
                return Err(format!("it names the session {session} twice"));
            }
        }
        Ok(Self { last, blobs: BTreeSet::new(), tree: Shape::new(sessions) })
    }

    /// The session's last event so far.
    pub fn last(&self, session: &SessionId) -> Result<Sequence, String> {
        let last = self.last.get(session).copied();
        last.ok_or_else(|| format!("the first line does not name the session {session:.ID_BYTES$}"))
    }

    pub fn add_blob(&mut self, digest: &Digest) {
        self.blobs.insert(digest.clone());
    }

    pub fn add_event(&mut self, event: &Event) -> Result<Record, String> {
        let (session, due) = (&event.session_id, self.last(&event.session_id)?.next());
        if event.sequence != due {
            return Err(format!("event {due} of session {session} is due here, not {}", event.sequence));
        }
        check_ids(event)?;
        let record = read_payload(event)?;
        if matches!(record.fact, Fact::SessionEvent(SessionEvent::Created { .. })) != (due == Sequence(1)) {
            return Err("a session's first event, and no other, must be `created`".to_owned());
        }
        if let Some(later) = events_named(&record.fact).into_iter().find(|named| *named >= due) {
            return Err(format!("event {due} refers to event {later}, which does not come before it"));
        }
        if matches!(&record.fact, Fact::Compacted(compacted) if !is_in_order(compacted)) {
            return Err(format!("the events that event {due} keeps or trims are not in order"));
        }
        if let Some(missing) = blobs_named(&record.fact).into_iter().find(|blob| !self.blobs.contains(blob)) {
            return Err(format!("no earlier line holds the blob {missing:.40}"));
        }
        self.tree.add(session, &record)?;
        self.last.insert(session.clone(), due);
        Ok(record)
    }

    pub fn check_none_is_empty(&self) -> Result<(), String> {
        let empty = self.last.iter().find(|(_, last)| **last == Sequence(0));
        empty.map_or(Ok(()), |(session, _)| Err(format!("the session {session} has no events")))
    }
}

/// Ids end up in the names of files, and in commands that people paste.
pub fn check_id(what: &str, id: &str) -> Result<(), String> {
    let is_safe = |c| matches!(c, 'a'..='z' | '0'..='9' | '-');
    if (1..=ID_BYTES).contains(&id.len()) && id.chars().all(is_safe) && !id.starts_with('-') {
        return Ok(());
    }
    let shown = &id[..id.floor_char_boundary(ID_BYTES)];
    Err(format!(
        "{shown:?} is no {what} id, which has up to {ID_BYTES} small letters, digits and inner hyphens"
    ))
}

/// An event is looked up by the number that ends its id, and a chain of causes must come to an end.
fn check_ids(event: &Event) -> Result<(), String> {
    check_id("event", &event.event_id.0)?;
    if event.event_id.sequence() != Some(event.sequence) {
        return Err(format!("the id {} does not end in its sequence, {}", event.event_id, event.sequence));
    }
    if let Some(source) = &event.source_event_id {
        check_id("event", &source.0)?;
        if source.sequence().is_none_or(|sequence| sequence >= event.sequence) {
            return Err(format!("its source, {source}, is not an earlier event"));
        }
    }
    event.turn_id.as_ref().map_or(Ok(()), |turn| check_id("turn", &turn.0))
}

/// Even an unknown type's payload must be an object that clients can parse.
fn read_payload(event: &Event) -> Result<Record, String> {
    serde_json::from_str::<Map<String, Value>>(event.payload.get())
        .and_then(|_| event.to_record())
        .map_err(|error| format!("its payload is bad: {}", crate::read::describe(&error)))
}

fn events_named(fact: &Fact) -> Vec<Sequence> {
    match fact {
        Fact::Checkpoint(checkpoint) => vec![checkpoint.base_sequence],
        Fact::Reverted(reverted) => vec![reverted.to_sequence],
        Fact::Compacted(compacted) => {
            compacted.kept.iter().flat_map(|(first, last)| [*first, *last]).collect()
        }
        _ => Vec::new(),
    }
}

fn is_in_order(Compacted { kept, trimmed, .. }: &Compacted) -> bool {
    kept.iter().all(|(first, last)| first <= last)
        && kept.is_sorted_by(|a, b| a.1 < b.0)
        && trimmed.is_sorted()
}

fn blobs_named(fact: &Fact) -> Vec<&Digest> {
    match fact {
        Fact::ContextEpoch(epoch) => {
            [&epoch.system, &epoch.tools].into_iter().chain(&epoch.instructions).collect()
        }
        _ => Vec::new(),
    }
}
