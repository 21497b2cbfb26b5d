//! Drives a root and its subsessions through seeded, random schedules.
//!
//! `SIDEKEEP_SCHEDULES=10000 cargo test -p sidekeep-engine simulation::trees` runs more than the usual sample.

mod driver;
mod invariants;
mod model;

use std::cell::RefCell;
use std::collections::BTreeSet;

use driver::Simulation;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use sidekeep_protocol::facts::SessionEvent;
use sidekeep_protocol::{Fact, Record};

const SAMPLE: u32 = 64;

/// The checks prove nothing about what no schedule reaches.
const MUST_HAPPEN: [&str; 10] = [
    "done",
    "failed",
    "blocked",
    "retired",
    "orphaned",
    "successor",
    "grandchild",
    "pause by RepeatedCrashes",
    "pause by NoModel",
    "compaction",
];

/// Each step comes with a number, which picks its session, its work and how that goes.
#[derive(Clone, Copy, Debug)]
enum Step {
    Prompt,
    Spawn,
    Succeed,
    Finish,
    /// Its result is kept, and tried again later.
    FailToCommit,
    Stream,
    Answer,
    Interrupt,
    Resume,
    Compact,
    Checkpoint,
    Sweep,
    Crash,
    Restart,
    ToggleKey,
    SwitchBranch,
    TimePasses,
}

fn any_step() -> impl Strategy<Value = (Step, usize)> {
    use Step::*;
    let rare =
        vec![Interrupt, Compact, Checkpoint, Sweep, Crash, Restart, ToggleKey, SwitchBranch, TimePasses];
    let step = prop_oneof![
        50 => Just(Finish),
        8 => Just(Spawn),
        24 => select(vec![Prompt, Succeed, FailToCommit, Stream, Answer, Resume]),
        12 => select(rare),
    ];
    (step, 0..1_000_000usize)
}

#[test]
fn whatever_happens_to_a_tree_its_limits_hold_and_every_turn_ends() {
    let cases = std::env::var("SIDEKEEP_SCHEDULES").map_or(SAMPLE, |number| number.parse().unwrap());
    let config =
        Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(cases) };
    let schedules = (prop::bool::weighted(0.25), prop::collection::vec(any_step(), 1..100));
    let happened = RefCell::new(BTreeSet::new());
    let outcome = TestRunner::new(config).run(&schedules, |(crashes_at_every_commit, steps)| {
        let mut simulation = Simulation::new(crashes_at_every_commit);
        steps.iter().for_each(|(step, number)| simulation.take(*step, *number));
        simulation.heal();
        simulation.check_whole();
        happened.borrow_mut().extend(simulation.root().records().iter().filter_map(occasion));
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    for occasion in MUST_HAPPEN.into_iter().filter(|_| cases >= SAMPLE) {
        assert!(happened.borrow().contains(occasion), "no schedule had a {occasion}");
    }
}

fn occasion(record: &Record) -> Option<String> {
    Some(match &record.fact {
        Fact::NodeClosed(closed) => closed.status.name().to_owned(),
        Fact::NodeSpawned(node) if node.brief.continues.is_some() => "successor".to_owned(),
        Fact::NodeSpawned(node) if node.parent_id.0 != driver::ROOT => "grandchild".to_owned(),
        Fact::SessionEvent(SessionEvent::Paused { reason, .. }) => format!("pause by {reason:?}"),
        Fact::Compacted(_) => "compaction".to_owned(),
        _ => return None,
    })
}
