//! Drives a session through seeded, random schedules of everything that can happen to it.

mod driver;
mod journal;
mod requests;
mod schedule;
mod stand_ins;
mod trees;

use std::cell::RefCell;
use std::collections::BTreeSet;

use driver::Simulation;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use sidekeep_protocol::facts::SessionEvent;
use sidekeep_protocol::{Fact, Record};

/// The checks prove nothing about what no schedule reaches.
const MUST_HAPPEN: [&str; 11] = [
    "trimming",
    "summary",
    "compaction by Usage",
    "compaction by Estimate",
    "compaction by Overflow",
    "compaction by Request",
    "revert of a revert",
    "revert of a compaction",
    "compaction that keeps a revert",
    "compaction that keeps a summary",
    "fork",
];

#[test]
fn whatever_happens_every_point_can_be_rebuilt_and_every_request_is_whole() {
    let config = Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(128) };
    let happened = RefCell::new(BTreeSet::new());
    let outcome = TestRunner::new(config).run(&schedule::any_schedule(), |steps| {
        let mut simulation = Simulation::new();
        steps.iter().for_each(|step| simulation.take(step));
        simulation.heal();
        simulation.journal.check_whole();
        let records = simulation.journal.records();
        happened.borrow_mut().extend(records.iter().flat_map(|record| occasions(record, records)));
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    for occasion in MUST_HAPPEN {
        assert!(happened.borrow().contains(occasion), "no schedule had a {occasion}");
    }
}

fn occasions(record: &Record, records: &[Record]) -> Vec<String> {
    let named = |earlier: &Record| match earlier.fact {
        Fact::Reverted(_) => Some(("revert", "revert")),
        Fact::Compacted(_) => Some(("compaction", "summary")),
        _ => None,
    };
    match &record.fact {
        Fact::Compacted(compacted) => {
            let kept = compacted
                .kept
                .iter()
                .flat_map(|(first, last)| &records[first.0 as usize - 1..last.0 as usize]);
            kept.filter_map(named)
                .map(|(_, kept)| format!("compaction that keeps a {kept}"))
                .chain([format!("compaction by {:?}", compacted.cause)])
                .chain(compacted.summary.as_ref().map(|_| "summary".to_owned()))
                .chain(compacted.trimmed.first().map(|_| "trimming".to_owned()))
                .collect()
        }
        Fact::Reverted(reverted) if reverted.conversation => {
            let undone = &records[reverted.to_sequence.0 as usize..record.sequence.0 as usize - 1];
            undone.iter().filter_map(named).map(|(undone, _)| format!("revert of a {undone}")).collect()
        }
        Fact::SessionEvent(SessionEvent::Forked { .. }) => vec!["fork".to_owned()],
        _ => Vec::new(),
    }
}
