use rusqlite::Connection;
use sidekeep_domain::Blob;
use sidekeep_protocol::facts::{AgentAction, SessionEvent};
use sidekeep_protocol::methods::Events;
use sidekeep_protocol::rpc::to_raw;
use sidekeep_protocol::{
    Draft, Event, EventId, Fact, Record, Sequence, SessionId, SessionSummary, Status, Timestamp, limits,
};
use tempfile::TempDir;

use super::*;

struct Scratch {
    journal: Journal,
    folder: TempDir,
}

impl Scratch {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { journal: Journal::open(&folder.path().join("journal.db")).unwrap(), folder }
    }

    fn append(&mut self, session: &str, events: &[Event]) -> Result<()> {
        let summary = summary(session, events.last().unwrap());
        self.journal.commit(&Commit {
            summary: &summary,
            events,
            blobs: &[],
            receipt: None,
            ends_draft: false,
        })
    }

    fn tamper(&self, sql: &str) {
        Connection::open(self.journal.path()).unwrap().execute_batch(sql).unwrap();
    }

    fn sequences(&self, query: &Events) -> Result<(Vec<u64>, bool)> {
        let page = self.journal.events(query)?;
        Ok((page.events.iter().map(|event| event.sequence.0).collect(), page.has_more))
    }
}

fn event(session: &str, sequence: u64, fact: impl Into<Fact>) -> Event {
    let (session, sequence) = (SessionId::from(session), Sequence(sequence));
    let timestamp = Timestamp(sequence.0.cast_signed());
    Record {
        id: EventId::new(&session, sequence),
        sequence,
        timestamp,
        source: None,
        turn: None,
        fact: fact.into(),
    }
    .to_event(&session)
}

fn answers(session: &str, sequences: std::ops::RangeInclusive<u64>) -> Vec<Event> {
    sequences.map(|sequence| event(session, sequence, AgentAction::respond("hello"))).collect()
}

fn summary(session: &str, last: &Event) -> SessionSummary {
    SessionSummary {
        session_id: session.into(),
        title: String::new(),
        status: Status::Idle,
        detail: None,
        model: None,
        sequence: last.sequence,
        created_at: Timestamp(0),
        updated_at: last.timestamp,
    }
}

fn all(session: &str) -> Events {
    Events::after(session.into(), Sequence(0))
}

#[test]
fn sessions_keep_their_own_events_and_the_last_active_is_listed_first() {
    let mut scratch = Scratch::new();
    scratch.append("a", &answers("a", 1..=1)).unwrap();
    scratch.append("b", &answers("b", 1..=3)).unwrap();
    scratch.append("a", &answers("a", 2..=2)).unwrap();

    let listed: Vec<_> = scratch.journal.sessions().unwrap().into_iter().map(|s| s.session_id.0).collect();
    assert_eq!(listed, ["a", "b"]);
    assert_eq!(scratch.sequences(&all("a")).unwrap(), (vec![1, 2], false));
    assert_eq!(scratch.sequences(&Events::after("a".into(), Sequence(u64::MAX))).unwrap(), (vec![], false));
    assert!(matches!(scratch.sequences(&all("c")), Err(Error::NoSession(_))));
}

#[test]
fn a_page_is_bounded_by_count_and_by_bytes_and_filters_apply_before_it() {
    let mut scratch = Scratch::new();
    let large = AgentAction::respond(&"x".repeat(limits::PAGE_BYTES));
    scratch.append("a", &answers("a", 1..=2)).unwrap();
    scratch.append("a", &[event("a", 3, large), event("a", 4, SessionEvent::Suspended)]).unwrap();

    assert_eq!(scratch.sequences(&Events { limit: Some(2), ..all("a") }).unwrap(), (vec![1, 2], true));
    assert_eq!(scratch.sequences(&all("a")).unwrap(), (vec![1, 2, 3], true));
    let types = Some(vec!["SessionEvent".to_owned()]);
    assert_eq!(scratch.sequences(&Events { types, limit: Some(1), ..all("a") }).unwrap(), (vec![4], false));
    assert_eq!(
        scratch.sequences(&Events { since: Some(Timestamp(4)), ..all("a") }).unwrap(),
        (vec![4], false)
    );
}

#[test]
fn a_commit_that_fails_halfway_leaves_nothing() {
    let mut scratch = Scratch::new();
    scratch.append("a", &answers("a", 1..=1)).unwrap();
    let events = [answers("a", 2..=2), answers("a", 2..=2)].concat();
    assert!(scratch.append("a", &events).is_err());

    assert_eq!(scratch.sequences(&all("a")).unwrap(), (vec![1], false));
    scratch.append("a", &answers("a", 2..=2)).unwrap();
}

#[test]
fn a_missing_event_is_an_error_wherever_it_was() {
    for lost in 1..=3 {
        let mut scratch = Scratch::new();
        scratch.append("a", &answers("a", 1..=3)).unwrap();
        scratch.tamper(&format!("DELETE FROM events WHERE event_id = 'a-{lost}'"));
        let error = scratch.journal.fold(&"a".into(), None, |_| {}).unwrap_err();
        assert_eq!(error.to_string(), format!("it is damaged: event {lost} of session a is missing"));
    }
}

#[test]
fn an_event_from_a_later_release_passes_through_whole() {
    let mut scratch = Scratch::new();
    let payload = to_raw(&serde_json::json!({ "colour": "blue" }));
    scratch
        .append("a", &[Event { event_type: "Painted".into(), payload, ..answers("a", 1..=1).remove(0) }])
        .unwrap();

    assert_eq!(scratch.journal.events(&all("a")).unwrap().events[0].payload.get(), r#"{"colour":"blue"}"#);
    assert_eq!(scratch.journal.record(&"a".into(), Sequence(1)).unwrap().unwrap().fact, Fact::Unknown);
}

#[test]
fn a_newer_format_is_refused_untouched() {
    let scratch = Scratch::new();
    scratch.tamper("PRAGMA user_version = 99");
    let Scratch { journal, folder } = scratch;
    drop(journal);
    let path = folder.path().join("journal.db");
    let before = std::fs::read(&path).unwrap();

    assert!(matches!(Journal::open(&path), Err(Error::Newer(99))));
    assert!(matches!(Journal::open_for_reading(Some(&path)), Err(Error::Newer(99))));
    assert_eq!(std::fs::read(&path).unwrap(), before);
}

#[test]
fn a_draft_is_overwritten_and_ends_with_the_commit_that_holds_its_text() {
    let mut scratch = Scratch::new();
    scratch.append("a", &answers("a", 1..=1)).unwrap();
    let draft = |text: &str| Draft { reply_id: "r".into(), text: text.into(), reasoning: String::new() };
    scratch.journal.save_draft(&"a".into(), &draft("he")).unwrap();
    scratch.journal.save_draft(&"a".into(), &draft("hello")).unwrap();
    assert_eq!(scratch.journal.draft(&"a".into()).unwrap(), Some(draft("hello")));

    let events = answers("a", 2..=2);
    let summary = summary("a", &events[0]);
    scratch
        .journal
        .commit(&Commit { summary: &summary, events: &events, blobs: &[], receipt: None, ends_draft: true })
        .unwrap();
    assert_eq!(scratch.journal.draft(&"a".into()).unwrap(), None);
    let synchronous: u32 =
        scratch.journal.connection.pragma_query_value(None, "synchronous", |row| row.get(0)).unwrap();
    assert_eq!(synchronous, 2, "an event's commit must wait for the disk, even after a draft");
}

#[test]
fn an_altered_blob_is_not_served() {
    let mut scratch = Scratch::new();
    let (events, blobs) = (answers("a", 1..=1), [Blob::new("prompt")]);
    let summary = summary("a", &events[0]);
    scratch
        .journal
        .commit(&Commit {
            summary: &summary,
            events: &events,
            blobs: &blobs,
            receipt: None,
            ends_draft: false,
        })
        .unwrap();
    assert_eq!(scratch.journal.blob(&blobs[0].digest).unwrap(), b"prompt");

    scratch.tamper("UPDATE blobs SET bytes = x'00'");
    assert!(matches!(scratch.journal.blob(&blobs[0].digest), Err(Error::Damaged(_))));
}
