//! A cold attach: no service runs, and the journal is not in the kernel's cache.

use std::fs::{self, File};
use std::time::{Duration, Instant};

use rustix::fs::{Advice, fadvise};
use serde_json::json;

use crate::Result;
use crate::report::{Report, median_ms};
use crate::workload::{Session, Sessions};

const RUNS: usize = 31;

pub fn measure(sessions: &mut Sessions, report: &mut Report) -> Result<()> {
    let [short, long] = sessions.short_and_long()?;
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
    report.figure("A cold attach to 1,000 events", baseline, "ms");
    report.at_most("A cold attach to 100,000 events", median_ms(long_times), "ms", 2.0 * baseline);
    report.at_most("Its peak memory, front and service together", memory, "MiB", 50.0);
    Ok(())
}

/// The time from starting the front to its answer, and the memory in MiB.
fn attach(Session { home, id }: &Session) -> Result<(Duration, f64)> {
    fadvise(File::open(home.store.journal())?, 0, None, Advice::DontNeed)?;
    let start = Instant::now();
    let mut front = home.rpc()?;
    front.call("attach", json!({ "sessionId": id }))?;
    let time = start.elapsed();
    let memory = peak_memory(front.pid())? + peak_memory(home.service()?.ok_or("no service runs")?)?;
    drop(front);
    home.stop()?;
    Ok((time, memory))
}

fn peak_memory(pid: u32) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
    let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    Ok(kib.ok_or("the kernel reports no peak memory")?.trim().parse::<f64>()? / 1024.0)
}
