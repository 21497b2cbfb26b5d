//! One session, as far as it has been played.

use sidekeep_engine::{Chore, Conversation, Session, Work, keep_house};
use sidekeep_protocol::facts::SessionEvent;
use sidekeep_protocol::{Digest, Fact, Record, Refusal, SessionId};

use crate::circumstances::Circumstances;
use crate::names::author;
use crate::requests::{Mismatch, Requests};
use crate::{Blobs, Difference, Played, wording};

pub struct Player {
    /// In the file. `session` has the id under which the current decision was made.
    id: SessionId,
    pub session: Session,
    pub conversation: Conversation,
    /// A revert may go back to any of these.
    history: Vec<Record>,
    pub circumstances: Circumstances,
    requests: Requests,
    /// Today's last decision went on where the recorded one stops. Only a fork cuts a decision short.
    pub unfinished: Option<Box<Difference>>,
}

/// How far today's decision is the recorded one.
pub struct Agreement {
    pub events: usize,
    /// It holds `Player::unfinished`, if all that was recorded agrees.
    pub verdict: Played<Option<Box<Difference>>>,
}

impl Player {
    pub fn new(id: SessionId) -> Self {
        let (conversation, history, circumstances, requests, unfinished) = Default::default();
        Self {
            session: Session::new(id.clone()),
            id,
            conversation,
            history,
            circumstances,
            requests,
            unfinished,
        }
    }

    /// Readies it for the decision that begins with `first`.
    pub fn begin(&mut self, first: &Record) -> Played<()> {
        let is_fork = matches!(first.fact, Fact::SessionEvent(SessionEvent::Forked { .. }));
        self.unfinished.take().filter(|_| !is_fork).map_or(Ok(()), Err)?;
        if author(&first.id) != *self.session.id() {
            self.session = self.session.clone().copied_as(author(&first.id));
        }
        Ok(())
    }

    pub fn refold(&mut self, change: impl Fn(Record) -> Record) {
        self.history = std::mem::take(&mut self.history).into_iter().map(change).collect();
        self.session = Session::new(self.session.id().clone());
        self.history.iter().for_each(|record| self.session.apply(record));
    }

    pub fn pass_over(&mut self, recorded: &[Record], blobs: &Blobs) {
        self.circumstances.learn(recorded, blobs);
        self.circumstances.move_on();
        self.apply(recorded);
    }

    pub fn keep_house(&mut self, chore: Chore, recorded: &[Record]) -> Played<()> {
        let decision = keep_house(&self.session, chore, recorded[0].timestamp);
        let decided = decision.map_err(|refusal| self.refused(recorded.first(), &refusal))?.records;
        self.unfinished = self.compare(recorded, &decided).verdict?;
        self.apply(recorded);
        Ok(())
    }

    pub fn work(&self) -> Vec<Work> {
        self.session.work(&self.conversation)
    }

    pub fn check_request(&mut self, hash: &Digest, reply: &Record, blobs: &Blobs) -> Played<()> {
        let checked =
            self.requests.check(hash, self.circumstances.epoch.as_ref(), self.conversation.messages(), blobs);
        checked.map_err(|Mismatch { message, new_messages }| {
            Box::new(Difference { messages: new_messages, ..*self.difference(Some(reply), None, message) })
        })
    }

    pub fn compare(&self, recorded: &[Record], decided: &[Record]) -> Agreement {
        let events =
            recorded.iter().zip(decided).take_while(|(then, now)| wording::is_same(then, now)).count();
        let (then, now) = (recorded.get(events), decided.get(events));
        let verdict = match (then, now) {
            (None, None) => Ok(None),
            (None, Some(_)) if events == 0 => Err("today's engine moves this session too"),
            (None, Some(_)) => Ok(Some(self.difference(
                then,
                now,
                "today's engine goes on where the recorded decision stops",
            ))),
            (Some(_), None) => Err("today's engine stops before this event"),
            (Some(_), Some(_)) => Err("today's engine decides otherwise"),
        };
        Agreement { events, verdict: verdict.map_err(|message| self.difference(then, now, message)) }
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

    pub fn refused(&self, recorded: Option<&Record>, refusal: &Refusal) -> Box<Difference> {
        self.difference(recorded, None, format!("today's engine refuses this: {refusal}"))
    }

    pub fn has_no_cause(&self, recorded: &Record) -> Box<Difference> {
        let message = format!("nothing leads to this event, since today's engine {}", doing(&self.work()));
        self.difference(Some(recorded), None, message)
    }

    fn difference(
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

fn doing(work: &[Work]) -> String {
    match work.first() {
        None => "has no work under way".to_owned(),
        Some(Work::Reply { .. }) => "is asking the model".to_owned(),
        Some(Work::Compact { .. }) => "is compacting the conversation".to_owned(),
        Some(Work::Examine { job, .. } | Work::Perform { job, .. } | Work::ActOnTheTree { job, .. }) => {
            format!("is at the call {}", job.call_id)
        }
        Some(Work::Survey { .. }) => "is looking for what commands changed".to_owned(),
        Some(Work::Restore { .. }) => "is restoring files".to_owned(),
    }
}
