//! Drives a root, its subsessions and Session Assist through seeded, random schedules. See docs/faults.md.

mod assist;
mod driver;
mod invariants;
mod model;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread;

use driver::Simulation;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use sidekeep_protocol::facts::SessionEvent;
use sidekeep_protocol::{ErrorCode, Fact, Record};

const SAMPLE: u32 = 128;
/// Schedules that share a seed and a thread.
const BATCH: u32 = 64;

/// How many schedules had each occasion.
type Counts = BTreeMap<String, u32>;

/// The checks prove nothing about what no schedule reaches.
const MUST_HAPPEN: [&str; 22] = [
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
    "compaction in a child",
    "crash at every commit",
    "failed commit",
    "model error",
    "recap",
    "recap of a report",
    "recap after a compaction",
    "recap that was overtaken",
    "recap that a crash cut off",
    "recap whose model failed",
    "recap whose commit failed",
    "child, a compaction and a recap",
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
    /// All work ends, and a quiet minute follows.
    Rest,
    /// All work ends, and a recap is made with nothing in between.
    Recap,
    AskForRecap,
    FinishRecap,
    Dismiss,
    SwitchAssist,
}

fn any_step() -> impl Strategy<Value = (Step, usize)> {
    use Step::*;
    let rare =
        vec![Interrupt, Compact, Checkpoint, Sweep, Crash, Restart, ToggleKey, SwitchBranch, TimePasses];
    let assist = vec![
        Rest,
        Recap,
        Recap,
        AskForRecap,
        AskForRecap,
        FinishRecap,
        FinishRecap,
        FinishRecap,
        Dismiss,
        SwitchAssist,
    ];
    let step = prop_oneof![
        50 => Just(Finish),
        8 => Just(Spawn),
        24 => select(vec![Prompt, Succeed, FailToCommit, Stream, Answer, Resume]),
        12 => select(rare),
        14 => select(assist),
    ];
    (step, 0..1_000_000usize)
}

#[test]
fn whatever_happens_to_a_tree_its_limits_hold_and_every_turn_ends() {
    let number = |name, usual| std::env::var(name).map_or(usual, |text| text.parse().expect(name));
    let (cases, seed) = (number("SIDEKEEP_SCHEDULES", SAMPLE), number("SIDEKEEP_SEED", 1));
    let counts = run(seed, cases);
    println!("Of {cases} schedules, these many had each: {counts:#?}");
    for occasion in MUST_HAPPEN.into_iter().filter(|_| cases >= SAMPLE) {
        assert!(counts.contains_key(occasion), "no schedule had a {occasion}");
    }
}

/// On every core, until the first failure.
fn run(seed: u32, cases: u32) -> Counts {
    let (next, counts) = (AtomicU32::new(0), Mutex::default());
    let take_batches = || {
        while let first = next.fetch_add(BATCH, Ordering::Relaxed)
            && first < cases
        {
            if first > 0 && first % 1024 == 0 {
                println!("{first} schedules begun");
            }
            let seed = u64::from(seed) << 32 | u64::from(first);
            if let Err(failure) = run_batch(seed, BATCH.min(cases - first), &counts) {
                next.store(cases, Ordering::Relaxed);
                panic!("{failure}");
            }
        }
    };
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().unwrap().get() {
            scope.spawn(take_batches);
        }
    });
    counts.into_inner().unwrap()
}

fn run_batch(seed: u64, cases: u32, counts: &Mutex<Counts>) -> Result<(), String> {
    let config =
        Config { rng_seed: RngSeed::Fixed(seed), failure_persistence: None, ..Config::with_cases(cases) };
    let schedules = (prop::bool::weighted(0.25), prop::collection::vec(any_step(), 1..100));
    let outcome = TestRunner::new(config).run(&schedules, |(crashes_at_every_commit, steps)| {
        let mut simulation = Simulation::new(crashes_at_every_commit);
        steps.iter().for_each(|(step, number)| simulation.take(*step, *number));
        simulation.heal();
        let mut occasions = occasions(&simulation);
        occasions.extend(crashes_at_every_commit.then(|| "crash at every commit".to_owned()));
        simulation.work_once_more();
        simulation.check_whole();
        let mut counts = counts.lock().unwrap();
        occasions.into_iter().for_each(|occasion| *counts.entry(occasion).or_default() += 1);
        Ok(())
    });
    outcome.map_err(|failure| failure.to_string())
}

fn occasions(simulation: &Simulation) -> BTreeSet<String> {
    let mut all: BTreeSet<_> = simulation.root().records().iter().filter_map(occasion).collect();
    all.extend(simulation.occasions.iter().map(|occasion| (*occasion).to_owned()));
    let children = simulation.journals.iter().filter(|(id, _)| id.0 != driver::ROOT);
    let mut records = children.flat_map(|(_, journal)| journal.records());
    if records.any(|record| matches!(record.fact, Fact::Compacted(_))) {
        all.insert("compaction in a child".to_owned());
    }
    if ["child", "compaction", "recap"].into_iter().all(|part| all.contains(part)) {
        all.insert("child, a compaction and a recap".to_owned());
    }
    all
}

fn occasion(record: &Record) -> Option<String> {
    Some(match &record.fact {
        Fact::NodeClosed(closed) => closed.status.name().to_owned(),
        Fact::NodeSpawned(node) if node.brief.continues.is_some() => "successor".to_owned(),
        Fact::NodeSpawned(node) if node.parent_id.0 != driver::ROOT => "grandchild".to_owned(),
        Fact::NodeSpawned(_) => "child".to_owned(),
        Fact::SessionEvent(SessionEvent::Paused { reason, .. }) => format!("pause by {reason:?}"),
        Fact::Compacted(_) => "compaction".to_owned(),
        Fact::SystemError(error) if error.error_code == ErrorCode::ModelUnavailable => {
            "model error".to_owned()
        }
        Fact::AssistGenerated(_) => "recap".to_owned(),
        _ => return None,
    })
}
