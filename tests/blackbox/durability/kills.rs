//! `kill -9` at random moments, of the service, the front or both. See docs/faults.md.
//!
//! The seed fixes whom each kill hits, after how many messages and how much later. What the service is doing
//! by then is up to the machine.

mod checks;
mod client;
mod dice;
mod tally;
mod workload;

use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use self::checks::{Check, Verdict};
use self::client::{Client, Victim};
use self::dice::Dice;
use self::tally::{Kill, Tally};
use self::workload::SlowReader;
use crate::harness::{Project, kinds, payloads};

const SAMPLE: u64 = 20;

/// The latest moment for each kill, which is about the turn's end.
const KILLS_IN_A_TURN: [Moment; 3] = [Moment::Messages(100), Moment::Messages(100), Moment::Change(7)];
const KILLS_IN_A_COMPACTION: [Moment; 1] = [Moment::Messages(4)];

/// Counted from a turn's request.
#[derive(Clone, Copy)]
enum Moment {
    /// The client has heard this many.
    Messages(u64),
    /// It has heard of the start of this edit or command. They are short, so other kills seldom meet one.
    Change(u64),
}

impl Moment {
    fn drawn(self, dice: &mut Dice) -> Self {
        match self {
            Self::Messages(limit) => Self::Messages(dice.below(limit)),
            Self::Change(limit) => Self::Change(dice.below(limit)),
        }
    }
}

#[test]
fn kill_9_at_any_moment_loses_nothing_and_repeats_nothing() {
    let number = |name, usual| std::env::var(name).map_or(usual, |text| text.parse().expect(name));
    let (wanted, seed) = (number("SIDEKEEP_KILLS", SAMPLE), number("SIDEKEEP_SEED", 1));
    let mut tally = Tally::default();
    for round in 1.. {
        let project = if round % 2 == 1 { Project::sandboxed() } else { Project::new() };
        if let Err(failures) = Round::play(project, Dice::new(seed, round), &mut tally) {
            panic!("round {round} of seed {seed} failed, after {tally}\n{failures}");
        }
        if tally.hits >= wanted {
            break;
        }
        assert!(round < wanted, "the kills keep missing the work: {tally}");
    }
    println!("{tally}");
}

/// The life of one session, in a project of its own.
struct Round<'a> {
    project: &'a Project,
    dice: Dice,
    client: Client<'a>,
    kills: Vec<Kill>,
    verdict: &'a Verdict,
}

impl Round<'_> {
    fn play(project: Project, dice: Dice, tally: &mut Tally) -> Result<(), String> {
        workload::prepare(&project);
        let (client, verdict) = (Client::new(&project), &Verdict::default());
        let mut round = Round { project: &project, dice, client, kills: Vec::new(), verdict };
        let has_ended = verdict.judge(Check::Turns, || round.work());
        let (kills, heard) = (round.kills, round.client.leave());
        if has_ended && verdict.judge(Check::Processes, || checks::no_process_is_left(&project)) {
            verdict.judge(Check::Files, || checks::no_file_is_left_behind(&project));
        }
        let mut journals = Vec::new();
        verdict.judge(Check::Events, || {
            journals.extend(heard.events.iter().map(|(session, _)| project.events(session)));
            checks::what_was_heard_is_stored(&heard, &journals);
        });
        verdict.judge(Check::Commands, || checks::no_command_ran_twice(&project));
        verdict.judge(Check::Files, || checks::files_are_whole_at_rest(&project));
        verdict.judge(Check::Requests, || checks::requests_make_sense(&project));
        if has_ended {
            verdict.judge(Check::Turns, || checks::all_work_is_done(&project, &journals));
        }
        let log = project.log();
        // The scripted model checks the form of each request as it is dropped.
        verdict.judge(Check::Requests, || drop(project));
        tally.count(&kills, &journals);
        verdict.outcome().map_err(|failures| format!("{failures}\n--- kills\n{kills:?}\n--- log\n{log}"))
    }

    fn work(&mut self) {
        for turn in 1..=workload::TURNS {
            let reader = SlowReader::begin(self.project);
            self.endure("prompt", json!({ "text": workload::prompt(turn) }), &KILLS_IN_A_TURN);
            self.verdict
                .judge(Check::Files, || checks::is_a_version("what a slow reader got", &reader.finish()));
            if turn == 2 {
                self.endure("compact", json!({}), &KILLS_IN_A_COMPACTION);
            }
        }
        // Archiving ends the command in the background, and then nothing keeps the service up.
        self.project.set("service.idle_exit", "10ms");
        self.client.request("archiveSession", json!({}));
        let is_over =
            |events: &[Value]| kinds(events).iter().any(|kind| ["archived", "closed"].contains(kind));
        while !self.client.heard.events.iter().all(|(_, events)| is_over(events)) {
            self.client.listen();
        }
    }

    /// Starts a turn, and sees it to its end. One of its kills may be followed by another, which falls in the
    /// recovery. With many more in a row, a front would rightly give up on its service.
    fn endure(&mut self, method: &str, params: Value, moments: &[Moment]) {
        let mut moments: Vec<_> = moments.iter().map(|moment| moment.drawn(&mut self.dice)).collect();
        let twice = self.dice.below(2 * moments.len() as u64);
        moments.extend(moments.get(twice as usize).copied());
        let ends = |client: &Client| payloads(client.heard.of_the_root(), "turn_ended").len();
        let starts = |client: &Client| -> u64 {
            client.heard.events.iter().map(|(_, events)| payloads(events, "ToolStarted").len() as u64).sum()
        };
        let (ended_before, started_before) = (ends(&self.client), starts(&self.client));
        self.client.request(method, params);
        for messages in 0.. {
            let started = starts(&self.client) - started_before;
            let has_come = |moment: &mut Moment| match *moment {
                Moment::Messages(count) => messages >= count,
                Moment::Change(place) => started > place,
            };
            moments.extract_if(.., has_come).for_each(|_| self.strike());
            if ends(&self.client) > ended_before {
                return;
            }
            self.client.listen();
        }
    }

    fn strike(&mut self) {
        let victim = [Victim::Service, Victim::Front, Victim::Both][self.dice.below(3) as usize];
        // From within the commit that follows a message, to well into a command or a restart.
        let longest = 250 << self.dice.below(9);
        self.project.wait_for_service();
        thread::sleep(Duration::from_micros(self.dice.below(longest)));
        self.kills.push(Kill::time(victim, || self.client.kill(victim)));
        self.verdict.judge(Check::Files, || checks::files_are_whole(self.project));
        if victim != Victim::Service {
            self.client.come_back([Project::rpc, Project::lsp][self.dice.below(2) as usize]);
        }
    }
}
