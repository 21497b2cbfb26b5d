//! Drives the real writer and journal through seeded, random schedules, with a fake clock, fake workers and
//! fake clients. See docs/faults.md.

mod actions;
mod checks;
mod client;
mod driver;
mod history;
mod long_changes;
mod machine;
mod model;
mod occasions;
mod outages;
mod schedule;
mod tools;
mod workers;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread;

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngSeed, TestRunner};

use self::driver::Simulation;
use self::schedule::{Schedule, Theme};

/// The schedules of each theme in an ordinary run.
const SAMPLE: u32 = 64;
/// The schedules that share a seed and a thread.
const BATCH: u32 = 16;
/// This bounds the time that is spent on making a failing schedule shorter.
const SHRINKING_RUNS: u32 = 200;

/// How many schedules had each occasion.
type Counts = BTreeMap<String, u32>;

#[test]
fn whatever_happens_to_a_session_every_point_can_be_rebuilt_and_every_request_is_whole() {
    simulate(Theme::Session);
}

#[test]
fn whatever_happens_to_a_tree_its_limits_hold_and_every_turn_ends() {
    simulate(Theme::Tree);
}

#[test]
fn a_schedule_gives_the_same_events_each_time() {
    let mut runner = TestRunner::new(config(1, 1));
    for theme in [Theme::Session, Theme::Tree, Theme::Tree] {
        let schedule = schedule::any(theme).new_tree(&mut runner).unwrap().current();
        let outline = || run(&schedule).history.outline();
        assert_eq!(outline(), outline());
    }
}

fn run(schedule: &Schedule) -> Simulation {
    let mut simulation = Simulation::new(schedule);
    for (step, number) in &schedule.steps {
        simulation.take(*step, *number);
    }
    simulation.demand_progress();
    simulation
}

fn simulate(theme: Theme) {
    let number = |name, usual| std::env::var(name).map_or(usual, |text| text.parse().expect(name));
    let (cases, seed) = (number("SIDEKEEP_SCHEDULES", SAMPLE), number("SIDEKEEP_SEED", 1));
    let counts = run_on_every_core(theme, seed, cases);
    println!("Of {cases} {theme:?} schedules, these many had each: {counts:#?}");
    for occasion in occasions::required(theme).filter(|_| cases >= SAMPLE) {
        assert!(counts.contains_key(occasion), "no schedule had this occasion: {occasion}");
    }
}

/// No further batch begins after the first failure.
fn run_on_every_core(theme: Theme, seed: u32, cases: u32) -> Counts {
    let (next, counts) = (AtomicU32::new(0), Mutex::default());
    let take_batches = || {
        while let first = next.fetch_add(BATCH, Ordering::Relaxed)
            && first < cases
        {
            if first > 0 && first % 1024 == 0 {
                println!("{first} {theme:?} schedules begun");
            }
            let seed = u64::from(seed) << 32 | u64::from(first);
            if let Err(failure) = run_batch(theme, config(seed, BATCH.min(cases - first)), &counts) {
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

fn run_batch(theme: Theme, config: Config, counts: &Mutex<Counts>) -> Result<(), String> {
    let outcome = TestRunner::new(config).run(&schedule::any(theme), |schedule| {
        let occasions = occasions::of(&run(&schedule));
        let mut counts = counts.lock().unwrap();
        occasions.into_iter().for_each(|occasion| *counts.entry(occasion).or_default() += 1);
        Ok(())
    });
    outcome.map_err(|failure| failure.to_string())
}

fn config(seed: u64, cases: u32) -> Config {
    let rng_seed = RngSeed::Fixed(seed);
    Config {
        rng_seed,
        failure_persistence: None,
        max_shrink_iters: SHRINKING_RUNS,
        ..Config::with_cases(cases)
    }
}
