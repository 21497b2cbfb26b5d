//! What a long session takes on disk, before compression and after it.

use crate::Result;
use crate::report::{MIB, Report};
use crate::workload::Sessions;

pub fn measure(sessions: &mut Sessions, report: &mut Report) -> Result<()> {
    let [_, session] = sessions.short_and_long()?;
    let (mut events, mut payloads) = (0.0, 0.0);
    session.each(|event| {
        events += 1.0;
        payloads += event.payload.get().len() as f64;
        Ok(())
    })?;
    let size = || session.home.store_bytes().map(|bytes| bytes as f64 / MIB);

    report.figure("The payloads of 100,000 events", payloads / MIB, "MiB");
    report.at_most(
        "Their store, before compression",
        size()?,
        "MiB",
        (1.3 * payloads + 200.0 * events) / MIB,
    );
    session.compress()?;
    report.figure("Their store, after it", size()?, "MiB");
    Ok(())
}
