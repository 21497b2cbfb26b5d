//! A cold attach: no service runs, and the journal is not in the kernel's cache.

use std::fs::File;
use std::time::{Duration, Instant};

use rustix::fs::{Advice, fadvise};
use serde_json::json;

use crate::Result;
use crate::bench::Bench;
use crate::processes::peak;
use crate::report::{Report, grouped, median_ms};
use crate::workload::Session;

const RUNS: usize = 31;

pub fn measure(bench: &Bench, report: &mut Report) -> Result<()> {
    let [short, long] = bench.short_and_long()?;
    judge(short, long, report)
}

pub fn judge(short: &Session, long: &Session, report: &mut Report) -> Result<()> {
    short.compress()?;
    long.compress()?;
    let (mut short_times, mut long_times, mut memory) = (Vec::new(), Vec::new(), 0.0_f64);
    // They take turns, so that other load on the machine falls on both alike.
    for _ in 0..RUNS {
        short_times.push(attach(short)?.0);
        let (time, peak) = attach(long)?;
        long_times.push(time);
        memory = memory.max(peak);
    }
    let baseline = median_ms(short_times);
    let what = |session: &Session| format!("A cold attach to {} events", grouped(session.events));
    report.figure(&what(short), baseline, "ms");
    report.at_most(&what(long), median_ms(long_times), "ms", 2.0 * baseline);
    report.at_most("Its peak memory, front and service together", memory, "MiB", 50.0);
    Ok(())
}

/// The time from starting the front to its answer, and the memory in MiB.
fn attach(Session { home, id, events }: &Session) -> Result<(Duration, f64)> {
    fadvise(File::open(home.store.journal())?, 0, None, Advice::DontNeed)?;
    let start = Instant::now();
    let mut front = home.rpc()?;
    let attached = front.call("attach", json!({ "sessionId": id }))?;
    let time = start.elapsed();
    if attached["sequence"].as_u64().is_none_or(|sequence| sequence < *events as u64) {
        return Err(format!("an attach reached only event {}", attached["sequence"]).into());
    }
    let memory = peak(front.pid())? + peak(home.service()?.ok_or("no service runs")?)?;
    drop(front);
    home.stop()?;
    Ok((time, memory))
}
