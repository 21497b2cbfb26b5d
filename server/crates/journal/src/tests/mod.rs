mod commits;
mod copies;
mod erasing;
mod formats;
mod inputs;
mod queries;
mod retention;
mod snapshots;
mod space;

use std::ops::RangeInclusive;

use rusqlite::Connection;
use serde_json::{Value, json};
use sidekeep_domain::Blob;
use sidekeep_protocol::facts::{AgentAction, Checkpoint, Trigger};
use sidekeep_protocol::methods::Events;
use sidekeep_protocol::rpc::to_raw;
use sidekeep_protocol::{Event, EventId, Fact, Record, Sequence, SessionId, SessionSummary, Timestamp};
use tempfile::TempDir;

use crate::{Commit, Error, Journal, Result, Snapshot, Source, Swept};

const END: Sequence = Sequence(u64::MAX);

struct Scratch {
    journal: Journal,
    folder: TempDir,
}

impl Scratch {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { journal: Journal::open(&folder.path().join("journal.db")).unwrap(), folder }
    }

    fn append(&mut self, events: &[Event]) {
        self.append_with(events, &[]);
    }

    fn append_with(&mut self, events: &[Event], blobs: &[Blob]) {
        let summary = summary(events.last().unwrap());
        self.journal.commit(&Commit { blobs, ..Commit::new(&summary, events) }).unwrap();
    }

    /// Its snapshot is `state at BASE`. Gives the base.
    fn checkpoint(&mut self, session: &str, trigger: Trigger) -> u64 {
        let base_sequence = self.journal.last_sequence(&session.into()).unwrap();
        let label = (trigger == Trigger::Request).then(|| "kept".to_owned());
        let checkpoint = Checkpoint { snapshot_id: "c".into(), base_sequence, trigger, label };
        let events = [event(session, base_sequence.0 + 1, checkpoint.clone())];
        let bytes = format!("state at {base_sequence}").into_bytes();
        let snapshot =
            Some(Snapshot { checkpoint: &checkpoint, created_at: Timestamp(7), version: "1", bytes: &bytes });
        self.journal.commit(&Commit { snapshot, ..Commit::new(&summary(&events[0]), &events) }).unwrap();
        base_sequence.0
    }

    fn bases(&self, session: &str) -> Vec<u64> {
        self.journal.checkpoints(&session.into()).unwrap().iter().map(|found| found.base_sequence.0).collect()
    }

    fn compress(&mut self, session: &str, through: u64) {
        while self.journal.compress(&session.into(), Sequence(through)).unwrap() {}
    }

    /// The fork's own `events` follow what it has copied.
    fn fork(&mut self, original: &str, through: Sequence, name: &str, events: &[Event]) -> Result<()> {
        let source = Source { session: &original.into(), through, owner: None };
        let mut copy = self.journal.begin_copies(None, &[source])?.remove(0);
        while !copy.is_whole() {
            self.journal.copy_slice(None, &mut copy)?;
        }
        let summary = summary(&answers(name, 1..=1)[0]);
        self.journal.commit(&Commit { copy: Some(&copy), ..Commit::new(&summary, events) })
    }

    fn delete(&mut self, session: &str) {
        self.journal.delete(&[session.into()], None).unwrap();
        self.sweep();
    }

    fn sweep(&mut self) {
        while self.journal.sweep().unwrap() != Swept::Nothing {}
    }

    fn tamper(&self, sql: &str) {
        Connection::open(self.journal.path()).unwrap().execute_batch(sql).unwrap();
    }

    fn number(&self, sql: &str) -> i64 {
        self.journal.connection.query_row(sql, [], |row| row.get(0)).unwrap()
    }

    /// The bytes of the file, with its log folded in.
    fn size(&self) -> u64 {
        assert!(self.journal.eraser().erase().unwrap());
        self.journal.path().metadata().unwrap().len()
    }

    fn page(&self, query: &Events) -> (Vec<u64>, bool) {
        let page = self.journal.events(query).unwrap();
        (page.events.iter().map(|event| event.sequence.0).collect(), page.has_more)
    }

    /// Each event's commit number and JSON.
    fn stored(&self, session: &str) -> Result<Vec<(u64, String)>> {
        let mut all = Vec::new();
        self.journal.each_stored(&session.into(), Sequence(0), END, |commit, event| {
            all.push((commit, serde_json::to_string(&event)?));
            Ok::<_, Error>(())
        })?;
        Ok(all)
    }
}

/// Its time is its sequence.
fn event(session: &str, sequence: u64, fact: impl Into<Fact>) -> Event {
    let (session, sequence) = (SessionId::from(session), Sequence(sequence));
    let (id, timestamp) = (EventId::new(&session, sequence), Timestamp(sequence.0.cast_signed()));
    Record { id, sequence, timestamp, source: None, turn: None, fact: fact.into() }.to_event(&session)
}

fn custom(session: &str, sequence: u64, event_type: &str, payload: Value) -> Event {
    let plain = event(session, sequence, AgentAction::respond(""));
    Event { event_type: event_type.to_owned(), payload: to_raw(&payload), ..plain }
}

fn answers(session: &str, sequences: RangeInclusive<u64>) -> Vec<Event> {
    sequences
        .map(|number| event(session, number, AgentAction::respond(&format!("answer {number}"))))
        .collect()
}

fn summary(last: &Event) -> SessionSummary {
    let summary = json!({
        "sessionId": last.session_id, "title": "", "status": "idle",
        "sequence": last.sequence, "createdAt": 0, "updatedAt": last.timestamp,
    });
    serde_json::from_value(summary).unwrap()
}

fn all(session: &str) -> Events {
    Events::after(session.into(), Sequence(0))
}

/// Seeded numbers below a bound.
fn dice(mut state: u64) -> impl FnMut(u64) -> u64 {
    move |bound| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) % bound
    }
}
