//! Plays the service's part in Session Assist, and checks what comes of it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use serde_json::json;
use sidekeep_assist::{Job, Question, Schedule, Skip, Step, Wanted, ask, last_answer, read};
use sidekeep_domain::Reply;
use sidekeep_protocol::facts::{AssistGenerated, Finish, Outcome, SessionEvent};
use sidekeep_protocol::{EventId, Fact, Record, SessionId, Timestamp};

use super::driver::ROOT;
use super::{Simulation, model};
use crate::Chore;

/// It is in each recap, and must never reach the session's own model.
const RECAP: &str = "Here is where the work stands.";

pub struct Assisting {
    start: Instant,
    /// The Assist crate takes its `Session` from the library, which is another type than this test build's.
    sessions: BTreeMap<SessionId, sidekeep_engine::Session>,
    /// Those who ask are numbered.
    askers: usize,
    memory: Memory,
}

/// What a crash takes with it.
#[derive(Default)]
struct Memory {
    schedules: BTreeMap<SessionId, Schedule<(), usize>>,
    unanswered: BTreeSet<usize>,
    /// The answers that have had an automatic run.
    served: BTreeSet<EventId>,
    run: Option<Run>,
}

struct Run {
    /// The one that the model was shown.
    answer: EventId,
    wanted: Wanted,
    /// Absent if there is no model to ask, or nothing to ask about.
    question: Option<Question>,
    has_reports: bool,
}

impl Assisting {
    pub fn new() -> Self {
        let (sessions, memory) = Default::default();
        Self { start: Instant::now(), sessions, askers: 0, memory }
    }

    fn schedule(&mut self, id: &SessionId) -> &mut Schedule<(), usize> {
        self.memory.schedules.entry(id.clone()).or_default()
    }

    fn answer(&mut self, asker: Option<usize>) {
        assert!(asker.is_none_or(|asker| self.memory.unanswered.remove(&asker)), "a request has two answers");
    }
}

impl Simulation {
    pub fn observe_for_assist(&mut self, id: &SessionId, records: &[Record]) {
        let now = self.instant();
        let Assisting { sessions, memory, .. } = &mut self.assisting;
        let session = sessions.entry(id.clone()).or_insert_with(|| sidekeep_engine::Session::new(id.clone()));
        records.iter().for_each(|record| session.apply(record));
        memory.schedules.entry(id.clone()).or_default().observe(session, records, |_| (), now);
    }

    pub fn forget_assist(&mut self) {
        let lost = std::mem::take(&mut self.assisting.memory);
        self.occasions.extend(lost.run.map(|_| "recap that a crash cut off"));
    }

    pub fn ask_for_recap(&mut self, id: &SessionId, choice: usize) {
        let assisting = &mut self.assisting;
        let Ok(answer) = last_answer(&assisting.sessions[id]) else { return };
        assisting.askers += 1;
        let (asker, model) = (assisting.askers, (choice % 3 == 1).then(|| "p/m".to_owned()));
        assisting.memory.unanswered.insert(asker);
        assisting.schedule(id).demand(asker, Job { answer, model, keys: () });
    }

    /// Does all that is due.
    pub fn fire_assist(&mut self) {
        let (root, now) = (ROOT.into(), self.instant());
        while let Some(step) = self.assisting.schedule(&root).step(&self.settings.assist, now) {
            match step {
                Step::Start(job, wanted) => self.start_recap(job.answer, wanted),
                Step::Abort(asker, _) | Step::Drop(asker, _) => self.assisting.answer(asker),
            }
        }
    }

    pub fn finish_recap(&mut self, choice: usize) {
        let root = ROOT.into();
        let Some(run) = self.assisting.memory.run.take() else { return };
        let (asker, answer) = self.assisting.schedule(&root).finish();
        self.assisting.answer(asker);
        let Ok(for_message_id) = answer else { return self.note("recap that was overtaken") };
        assert_eq!(for_message_id, run.answer, "a recap is for another answer than its model saw");
        let advice = run.question.and_then(|question| question.interpret(&reply(choice)).ok());
        let Some(advice) = advice else { return self.note("recap whose model failed") };
        let Ok((recap, suggestion)) = advice.fields(run.wanted, (&self.settings.assist).into()) else {
            return;
        };
        if choice % 5 == 1 {
            return self.note("recap whose commit failed");
        }
        let said = AssistGenerated { for_message_id, recap, suggestion, model: "p/m".into(), usage: None };
        self.do_chore(&root, Chore::Assist(said));
        let records = self.root().records();
        assert!(
            matches!(records[records.len() - 1].fact, Fact::AssistGenerated(_)),
            "a fresh recap was dropped"
        );
        let was_compacted = records.iter().any(|record| matches!(record.fact, Fact::Compacted(_)));
        self.occasions.extend(was_compacted.then_some("recap after a compaction"));
        self.occasions.extend(run.has_reports.then_some("recap of a report"));
    }

    /// After each commit.
    pub fn check_recaps(&self) {
        for (id, schedule) in self.assisting.memory.schedules.iter().filter(|(id, _)| id.0 != ROOT) {
            assert!(!schedule.is_pending() && self.session(id).assist().is_none(), "{id} is a child");
        }
        let session = &self.root().live().session;
        assert_eq!(session.assistable(), standing_answer(self.root().records()));
        if let Some(assist) = session.assist() {
            assert_eq!(Some(&assist.for_message_id), session.assistable(), "a stale recap is shown");
            assert!(session.tree().running().next().is_none(), "a recap is shown while a child runs");
        }
    }

    pub fn check_it_has_its_recap(&self) {
        let (live, memory) = (self.root().live(), &self.assisting.memory);
        assert_eq!(live.session.assist().map(|assist| assist.recap).as_deref(), Some(RECAP));
        assert!(memory.unanswered.is_empty(), "a request for a recap has no answer");
        assert!(!memory.schedules.values().any(Schedule::is_pending), "Assist keeps the service up");
        assert!(!format!("{:?}", live.uncompacted.messages()).contains(RECAP), "the model heard a recap");
    }

    fn start_recap(&mut self, answer: EventId, wanted: Wanted) {
        let root = SessionId::from(ROOT);
        let waiting = self.assisting.schedule(&root).askers().count();
        assert!(
            waiting > 0 || self.assisting.memory.served.insert(answer.clone()),
            "{answer} has two automatic runs"
        );
        let Ok(recent) = read(self.root().records(), self.session(&root).sequence());
        let recent = match recent {
            Ok(recent) => recent,
            // To resume a compaction that came first is to get an answer that nobody asked for.
            Err(Skip::RequestNotFound) if self.began_with_a_compaction() => {
                let run = Run { answer, wanted, question: None, has_reports: false };
                return self.assisting.memory.run = Some(run);
            }
            Err(why) => panic!("there is nothing to read for {answer}: {why}"),
        };
        let question = self.model().ok().map(|model| ask(&recent.exchanges, wanted, &model).unwrap());
        let text = format!("{:?}", recent.exchanges);
        for child in self.journals.keys().filter(|id| **id != root) {
            assert!(!text.contains(&model::secret(child)), "a recap reads the transcript of {child}");
        }
        let has_reports = recent.exchanges.iter().any(|exchange| !exchange.reports.is_empty());
        let run = Run { answer: recent.answer_id, wanted, question, has_reports };
        assert!(self.assisting.memory.run.replace(run).is_none(), "two recaps are made at once");
    }

    fn began_with_a_compaction(&self) -> bool {
        let first = self.root().records().iter().find(|record| record.turn.is_some());
        first.is_some_and(|record| matches!(record.fact, Fact::CompactionRequested(_)))
    }

    fn instant(&self) -> Instant {
        self.assisting.start + self.now.since(Timestamp(0))
    }
}

/// By a number. Zero is the plain way.
fn reply(choice: usize) -> Reply {
    let advice = json!({ "recap": RECAP, "suggestion": "Go on with it." }).to_string();
    let text = if choice % 7 == 1 { "Sorry.".to_owned() } else { advice };
    let finish = if choice % 7 == 2 { Finish::Length } else { Finish::Stop };
    Reply { text, calls: Vec::new(), finish, usage: None, opaque: Default::default() }
}

/// The answer that a recap may speak of, worked out from the events alone: no turn is open, and the last one,
/// compactions aside, succeeded with it.
fn standing_answer(records: &[Record]) -> Option<&EventId> {
    let find = |start: &Record, is_it: fn(&Fact) -> bool| {
        records.iter().rfind(|record| record.turn == start.turn && is_it(&record.fact))
    };
    let is_start =
        |record: &&Record| matches!(record.fact, Fact::SessionEvent(SessionEvent::TurnStarted { .. }));
    for start in records.iter().rev().filter(is_start) {
        let end = find(start, |fact| matches!(fact, Fact::SessionEvent(SessionEvent::TurnEnded(_))))?;
        if find(start, |fact| matches!(fact, Fact::CompactionRequested(_))).is_none() {
            let words =
                find(start, |fact| matches!(fact, Fact::AgentAction(action) if action.text().is_some()))?;
            let has_succeeded = matches!(&end.fact, Fact::SessionEvent(SessionEvent::TurnEnded(ending)) if ending.outcome == Outcome::Succeeded);
            return (has_succeeded && end.source.as_ref() == Some(&words.id)).then_some(&words.id);
        }
    }
    None
}
