//! What Sidekeep and its peers are all put through. Each target is a share of the best peer's figure.

use std::thread;
use std::time::{Duration, Instant};

use crate::agents::sidekeep::Sidekeep;
use crate::agents::{self, Agent};
use crate::bench::Bench;
use crate::mock::overheads;
use crate::report::{MIB, Report, mean_ms, median_ms};
use crate::trial::Trial;
use crate::{Result, processes};

const CALLS: usize = 200;
const LAUNCHES: usize = 5;
/// Lets a runtime with a garbage collector give memory back.
const REST: Duration = Duration::from_secs(5);

/// What is measured, its unit, and by how many times Sidekeep is to be below the best peer.
type Row<'a> = (&'a str, &'a str, u8);

pub fn binary(bench: &Bench, report: &mut Report) -> Result<()> {
    compare(bench, report, [("The binary's size", "MiB", 8)], |agent| {
        Ok([agent.program().metadata()?.len() as f64 / MIB])
    })
}

pub fn launch(bench: &Bench, report: &mut Report) -> Result<()> {
    compare(bench, report, [("From a cold launch to the first model request", "ms", 15)], |agent| {
        let (trial, mut times) = (Trial::new(bench, agent, CALLS)?, Vec::new());
        for _ in 0..bench.scaled(LAUNCHES) {
            let start = Instant::now();
            times.push(trial.open(None)?.turn([])?[0].request.began - start);
        }
        Ok([median_ms(times)])
    })
}

pub fn reads(bench: &Bench, report: &mut Report) -> Result<()> {
    let calls = bench.scaled(CALLS);
    let rows = [
        ("The overhead of a file read", "ms", 75),
        ("Memory when idle", "MiB", 4),
        (&format!("Memory after {calls} calls"), "MiB", 6),
        ("A cold launch that resumes that session", "ms", 15),
    ];
    let memory_at_rest = || {
        thread::sleep(REST);
        processes::resident()
    };
    compare(bench, report, rows, |agent| {
        let trial = Trial::new(bench, agent, CALLS)?;
        let idle = trial.idle().and_then(|_running| memory_at_rest())?;
        let mut running = trial.open(None)?;
        let overhead = mean_ms(&overheads(&running.read(calls)?));
        let (after, session) = (memory_at_rest()?, running.session.clone());
        drop(running);
        let mut resumes = Vec::new();
        for _ in 0..bench.scaled(LAUNCHES) {
            let start = Instant::now();
            let _resumed = trial.open(Some(&session))?;
            resumes.push(start.elapsed());
        }
        Ok([overhead, idle, after, median_ms(resumes)])
    })
}

pub fn commands(bench: &Bench, report: &mut Report) -> Result<()> {
    compare(bench, report, [("The overhead of the command `true`", "ms", 8)], |agent| {
        let trial = Trial::new(bench, agent, CALLS)?;
        let exchanges = trial.open(None)?.run_true(bench.scaled(CALLS))?;
        Ok([mean_ms(&overheads(&exchanges))])
    })
}

/// A row is judged only with every peer's figure, since an absent one might be the best.
fn compare<const N: usize>(
    bench: &Bench,
    report: &mut Report,
    rows: [Row; N],
    measure: impl Fn(&dyn Agent) -> Result<[f64; N]>,
) -> Result<()> {
    let ours = measure(&Sidekeep(&bench.binary))?;
    let mut peers = Vec::new();
    for peer in agents::peers(bench)? {
        let figures = peer.agent.as_deref().map(&measure).transpose();
        peers.push((figures.map_err(|error| format!("{}: {error}", peer.name))?, peer.name));
    }
    for (index, (what, unit, times)) in rows.into_iter().enumerate() {
        let theirs: Option<Vec<_>> = peers.iter().map(|(figures, _)| Some((*figures)?[index])).collect();
        match theirs.and_then(|all| all.into_iter().reduce(f64::min)) {
            Some(best) => report.at_most_a_share(what, ours[index], unit, best, times),
            None => report.unjudged(what, ours[index], unit),
        }
        for (figures, name) in &peers {
            match figures {
                Some(figures) => report.figure(&format!("… {name}"), figures[index], unit),
                None => report.absent(&format!("… {name}")),
            }
        }
    }
    Ok(())
}
