//! Measures the real binary against its targets. `docs/performance.md` has the method and the figures.
//!
//! To add a measurement, write a module with a `measure` function and list it in `MEASUREMENTS`.

mod attach;
mod delegation;
mod front;
mod home;
mod query;
mod report;
mod size;
mod upkeep;
mod workload;

use std::process::ExitCode;

use report::Report;
use workload::Sessions;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
type Measure = fn(&mut Sessions, &mut Report) -> Result<()>;

/// `size` comes first, since it needs the long session before anything has compressed it.
const MEASUREMENTS: &[(&str, Measure)] = &[
    ("size", size::measure),
    ("attach", attach::measure),
    ("query", query::measure),
    ("upkeep", upkeep::measure),
    ("delegation", delegation::measure),
];

fn main() -> ExitCode {
    match run() {
        Ok(report) if report.misses() == 0 => ExitCode::SUCCESS,
        Ok(report) => {
            eprintln!("targets missed: {}", report.misses());
            ExitCode::FAILURE
        }
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}

fn run() -> Result<Report> {
    let chosen: Vec<String> = std::env::args().skip(1).collect();
    let names: Vec<_> = MEASUREMENTS.iter().map(|(name, _)| *name).collect();
    if let Some(unknown) = chosen.iter().find(|name| !names.contains(&name.as_str())) {
        return Err(format!("there is no measurement {unknown:?}; choose from {}", names.join(", ")).into());
    }
    let (mut sessions, mut report) = (Sessions::default(), Report::start());
    for (name, measure) in MEASUREMENTS {
        if chosen.is_empty() || chosen.iter().any(|wanted| wanted == name) {
            measure(&mut sessions, &mut report)?;
        }
    }
    Ok(report)
}
