//! A journal in memory. It remembers the live state after each event, and checks that each way of
//! rebuilding that state agrees with it.

use std::collections::{BTreeMap, BTreeSet};

use sidekeep_protocol::facts::SessionEvent;
use sidekeep_protocol::{Digest, Fact, Record, Sequence, SessionId};

use crate::{Conversation, Decision, Session};

/// What a service holds after an event.
#[derive(Clone)]
pub struct Live {
    pub session: Session,
    pub conversation: Conversation,
    /// The conversation as it would be had nothing ever been compacted.
    pub uncompacted: Conversation,
}

pub struct Journal {
    /// As they are read back from their stored form.
    records: Vec<Record>,
    /// By sequence, from zero.
    live: Vec<Live>,
    /// By base sequence.
    snapshots: BTreeMap<Sequence, Vec<u8>>,
    pub blobs: BTreeMap<Digest, Vec<u8>>,
    /// Whether it is reopened after each event, as a fork or a look at the past may do.
    pub reopens_at_each_event: bool,
    /// Since it was last reopened.
    has_news: bool,
}

impl Journal {
    pub fn new(id: SessionId) -> Self {
        let (session, conversation) = (Session::new(id), Conversation::default());
        let snapshots = BTreeMap::from([(Sequence(0), session.snapshot())]);
        let live = vec![Live { session, uncompacted: conversation.clone(), conversation }];
        Self {
            records: Vec::new(),
            live,
            snapshots,
            blobs: BTreeMap::new(),
            reopens_at_each_event: false,
            has_news: false,
        }
    }

    pub fn records(&self) -> &[Record] {
        &self.records
    }

    pub fn live(&self) -> &Live {
        &self.live[self.records.len()]
    }

    pub fn commit(&mut self, decision: Decision) {
        self.blobs.extend(decision.blobs.into_iter().map(|blob| (blob.digest, blob.bytes)));
        decision.records.iter().for_each(|record| self.append(record));
        assert_eq!(decision.summary, self.live().session.summary());
    }

    /// Becomes a copy of its first events, under another id.
    pub fn fork(&mut self, id: &SessionId, at: Sequence) {
        self.records.truncate(at.0 as usize);
        self.live.truncate(at.0 as usize + 1);
        self.snapshots.retain(|base, _| *base < at);
        self.live.iter_mut().for_each(|live| live.session = live.session.clone().copied_as(id.clone()));
    }

    fn append(&mut self, record: &Record) {
        let mut live = self.live().clone();
        match &record.fact {
            Fact::Checkpoint(checkpoint) => {
                self.snapshots.insert(checkpoint.base_sequence, live.session.snapshot());
            }
            // Taken from memory, so that `Conversation::load` is never its own witness.
            Fact::Reverted(reverted) if !Conversation::follows(record) => {
                live = Live { session: live.session, ..self.live[reverted.to_sequence.0 as usize].clone() };
            }
            _ => {}
        }
        live.session.apply(record);
        live.conversation.apply(record);
        if !matches!(record.fact, Fact::Compacted(_)) {
            live.uncompacted.apply(record);
        }
        self.records.push(record.to_event(live.session.id()).to_record().unwrap());
        self.live.push(live);
        self.has_news = true;
        if self.reopens_at_each_event {
            self.reopen();
        }
    }

    /// What a new service would load must be what the last one held.
    pub fn reopen(&mut self) {
        if !std::mem::take(&mut self.has_news) {
            return;
        }
        let Live { session, conversation, .. } = self.live();
        let (base, snapshot) = self.snapshots.last_key_value().unwrap();
        assert_eq!(&self.fold(*base, snapshot), session, "the last checkpoint and its tail");
        assert_eq!(&self.fold(session.sequence(), &session.snapshot()), session, "a checkpoint taken now");
        let Ok(loaded) = Conversation::load(self.records(), session.sequence());
        assert_eq!(&loaded, conversation, "the conversation read back at {}", session.sequence());
    }

    fn fold(&self, base: Sequence, snapshot: &[u8]) -> Session {
        let mut session = Session::from_snapshot(self.live().session.id().clone(), snapshot).unwrap();
        self.records[base.0 as usize..].iter().for_each(|record| session.apply(record));
        session
    }

    /// For a session at rest.
    pub fn check_whole(&self) {
        let mut folded = Session::new(self.live().session.id().clone());
        for (record, live) in self.records.iter().zip(&self.live[1..]) {
            folded.apply(record);
            assert_eq!(folded, live.session, "the full fold");
            let Ok(loaded) = Conversation::load(self.records(), record.sequence);
            assert_eq!(loaded, live.conversation, "later events changed the past at {}", record.sequence);
        }
        for (base, snapshot) in &self.snapshots {
            assert_eq!(self.fold(*base, snapshot), folded, "the checkpoint at {base} and its tail");
        }
        self.check_order();
        self.check_all_is_finished_once();
    }

    fn check_order(&self) {
        let mut ids = BTreeSet::new();
        for (record, sequence) in self.records.iter().zip(1..) {
            assert_eq!(record.sequence.0, sequence);
            assert!(record.source.as_ref().is_none_or(|source| ids.contains(source)), "{record:?}");
            assert!(ids.insert(&record.id), "{record:?}");
        }
    }

    /// A call's id is free again once the call has left the conversation, so its event stands for it.
    fn check_all_is_finished_once(&self) {
        let mut once = BTreeSet::new();
        for record in &self.records {
            let mark = match &record.fact {
                Fact::ToolStarted(_) => ("started", &record.source.as_ref().unwrap().0),
                Fact::ToolResult(_) => ("result", &record.source.as_ref().unwrap().0),
                Fact::SessionEvent(SessionEvent::TurnEnded(_)) => ("ended", &record.turn.as_ref().unwrap().0),
                _ => continue,
            };
            assert!(once.insert(mark), "{mark:?} happened twice");
        }
        for record in &self.records {
            assert!(record.turn.as_ref().is_none_or(|turn| once.contains(&("ended", &turn.0))), "{record:?}");
            let is_call = matches!(&record.fact, Fact::AgentAction(action) if action.call_id.is_some());
            assert!(!is_call || once.contains(&("result", &record.id.0)), "{record:?}");
        }
    }
}
