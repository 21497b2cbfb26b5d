//! A call late in a long turn must cost little more than an early one.

use crate::Result;
use crate::agents::sidekeep::Sidekeep;
use crate::bench::Bench;
use crate::mock::overheads;
use crate::report::{Report, grouped, median_ms};
use crate::trial::Trial;

const RUNS: usize = 3;
const EARLY: usize = 20;
/// A call stands for itself and so many on either side.
const AROUND: usize = 10;

pub fn measure(bench: &Bench, report: &mut Report) -> Result<()> {
    let (agent, late) = (Sidekeep(&bench.binary), bench.scaled(1000));
    let around = |call: usize| call - 1 - AROUND..call + AROUND;
    let (mut early_times, mut late_times, mut transfers, mut bytes) = (Vec::new(), Vec::new(), Vec::new(), 0);
    for _ in 0..RUNS {
        let trial = Trial::new(bench, &agent, late + AROUND)?;
        let exchanges = trial.open(None)?.read(late + AROUND)?;
        let times = overheads(&exchanges);
        early_times.extend(&times[around(EARLY)]);
        late_times.extend(&times[around(late)]);
        transfers.extend(exchanges[around(late)].iter().map(|e| e.request.received - e.request.began));
        bytes = exchanges[late].request.body.len();
    }
    let baseline = median_ms(early_times);
    report.figure(&format!("The overhead of a read at call {EARLY}"), baseline, "ms");
    let what = format!("The overhead of a read at call {}", grouped(late));
    report.at_most(&what, median_ms(late_times), "ms", 2.0 * baseline);
    let what = format!("… the mock then takes in the request's {} KiB", bytes / 1024);
    report.figure(&what, median_ms(transfers), "ms");
    Ok(())
}
