//! The simulation's own fold of what reaches the journal. It remembers the state after each event, so that every
//! way of rebuilding that state has something to agree with.

use std::collections::BTreeMap;

use sidekeep_domain::Frame;
use sidekeep_engine::{Conversation, Session, Work};
use sidekeep_journal::{Error, Journal};
use sidekeep_protocol::{Event, Fact, Record, Sequence, SessionId};

pub struct History {
    /// This connection only reads.
    pub journal: Journal,
    pub streams: BTreeMap<SessionId, Stream>,
}

/// One session's events.
pub struct Stream {
    pub records: Vec<Record>,
    /// The state after each event, from sequence zero on.
    pub states: Vec<State>,
    /// The snapshot at each checkpoint's base.
    pub snapshots: BTreeMap<Sequence, Vec<u8>>,
}

#[derive(Clone)]
pub struct State {
    pub session: Session,
    pub conversation: Conversation,
    /// The conversation as it would be had nothing ever been compacted.
    pub uncompacted: Conversation,
}

impl History {
    /// Reads the events that are not yet folded, and groups them by commit. A fork's copied events are part of
    /// the commit that made it.
    pub fn read_new_commits(&self) -> Vec<Vec<Event>> {
        let mut commits = BTreeMap::<u64, Vec<Event>>::new();
        for summary in self.journal.sessions().unwrap() {
            let id = &summary.session_id;
            let known = self.streams.get(id).map(|stream| stream.session().sequence());
            if known == Some(summary.sequence) {
                continue;
            }
            let mut events = Vec::new();
            let note = |commit, event| {
                events.push((commit, event));
                Ok::<_, Error>(())
            };
            self.journal.each_stored(id, known.unwrap_or_default(), summary.sequence, note).unwrap();
            let is_new_root = known.is_none() && summary.node.is_none();
            let birth = events.last().filter(|_| is_new_root).map(|(commit, _)| *commit);
            for (commit, event) in events {
                commits.entry(birth.unwrap_or(commit)).or_default().push(event);
            }
        }
        commits.into_values().collect()
    }

    pub fn append(&mut self, event: &Event) -> &Stream {
        let id = &event.session_id;
        let stream = self.streams.entry(id.clone()).or_insert_with(|| Stream::new(id.clone()));
        stream.append(event.to_record().unwrap());
        stream
    }

    pub fn session(&self, id: &SessionId) -> &Session {
        self.streams[id].session()
    }

    pub fn frame(&self, id: &SessionId) -> Frame {
        let (_, epoch) = self.session(id).epoch().unwrap();
        sidekeep_engine::frame(epoch, |digest| self.journal.blob(digest)).unwrap()
    }

    /// Describes every event, but for the ids of replies, which are random.
    pub fn outline(&self) -> Vec<String> {
        let describe = |record: &Record| {
            let mut record = record.clone();
            match &mut record.fact {
                Fact::ModelReply(reply) => reply.reply_id.0.clear(),
                Fact::ReplyCut(cut) => cut.reply_id.0.clear(),
                _ => {}
            }
            format!("{record:?}")
        };
        self.streams.values().flat_map(|stream| &stream.records).map(describe).collect()
    }
}

impl State {
    pub fn work(&self) -> Vec<Work> {
        self.session.work(&self.conversation, sidekeep_tools::catalog())
    }
}

impl Stream {
    fn new(id: SessionId) -> Self {
        let (session, conversation) = (Session::new(id), Conversation::default());
        let snapshots = BTreeMap::from([(Sequence(0), session.snapshot())]);
        let states = vec![State { session, uncompacted: conversation.clone(), conversation }];
        Self { records: Vec::new(), states, snapshots }
    }

    pub fn state(&self) -> &State {
        &self.states[self.records.len()]
    }

    pub fn session(&self) -> &Session {
        &self.state().session
    }

    pub fn work(&self) -> Vec<Work> {
        self.state().work()
    }

    fn append(&mut self, record: Record) {
        let mut state = self.state().clone();
        match &record.fact {
            Fact::Checkpoint(checkpoint) => {
                self.snapshots.insert(checkpoint.base_sequence, state.session.snapshot());
            }
            // The earlier conversation comes from memory, so that `Conversation::load` is never its own witness.
            Fact::Reverted(reverted) if !Conversation::follows(&record) => {
                state =
                    State { session: state.session, ..self.states[reverted.to_sequence.0 as usize].clone() };
            }
            _ => {}
        }
        state.session.apply(&record);
        state.conversation.apply(&record);
        if !matches!(record.fact, Fact::Compacted(_)) {
            state.uncompacted.apply(&record);
        }
        self.records.push(record);
        self.states.push(state);
    }
}

impl Drop for History {
    /// With `SIDEKEEP_TRACE` set, a schedule that fails prints its events.
    fn drop(&mut self) {
        if std::thread::panicking() && std::env::var_os("SIDEKEEP_TRACE").is_some() {
            self.outline().iter().for_each(|event| println!("{event}"));
        }
    }
}
