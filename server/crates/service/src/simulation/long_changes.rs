//! Cuts a fork, an import and a deletion short after each of their slices, with a crash and with a full disk.

use std::time::Duration;

use serde_json::{Value, json};
use sidekeep_journal::Journal;
use sidekeep_protocol::{ErrorCode, Refusal, SessionId};

use super::client::Client;
use super::driver::Simulation;
use super::schedule::{Schedule, Step, Theme};
use crate::request::Call;

const REQUEST_ID: &str = "the long change";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mishap {
    Crash,
    FullDisk,
    /// The request comes again, as from a front that has lost its connection.
    Repeat,
    OriginalIsDeleted,
}

struct Trial {
    simulation: Simulation,
    long: SessionId,
    bystander: SessionId,
}

#[test]
fn a_fork_is_all_or_nothing_wherever_it_is_cut_short() {
    cut_at_every_slice("fork");
    assert!(Trial::new().run("fork", 1, Mishap::OriginalIsDeleted));
}

#[test]
fn an_import_is_all_or_nothing_wherever_it_is_cut_short() {
    cut_at_every_slice("importSession");
}

#[test]
fn a_deletion_is_answered_only_once_nothing_is_left_wherever_it_is_cut_short() {
    cut_at_every_slice("deleteSession");
}

#[test]
fn another_sessions_turn_ends_between_two_slices() {
    for method in ["fork", "importSession", "deleteSession"] {
        let mut trial = Trial::new();
        trial.begin(method);
        let Trial { simulation, bystander, .. } = &mut trial;
        simulation.request("prompt", json!({"sessionId": bystander, "text": "prompt meanwhile"}));
        assert!(simulation.history.session(bystander).is_busy());
        while simulation.history.session(bystander).is_busy() {
            simulation.finish(bystander, 0);
        }
        assert!(trial.answer().is_none(), "{method} was over first");
        trial.simulation.take(Step::Settle, 0);
        assert!(matches!(trial.answer(), Some(Ok(_))));
    }
}

fn cut_at_every_slice(method: &'static str) {
    assert!(Trial::new().run(method, 1, Mishap::Repeat));
    for mishap in [Mishap::Crash, Mishap::FullDisk] {
        let cuts = (0..).take_while(|slices| Trial::new().run(method, *slices, mishap)).count();
        assert!(cuts > 1, "{method} has too few slices to be cut short");
    }
}

impl Trial {
    fn new() -> Self {
        let schedule = Schedule { theme: Theme::Session, crashes_at_every_commit: false, steps: Vec::new() };
        let mut simulation = Simulation::new(&schedule);
        let long = simulation.root();
        while simulation.history.session(&long).sequence().0 < 40 {
            simulation.take(Step::Prompt, 100);
            simulation.take(Step::Settle, 0);
        }
        simulation.request("fork", json!({"sessionId": long, "atSequence": 1}));
        simulation.take(Step::Settle, 0);
        // The watcher would take the deletion of what it follows for a fault.
        let left = simulation.watcher.disconnect();
        simulation.deliver(left);
        simulation.watcher = Client::default();
        Self { long, bystander: simulation.root(), simulation }
    }

    /// Returns the request's parameters.
    fn begin(&mut self, method: &'static str) -> Value {
        let path = self.simulation.machine.workspace().join("export");
        let mut params = json!({"sessionId": self.long, "path": path, "requestId": REQUEST_ID});
        if method == "importSession" {
            let export = Call::parse(json!(0), "sidekeep/exportSession", params.clone()).unwrap();
            self.simulation.reader.answer(&export.request, &path).unwrap();
            params["sessionId"].take();
        }
        self.simulation.request(method, params.clone());
        params
    }

    /// Says whether the change was still under way after so many slices.
    fn run(mut self, method: &'static str, slices: usize, mishap: Mishap) -> bool {
        let params = self.begin(method);
        (0..slices).for_each(|_| self.simulation.pass(Duration::from_millis(1)));
        let was_under_way = self.simulation.writer.time_to_slice().is_some();
        let expected = match method {
            "deleteSession" => 1,
            _ if was_under_way => 2,
            _ => 3,
        };
        assert_eq!(self.sessions(), expected, "after {slices} slices of {method}");

        match mishap {
            Mishap::Crash => self.simulation.crash(),
            Mishap::FullDisk => self.simulation.machine.allow_commits(Some(0)),
            Mishap::Repeat => self.simulation.request(method, params),
            Mishap::OriginalIsDeleted => {
                self.simulation.request("deleteSession", json!({"sessionId": self.long}));
            }
        }
        for step in 0..25 {
            if method == "deleteSession" && self.answer().is_some() {
                self.check_nothing_is_hidden();
            }
            if step == 5 {
                self.simulation.mend_disk();
            }
            self.simulation.pass(Duration::from_millis(250));
        }
        let refusal = match mishap {
            Mishap::FullDisk if method != "deleteSession" => Some(ErrorCode::JournalWriteFailed),
            Mishap::OriginalIsDeleted => Some(ErrorCode::SessionNotFound),
            _ => None,
        };
        let refusal = refusal.filter(|_| was_under_way);
        let answer = self.answer().expect("it has no answer");
        assert_eq!(answer.err().map(|refusal| refusal.code), refusal, "{mishap:?} after {slices} slices");
        let is_copied = method != "deleteSession" && refusal.is_none();
        let is_deleted = method == "deleteSession" || mishap == Mishap::OriginalIsDeleted;
        assert_eq!(self.sessions(), 2 + usize::from(is_copied) - usize::from(is_deleted));
        self.check_nothing_is_hidden();
        was_under_way
    }

    /// All who have sent the request must have the same answer.
    fn answer(&mut self) -> Option<Result<Value, Refusal>> {
        self.simulation.person.read(usize::MAX);
        let requests = self.simulation.person.requests.iter();
        let sent = requests.filter(|sent| sent.params["requestId"] == REQUEST_ID);
        let answers: Vec<_> = sent.map(|sent| sent.answer.clone()).collect::<Option<_>>()?;
        assert!(answers.iter().all(|answer| answer.as_ref().ok() == answers[0].as_ref().ok()));
        answers.into_iter().next()
    }

    fn sessions(&self) -> usize {
        self.simulation.history.journal.sessions().unwrap().len()
    }

    fn check_nothing_is_hidden(&self) {
        let Simulation { machine, history, .. } = &self.simulation;
        let sessions = history.journal.sessions().unwrap();
        let events: u64 = sessions.iter().map(|session| session.sequence.0).sum();
        assert_eq!((machine.rows("sessions"), machine.rows("events")), (sessions.len() as u64, events));
        assert!(!Journal::has_remnants(history.journal.path()));
    }
}
