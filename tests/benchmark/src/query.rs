//! The first page of a query by type and time, in a session of a million events.

use std::time::Instant;

use serde_json::json;

use crate::Result;
use crate::bench::Bench;
use crate::report::{Report, grouped, median_ms};
use crate::workload::{Packing, REPEATS_END as END, Session};

const RUNS: usize = 21;
const HOUR: i64 = 3_600_000;
const MONTH_BACK: i64 = END - 29 * 24 * HOUR;
const NEVER: &[&str] = &["Reverted"];

/// The name, the types, `since` and `until`.
const QUERIES: &[(&str, &[&str], i64, i64)] = &[
    ("tool results of the last hour", &["ToolResult"], END - HOUR, END + 1),
    (
        "calls and results of a day, a month back",
        &["AgentAction", "ToolResult"],
        MONTH_BACK,
        MONTH_BACK + 24 * HOUR,
    ),
    ("checkpoints of the last month", &["Checkpoint"], MONTH_BACK, END + 1),
    ("a type that never occurs", NEVER, 0, END + 1),
];

pub fn measure(bench: &Bench, report: &mut Report) -> Result<()> {
    let [_, long] = bench.short_and_long()?;
    judge(&long.repeat(bench, 10, Packing::Compressed)?, report)
}

pub fn judge(Session { home, id, events }: &Session, report: &mut Report) -> Result<()> {
    // A trial's small session does not reach a month back.
    let shrink = (1_000_000 / *events as i64).max(1);
    for (name, types, since, until) in QUERIES {
        let [since, until] = [since, until].map(|time| END - (END - time) / shrink);
        let query = json!({ "sessionId": id, "types": types, "since": since, "until": until });
        let (mut times, mut found) = (Vec::new(), 0);
        for _ in 0..RUNS {
            let start = Instant::now();
            let mut front = home.rpc()?;
            let page = front.call("events", query.clone())?;
            times.push(start.elapsed());
            found = page["events"].as_array().ok_or("a page has no events")?.len();
        }
        if (found == 0) != (*types == NEVER) {
            return Err(format!("the query for {name} found {found} events").into());
        }
        let what =
            format!("The first page in {} events: {name} ({} events)", grouped(*events), grouped(found));
        report.at_most(&what, median_ms(times), "ms", 50.0);
    }
    Ok(())
}
