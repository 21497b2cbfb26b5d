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
use self::workload::{Hosts, SlowReader};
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
    /// It has heard of an event of this kind in the root.
    Event(&'static str),
}

impl Moment {
    fn drawn(self, dice: &mut Dice) -> Self {
        match self {
            Self::Messages(limit) => Self::Messages(dice.below(limit)),
            Self::Change(limit) => Self::Change(dice.below(limit)),
            Self::Event(_) => self,
        }
    }
}

#[test]
fn kill_9_at_any_moment_loses_nothing_and_repeats_nothing() {
    let number = |name, usual| std::env::var(name).map_or(usual, |text| text.parse().expect(name));
    let (wanted, seed) = (number("SIDEKEEP_KILLS", SAMPLE), number("SIDEKEEP_SEED", 1));
    let mut tally = Tally::default();
    for round in 1.. {
        if let Err(failures) = Round::play(round % 2 == 1, Dice::new(seed, round), &mut tally) {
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
    fn play(is_sandboxed: bool, dice: Dice, tally: &mut Tally) -> Result<(), String> {
        let project = if is_sandboxed { Project::sandboxed() } else { Project::new() };
        // Only a command in the sandbox asks about hosts.
        let hosts = is_sandboxed.then(|| Hosts::prepare(&project));
        workload::prepare(&project, is_sandboxed);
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
            verdict.judge(Check::Waits, || checks::waits_are_kept(&journals[0]));
            verdict.judge(Check::Reverts, || checks::each_revert_is_recorded_once(&journals[0]));
            if let Some(hosts) = &hosts {
                verdict.judge(Check::Hosts, || checks::hosts_follow_their_answers(hosts, &journals[0]));
            }
        }
        let log = project.log();
        // The scripted model checks the form of each request as it is dropped.
        verdict.judge(Check::Requests, || drop(project));
        tally.count(&kills, &journals);
        verdict.outcome().map_err(|failures| format!("{failures}\n--- kills\n{kills:?}\n--- log\n{log}"))
    }

    fn work(&mut self) {
        let mut before_the_last_turn = None;
        for turn in 1..=workload::TURNS {
            let sequence = self.client.heard.of_the_root().len();
            before_the_last_turn = Some((json!(sequence), workload::files(self.project)));
            let reader = SlowReader::begin(self.project);
            let aimed = match turn {
                workload::TURN_WITH_A_WAIT => "delayed",
                _ => ["ApprovalRequested", "ApprovalResolved"][self.dice.below(2) as usize],
            };
            let moments = [&KILLS_IN_A_TURN[..], &[Moment::Event(aimed)]].concat();
            self.endure("prompt", json!({ "text": workload::prompt(turn) }), &moments);
            self.verdict
                .judge(Check::Files, || checks::is_a_version("what a slow reader got", &reader.finish()));
            if turn == 2 {
                self.endure("compact", json!({}), &KILLS_IN_A_COMPACTION);
            }
        }
        let (sequence, before) = before_the_last_turn.unwrap();
        let after = workload::files(self.project);
        let undo_sequence = self.revert(sequence, &before);
        self.revert(undo_sequence, &after);

        // Archiving ends the command in the background, and then nothing keeps the service up.
        self.project.set("service.idle_exit", "10ms");
        self.client.request("archiveSession", json!({}));
        let is_over =
            |events: &[Value]| kinds(events).iter().any(|kind| ["archived", "closed"].contains(kind));
        while !self.client.heard.events.iter().all(|(_, events)| is_over(events)) {
            self.client.listen();
        }
    }

    /// Takes the files back to a point at which they were as `expected`, and gives the point that undoes that.
    fn revert(&mut self, to: Value, expected: &workload::Files) -> Value {
        let reverts = |client: &Client| payloads(client.heard.of_the_root(), "Reverted").len();
        let (before, place) = (reverts(&self.client), self.client.heard.requests.len());
        self.client
            .request("revert", json!({ "toSequence": to, "filesOnly": true, "includeCommands": true }));
        while reverts(&self.client) == before {
            self.client.listen();
        }
        self.strike();
        while self.client.heard.requests[place].results.is_empty() {
            self.client.listen();
        }
        let result = &self.client.heard.requests[place].results[0];
        self.verdict.judge(Check::Reverts, || checks::files_are_back(self.project, expected, result));
        result["undoSequence"].clone()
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
        let events_before = self.client.heard.of_the_root().len();
        self.client.request(method, params);
        for messages in 0.. {
            let started = starts(&self.client) - started_before;
            let news = self.client.heard.of_the_root()[events_before..].to_vec();
            let has_come = |moment: &mut Moment| match *moment {
                Moment::Messages(count) => messages >= count,
                Moment::Change(place) => started > place,
                Moment::Event(kind) => kinds(&news).contains(&kind),
            };
            moments.extract_if(.., has_come).for_each(|_| self.strike());
            if ends(&self.client) > ended_before {
                return;
            }
            // A question is answered only now, so that a kill can fall while it is open.
            self.client.answer_questions();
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
