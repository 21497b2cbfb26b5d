//! Takes one session through its recorded decisions.

use sidekeep_engine::{Chore, Conversation, Input, Session, Work, decide, keep_house};
use sidekeep_protocol::facts::SessionEvent;
use sidekeep_protocol::{Fact, Record, Refusal, SessionId};

use crate::circumstances::Circumstances;
use crate::requests::{Mismatch, Requests};
use crate::{Blobs, Difference, Report, cause, wording};

type Played<T> = Result<T, Box<Difference>>;

pub struct Player {
    /// In the file. `session` has the id under which the current decision was made.
    id: SessionId,
    session: Session,
    conversation: Conversation,
    /// A revert may go back to any of these.
    history: Vec<Record>,
    circumstances: Circumstances,
    requests: Requests,
    /// Today's last decision went on where the recorded one stops. Only a fork cuts a decision short.
    unfinished: Option<Box<Difference>>,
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

    /// Plays this session's part of a commit.
    pub fn play(&mut self, commit: &[Record], blobs: &Blobs, report: &mut Report) -> Played<()> {
        let same_decision = |a: &Record, b: &Record| !is_copy_mark(b) && !stands_alone(a) && !stands_alone(b);
        for recorded in commit.chunk_by(same_decision) {
            let is_fork = matches!(recorded[0].fact, Fact::SessionEvent(SessionEvent::Forked { .. }));
            if let Some(difference) = self.unfinished.take().filter(|_| !is_fork) {
                return Err(difference);
            }
            if recorded.iter().all(is_unknown) {
                report.notes.insert("Events from a later release were passed over.".to_owned());
                recorded.iter().for_each(|record| self.apply(record.clone()));
                continue;
            }
            let decided = self.decide(recorded, blobs, report)?;
            self.compare(recorded, decided)?;
            report.decisions += 1;
            report.events += recorded.len() as u64;
        }
        Ok(())
    }

    pub fn finish(self) -> Option<Box<Difference>> {
        self.unfinished
    }

    fn decide(&mut self, recorded: &[Record], blobs: &Blobs, report: &mut Report) -> Played<Vec<Record>> {
        let first = &recorded[0];
        // A copy keeps the ids of its events, and those were derived from the original's id.
        if let Some((author, _)) = first.id.0.rsplit_once('-').filter(|(id, _)| *id != self.session.id().0) {
            self.session = self.session.clone().copied_as(author.into());
        }
        match cause::chore(&self.session, first) {
            Some(chore) => self.keep_house(chore, first),
            None => {
                let input = self.input(recorded)?;
                if let Input::Replied { request_hash, .. } = &input {
                    let (epoch, messages) = (self.circumstances.epoch.as_ref(), self.conversation.messages());
                    let checked = self.requests.check(request_hash, epoch, messages, blobs);
                    checked.map_err(|mismatch| self.other_request(first, mismatch))?;
                    report.requests += 1;
                }
                self.answer(&input, recorded, blobs, report)
            }
        }
    }

    fn keep_house(&self, chore: Chore, recorded: &Record) -> Played<Vec<Record>> {
        let decision = keep_house(&self.session, chore, recorded.timestamp);
        Ok(decision.map_err(|refusal| self.refused(recorded, &refusal))?.records)
    }

    fn input(&self, recorded: &[Record]) -> Played<Input> {
        let work = self.session.work(&self.conversation);
        let input = cause::input(&self.session, &work, recorded);
        input.filter(|input| cause::is_awaited(input, &work)).ok_or_else(|| {
            let message = format!("nothing leads to this event, since today's engine {}", doing(&work));
            self.difference(Some(&recorded[0]), None, message)
        })
    }

    fn answer(
        &mut self,
        input: &Input,
        recorded: &[Record],
        blobs: &Blobs,
        report: &mut Report,
    ) -> Played<Vec<Record>> {
        let epoch = wording::last_epoch(recorded);
        let is_upgrade =
            epoch.zip(self.circumstances.epoch.as_ref()).is_some_and(|(new, old)| new.tools != old.tools);
        let upgraded = is_upgrade.then(|| wording::after_upgrade(&self.session, &recorded[0]));
        self.circumstances.learn(recorded, blobs);
        let decide_in = |circumstances: &Circumstances, input: &Input| {
            let session = upgraded.as_ref().unwrap_or(&self.session);
            circumstances
                .in_world(|world| decide(session, &self.conversation, input, world))
                .map(|d| d.records)
        };
        if let Some(epoch) = epoch {
            report.notes.extend(wording::notes_on_tools(epoch, blobs));
            let by_default = decide_in(&self.circumstances.with_built_in_prompt(), input).unwrap_or_default();
            if wording::last_epoch(&by_default).is_none_or(|today| today.system != epoch.system) {
                report.notes.insert(wording::OTHER_PROMPT.to_owned());
            }
        }
        let decided =
            decide_in(&self.circumstances, input).map_err(|refusal| self.refused(&recorded[0], &refusal))?;
        if same_types(recorded, &decided) {
            return Ok(decided);
        }
        let other = cause::other_input(input, &self.session.work(&self.conversation), recorded);
        let other = other.and_then(|other| decide_in(&self.circumstances, &other).ok());
        Ok(other.filter(|other| same_types(recorded, other)).unwrap_or(decided))
    }

    /// Applies the events that agree.
    fn compare(&mut self, recorded: &[Record], decided: Vec<Record>) -> Played<()> {
        let mut decided = decided.into_iter();
        for mut recorded in recorded.iter().cloned() {
            let Some(mut decided) = decided.next() else {
                return Err(self.difference(Some(&recorded), None, "today's engine stops before this event"));
            };
            wording::overlook_descriptions(&mut recorded, &mut decided);
            if recorded != decided {
                return Err(self.difference(
                    Some(&recorded),
                    Some(&decided),
                    "today's engine decides otherwise",
                ));
            }
            self.apply(recorded);
        }
        let more = "today's engine goes on where the recorded decision stops";
        self.unfinished = decided.next().map(|extra| self.difference(None, Some(&extra), more));
        Ok(())
    }

    fn apply(&mut self, record: Record) {
        self.session.apply(&record);
        self.requests.apply(&record);
        let follows = Conversation::follows(&record);
        if follows {
            self.conversation.apply(&record);
        }
        self.history.push(record);
        if !follows {
            let Ok(conversation) = Conversation::load(&self.history[..], self.session.sequence());
            self.conversation = conversation;
        }
    }

    fn refused(&self, recorded: &Record, refusal: &Refusal) -> Box<Difference> {
        self.difference(Some(recorded), None, format!("today's engine refuses this: {refusal}"))
    }

    fn other_request(&self, reply: &Record, Mismatch { message, new_messages }: Mismatch) -> Box<Difference> {
        Box::new(Difference { messages: new_messages, ..*self.difference(Some(reply), None, message) })
    }

    fn difference(
        &self,
        recorded: Option<&Record>,
        decided: Option<&Record>,
        message: impl Into<String>,
    ) -> Box<Difference> {
        Box::new(Difference {
            session_id: self.id.clone(),
            sequence: self.session.sequence().next(),
            message: message.into(),
            recorded: recorded.map(|record| record.to_event(&self.id)),
            decided: decided.map(|record| record.to_event(&self.id)),
            messages: Vec::new(),
        })
    }
}

fn same_types(a: &[Record], b: &[Record]) -> bool {
    let types = |record: &Record| record.fact.event_type();
    a.iter().map(types).eq(b.iter().map(types))
}

/// Events outside any turn may share a commit with a decision that they are no part of.
fn stands_alone(record: &Record) -> bool {
    record.turn.is_none() && !is_copy_mark(record)
}

fn is_copy_mark(record: &Record) -> bool {
    matches!(record.fact, Fact::SessionEvent(SessionEvent::Forked { .. } | SessionEvent::Imported))
}

fn is_unknown(record: &Record) -> bool {
    matches!(record.fact, Fact::Unknown | Fact::SessionEvent(SessionEvent::Unknown))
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
