//! Throws every known fault of providers at a turn with children, while the service stops, crashes and sleeps.
//! The turn must finish, or stop for a cause that only a person can mend. Either way, the next prompt must work.

mod provider;

use std::collections::{BTreeMap, BTreeSet};
use std::thread;
use std::time::Duration;

use serde_json::json;
use sidekeep_engine::Input;
use sidekeep_models::Progress;
use sidekeep_protocol::facts::{NodeStatus, Outcome, SessionEvent};
use sidekeep_protocol::methods::Waited;
use sidekeep_protocol::notifications::DeltaKind;
use sidekeep_protocol::{Fact, SessionId, Timestamp};

use self::provider::{Dice, Provider};
use super::driver::Simulation;
use super::schedule::{Schedule, Theme};
use crate::clock::Clock;
use crate::executor::{Report, Task};
use crate::inbox::Message;

/// The seeds of an ordinary run.
const SAMPLE: u64 = 42;

/// A picture of one pixel.
const PICTURE: &str = "R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw==";

/// With this number, a fake tool succeeds, and prints much.
const LONG_OUTPUT: usize = 5;

#[test]
fn whatever_its_provider_does_a_tree_finishes_or_stops_for_a_cause_that_only_a_person_can_mend() {
    let seeds = std::env::var("SIDEKEEP_SCHEDULES").map_or(SAMPLE, |text| text.parse().unwrap());
    let mut seen = BTreeSet::new();
    let run = |seed| {
        let mut trial = Trial::new(seed);
        trial.run();
        trial.provider.thrown.into_iter().chain(trial.mishaps).collect::<Vec<_>>()
    };
    let first = std::env::var("SIDEKEEP_SEED").map_or(1, |text| text.parse().unwrap());
    let mut failed = Vec::new();
    for seed in first..first + seeds {
        // A seed's thread is named after it, and so is its panic.
        let thread = thread::Builder::new().name(format!("seed {seed}"));
        match thread.spawn(move || run(seed)).unwrap().join() {
            Ok(names) => seen.extend(names),
            Err(_) => failed.push(seed),
        }
    }
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
    for name in provider::names().chain(["stop", "crash", "sleep", "child that waits"]) {
        assert!(seeds < SAMPLE || seen.contains(name), "no seed had this: {name}");
    }
}

struct Trial {
    simulation: Simulation,
    provider: Provider,
    dice: Dice,
    root: SessionId,
    /// Until when each session was told to stay away.
    told_to_wait: BTreeMap<SessionId, Timestamp>,
    mishaps: BTreeSet<&'static str>,
}

impl Trial {
    fn new(seed: u64) -> Self {
        let schedule = Schedule { theme: Theme::Tree, crashes_at_every_commit: false, steps: Vec::new() };
        let mut simulation = Simulation::new(&schedule);
        simulation.machine.change_settings(|settings| {
            settings.window = 1_000_000;
            settings.max_steps = 100;
            (settings.recap, settings.suggestion) = (false, false);
        });
        let root = simulation.root();
        let (told_to_wait, mishaps) = Default::default();
        Self { simulation, provider: Provider::new(seed), dice: Dice(!seed), root, told_to_wait, mishaps }
    }

    fn run(&mut self) {
        let first = self.turn("prompt one");
        if self.provider.has_barred_us() {
            assert_eq!(first.outcome, Outcome::Failed);
            assert!(first.message.unwrap().contains(provider::EXPLANATION), "the cause is not shown");
        } else {
            assert_eq!(first.outcome, Outcome::Succeeded, "{first:?}");
            let tree = self.simulation.history.session(&self.root).tree();
            assert_eq!(tree.nodes().map(|node| node.status).collect::<Vec<_>>(), [NodeStatus::Done; 2]);
        }
        self.provider.lift_the_bar();
        let second = self.turn("prompt two");
        assert_eq!(
            (second.outcome, second.text.as_deref()),
            (Outcome::Succeeded, Some(provider::ANSWER)),
            "{second:?}"
        );

        let records = self.simulation.history.streams.values().flat_map(|stream| &stream.records);
        let changes = records.filter(|record| {
            matches!(record.fact, Fact::Compacted(_) | Fact::SessionEvent(SessionEvent::Repaired { .. }))
        });
        assert!(
            self.provider.has_disliked_a_request() || changes.count() == 0,
            "a sound request was changed"
        );
        self.simulation.history.check_whole_trees();
    }

    /// Nobody helps the turn once it has begun.
    fn turn(&mut self, text: &str) -> Waited {
        let attachments = json!([{"kind": "image", "data": PICTURE}]);
        self.simulation
            .request("prompt", json!({"sessionId": self.root, "text": text, "attachments": attachments}));
        let turn =
            self.simulation.history.session(&self.root).open_turn().expect("the prompt was refused").clone();
        for _ in 0..5000 {
            self.simulation.person.read(usize::MAX);
            if let Some(ended) = self.simulation.history.session(&self.root).settled(&turn) {
                return ended;
            }
            match self.simulation.workers.running.len() {
                0 => self.wait(),
                _ if self.dice.below(40) == 0 => self.stop(),
                jobs => {
                    let place = self.dice.below(jobs);
                    self.finish_job(place);
                }
            }
        }
        panic!("the turn never ends");
    }

    fn wait(&mut self) {
        let sessions = self.simulation.history.streams.values().map(|stream| stream.session());
        let waiting = sessions.filter_map(|session| Some((session.retry_at()?, session.briefed().is_some())));
        let (retry_at, is_a_child) = waiting.min().expect("nothing runs, and nothing waits");
        self.mishaps.extend(is_a_child.then_some("child that waits"));
        match self.dice.below(30) {
            0 => self.stop(),
            1 => {
                self.mishaps.insert("crash");
                self.simulation.crash();
            }
            2 => {
                // This is longer than `max_wait`, `resume_within` and `retire_timeout`.
                self.mishaps.insert("sleep");
                self.simulation.machine.clock.advance(Duration::from_hours(13));
                if self.dice.below(2) == 0 { self.simulation.crash() } else { self.simulation.deliver(None) }
            }
            _ => self.simulation.pass(retry_at.since(self.simulation.machine.clock.now())),
        }
    }

    fn stop(&mut self) {
        self.mishaps.insert("stop");
        self.simulation.deliver(Some(Message::Stop));
        self.simulation.crash();
    }

    fn finish_job(&mut self, place: usize) {
        let Self { simulation, provider, .. } = self;
        let (job, now) = (&simulation.workers.running[place], simulation.machine.clock.now());
        let id = job.session().clone();
        let answer = match &job.task {
            Task::Reply { model, request } => {
                let reply = provider.reply(&id, id == self.root, model, request, now);
                Some(reply.map(|reply| Report::Replied { request_hash: request.hash.clone(), reply }))
            }
            Task::Summarise { model, .. } => {
                let summary = Report::Done(Input::Compacted { summary: "Notes.".to_owned(), usage: None });
                Some(provider.trouble(model, now).map_or(Ok(summary), Err))
            }
            _ => None,
        };
        assert!(self.told_to_wait.get(&id).is_none_or(|until| *until <= now), "{id} came back too soon");
        let message = match answer {
            None => job.result(&simulation.history, Theme::Tree, LONG_OUTPUT),
            Some(Ok(report)) => job.message(report),
            Some(Err(failure)) => {
                self.told_to_wait.extend(failure.retry_after.map(|wait| (id, now.plus(wait))));
                let has_begun = failure.bytes_written > 0 && matches!(job.task, Task::Reply { .. });
                let delta = Progress::Delta { kind: DeltaKind::Text, text: "Half".to_owned() };
                let (half, failed) = (
                    job.message(Report::Progress(delta)),
                    job.message(Report::Done(Input::ModelFailed(*failure))),
                );
                simulation.deliver(has_begun.then_some(half));
                failed
            }
        };
        let job = simulation.workers.running.remove(place);
        simulation.workers.finished.push(job);
        simulation.deliver(Some(message));
    }
}
