//! Every point of a session can be rebuilt from its events, and those are in order.

use std::collections::BTreeSet;

use sidekeep_engine::{Conversation, Session};
use sidekeep_journal::Journal;
use sidekeep_protocol::facts::SessionEvent;
use sidekeep_protocol::{Fact, Sequence};

use crate::past;
use crate::simulation::history::{State, Stream};

impl Stream {
    /// What a new service, a fork or a look at the past would load now must be what was in memory.
    pub fn check_it_can_be_reloaded(&self) {
        let State { session, conversation, .. } = self.state();
        let (base, snapshot) = self.snapshots.last_key_value().unwrap();
        assert_eq!(&self.fold(*base, snapshot), session, "the last checkpoint and its tail");
        assert_eq!(&self.fold(session.sequence(), &session.snapshot()), session, "a checkpoint taken now");
        let Ok(loaded) = Conversation::load(&self.records[..], session.sequence());
        assert_eq!(&loaded, conversation, "the conversation read back at {}", session.sequence());
    }

    /// The session must be at rest.
    pub fn check_whole(&self, journal: &Journal) {
        let (id, last) = (self.session().id(), self.session().sequence());
        let mut stored = Vec::new();
        journal.each(id, Sequence(0), last, |record| stored.push(record.clone())).unwrap();
        assert_eq!(stored, self.records, "the journal has changed an event");
        for (record, state) in self.records.iter().zip(&self.states[1..]) {
            let Ok(loaded) = Conversation::load(&self.records[..], record.sequence);
            assert_eq!(loaded, state.conversation, "later events changed the past at {}", record.sequence);
        }
        for (base, snapshot) in &self.snapshots {
            assert_eq!(&self.fold(*base, snapshot), self.session(), "the checkpoint at {base} and its tail");
            let stored = past::load(journal, id, *base).unwrap();
            assert_eq!(stored.warning, None);
            assert_eq!(
                stored.session, self.states[base.0 as usize].session,
                "the stored checkpoint at {base}"
            );
        }
        self.check_order();
        self.check_all_is_finished_once();
    }

    fn fold(&self, base: Sequence, snapshot: &[u8]) -> Session {
        let mut session = Session::from_snapshot(self.session().id().clone(), snapshot).unwrap();
        self.records[base.0 as usize..].iter().for_each(|record| session.apply(record));
        session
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
