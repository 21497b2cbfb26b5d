//! Measures the real binary against its targets. `docs/performance.md` has the method and the figures.
//!
//! To add a measurement, write a module with a `measure` function and list it in `MEASUREMENTS`.

mod agents;
mod attach;
mod bench;
mod comparison;
mod crowd;
mod delegation;
mod delta;
mod front;
mod growth;
mod home;
mod idle;
mod isolation;
mod mock;
mod processes;
mod query;
mod report;
mod scratch;
mod search;
mod size;
mod skills;
mod tenfold;
mod tree;
mod trial;
mod undo;
mod upkeep;
mod workload;

use std::process::ExitCode;
use std::time::Instant;

use bench::Bench;
use report::Report;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
type Measure = fn(&Bench, &mut Report) -> Result<()>;

/// `size` needs the long session before anything has compressed it. Those that write the most come last, so
/// that the disk is quiet for the others.
const MEASUREMENTS: &[(&str, Measure)] = &[
    ("binary", comparison::binary),
    ("launch", comparison::launch),
    ("skills", skills::measure),
    ("reads", comparison::reads),
    ("commands", comparison::commands),
    ("growth", growth::measure),
    ("idle", idle::measure),
    ("delta", delta::measure),
    ("crowd", crowd::measure),
    ("delegation", delegation::measure),
    ("tree", tree::measure),
    ("builds", undo::builds),
    ("deletion", undo::deletion),
    ("size", size::measure),
    ("attach", attach::measure),
    ("query", query::measure),
    ("search", search::measure),
    ("upkeep", upkeep::measure),
    ("tenfold", tenfold::measure),
];

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::from(2)
    })
}

fn run() -> Result<ExitCode> {
    let (bench, chosen) = Bench::from_arguments(std::env::args().skip(1))?;
    let names: Vec<_> = MEASUREMENTS.iter().map(|(name, _)| *name).collect();
    if let Some(unknown) = chosen.iter().find(|name| !names.contains(&name.as_str())) {
        return Err(format!("there is no measurement {unknown:?}; choose from {}", names.join(", ")).into());
    }
    isolation::enter()?;

    let (mut report, mut failed) = (Report::start(), Vec::new());
    for (name, measure) in MEASUREMENTS {
        if chosen.is_empty() || chosen.iter().any(|wanted| wanted == name) {
            let start = Instant::now();
            match measure(&bench, &mut report) {
                Ok(()) => eprintln!("{name} took {} s", start.elapsed().as_secs()),
                Err(error) => {
                    eprintln!("error: {name}: {error}");
                    failed.push(*name);
                }
            }
        }
    }
    if !failed.is_empty() {
        return Err(format!("these could not be measured: {}", failed.join(", ")).into());
    }
    if report.misses() > 0 {
        eprintln!("targets missed: {}", report.misses());
        return Ok(ExitCode::FAILURE);
    }
    Ok(ExitCode::SUCCESS)
}
