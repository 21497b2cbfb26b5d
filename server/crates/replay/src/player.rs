//! One session, as far as it has been played.

use sidekeep_engine::{Conversation, Input, Session, Work};
use sidekeep_protocol::{Digest, Record, SessionId};

use crate::names::author;
use crate::requests::{Match, Mismatch, Requests};
use crate::{Blobs, Difference};

pub struct Player {
    /// This is its id in the file. `session` has the id under which the current decision was made.
    id: SessionId,
    pub session: Session,
    pub conversation: Conversation,
    /// A revert may go back to any of these.
    history: Vec<Record>,
    requests: Requests,
}

impl Player {
    pub fn new(id: SessionId) -> Self {
        Self {
            session: Session::new(id.clone()),
            id,
            conversation: Conversation::default(),
            history: Vec::new(),
            requests: Requests::default(),
        }
    }

    /// Gives the session the id that it had when it made this event.
    pub fn take_id_from(&mut self, record: &Record) {
        if author(&record.id) != *self.session.id() {
            self.session = self.session.clone().copied_as(author(&record.id));
        }
    }

    pub fn refold(&mut self, change: impl Fn(Record) -> Record) {
        self.history = std::mem::take(&mut self.history).into_iter().map(change).collect();
        self.session = Session::new(self.session.id().clone());
        self.history.iter().for_each(|record| self.session.apply(record));
    }

    pub fn apply(&mut self, records: &[Record]) {
        for record in records {
            self.session.apply(record);
            self.requests.apply(record);
            self.history.push(record.clone());
            if Conversation::follows(record) {
                self.conversation.apply(record);
            } else {
                let Ok(conversation) = Conversation::load(&self.history[..], self.session.sequence());
                self.conversation = conversation;
            }
        }
    }

    /// When to compact, and which call is next, are decided by `Session::work` and show in no event. So a
    /// result of work that today's engine would not have started is a difference too.
    pub fn check_is_awaited(&self, input: &Input, first: Option<&Record>) -> Result<(), Box<Difference>> {
        let work = self.session.work(&self.conversation, sidekeep_tools::catalog());
        let is_awaited = match input {
            Input::Replied { .. } => work.iter().any(|work| matches!(work, Work::Reply { .. })),
            Input::Compacted { .. } => work.iter().any(|work| matches!(work, Work::Compact { .. })),
            Input::Examined { call, .. } => {
                work.iter().any(|work| matches!(work, Work::Examine { job, .. } if job.call_id == *call))
            }
            _ => true,
        };
        let doing = match work.first() {
            _ if is_awaited => return Ok(()),
            None => "has no work under way",
            Some(Work::Reply { .. }) => "is asking the model",
            Some(Work::Compact { .. }) => "is compacting the conversation",
            Some(_) => "is at other work",
        };
        Err(self.difference(
            first,
            None,
            format!("nothing leads to this event, since today's engine {doing}"),
        ))
    }

    pub fn check_request(
        &mut self,
        hash_and_outline: (&Digest, Option<&Digest>),
        reply: Option<&Record>,
        blobs: &Blobs,
    ) -> Result<Match, Box<Difference>> {
        let checked = self.requests.check(hash_and_outline, &self.session, &self.conversation, blobs);
        checked.map_err(|Mismatch { message, new_messages }| {
            Box::new(Difference { messages: new_messages, ..*self.difference(reply, None, message) })
        })
    }

    /// `decided` must have the recorded words already. If a fork follows, it may have cut `recorded` short.
    pub fn compare(
        &self,
        recorded: &[Record],
        decided: &[Record],
        may_be_cut: bool,
    ) -> Result<(), Box<Difference>> {
        let agreed = recorded.iter().zip(decided).take_while(|(then, now)| then == now).count();
        let (then, now) = (recorded.get(agreed), decided.get(agreed));
        let message = match (then, now) {
            (None, None) => return Ok(()),
            (None, Some(_)) if agreed == 0 => "today's engine moves this session too",
            (None, Some(_)) if may_be_cut => return Ok(()),
            (None, Some(_)) => "today's engine goes on where the recorded decision stops",
            (Some(_), None) => "today's engine stops before this event",
            (Some(_), Some(_)) => "today's engine decides otherwise",
        };
        Err(self.difference(then, now, message))
    }

    pub fn difference(
        &self,
        recorded: Option<&Record>,
        decided: Option<&Record>,
        message: impl Into<String>,
    ) -> Box<Difference> {
        Box::new(Difference {
            session_id: self.id.clone(),
            sequence: recorded.or(decided).map_or(self.session.sequence().next(), |record| record.sequence),
            message: message.into(),
            recorded: recorded.map(|record| record.to_event(&self.id)),
            decided: decided.map(|record| record.to_event(&self.id)),
            messages: Vec::new(),
        })
    }
}
