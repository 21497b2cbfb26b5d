//! What a long session takes on disk, before compression and after it.

use crate::Result;
use crate::bench::Bench;
use crate::report::{MIB, Report, grouped};
use crate::workload::Session;

pub fn measure(bench: &Bench, report: &mut Report) -> Result<()> {
    let [_, long] = bench.short_and_long()?;
    judge(long, report)
}

pub fn judge(session: &Session, report: &mut Report) -> Result<()> {
    let (mut events, mut payloads) = (0.0, 0.0);
    session.each(|event| {
        events += 1.0;
        payloads += event.payload.get().len() as f64;
        Ok(())
    })?;
    let size = || session.home.store_bytes().map(|bytes| bytes as f64 / MIB);

    report.figure(&format!("The payloads of {} events", grouped(session.events)), payloads / MIB, "MiB");
    let target = (1.3 * payloads + 200.0 * events) / MIB;
    report.at_most("Their store, before compression", size()?, "MiB", target);
    session.compress()?;
    report.figure("Their store, after it", size()?, "MiB");
    Ok(())
}
