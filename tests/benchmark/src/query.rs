//! The first page of a query by type and time, in a session of a million events.

use std::time::Instant;

use serde_json::json;
use sidekeep_journal::{Commit, Journal};
use sidekeep_protocol::{Event, EventId, Sequence, Timestamp};

use crate::Result;
use crate::home::Home;
use crate::report::{Report, median_ms};
use crate::workload::{Session, Sessions};

const EVENTS: u64 = 1_000_000;
const RUNS: usize = 21;
const START: i64 = 1_750_000_000_000;
const HOUR: i64 = 3_600_000;
/// The events are spread evenly over about two months.
const STEP: i64 = 5000;
const END: i64 = START + STEP * EVENTS as i64;
const MIDDLE: i64 = i64::midpoint(START, END);

/// The name, the types, `since` and `until`.
const QUERIES: &[(&str, &[&str], i64, i64)] = &[
    ("tool results of the last hour", &["ToolResult"], END - HOUR, END + 1),
    ("calls and results of a day, a month back", &["AgentAction", "ToolResult"], MIDDLE, MIDDLE + 24 * HOUR),
    ("checkpoints of the last month", &["Checkpoint"], MIDDLE, END + 1),
    ("a type that never occurs", &["Reverted"], START, END + 1),
];

pub fn measure(sessions: &mut Sessions, report: &mut Report) -> Result<()> {
    let [_, long] = sessions.short_and_long()?;
    let Session { home, id } = &repeat(long)?;
    for (name, types, since, until) in QUERIES {
        let query = json!({ "sessionId": id, "types": types, "since": since, "until": until });
        let (mut times, mut found) = (Vec::new(), 0);
        for _ in 0..RUNS {
            let start = Instant::now();
            let mut front = home.rpc()?;
            let page = front.call("events", query.clone())?;
            times.push(start.elapsed());
            found = page["events"].as_array().ok_or("a page has no events")?.len();
        }
        let what = format!("The first page in 1,000,000 events: {name} ({found} events)");
        report.at_most(&what, median_ms(times), "ms", 50.0);
    }
    Ok(())
}

/// Writes a real session's events over and over, with new sequences and times, and compresses all but the
/// last thousand. The result can be queried, but is no conversation.
fn repeat(original: &Session) -> Result<Session> {
    let (home, id) = (Home::new()?, original.id.clone());
    let summary = Journal::open_for_reading(Some(&original.home.store.journal()))?.summary(&id)?;
    let mut journal = Journal::open(&home.store.journal())?;
    let (mut batch, mut sequence) = (Vec::new(), Sequence(0));
    while sequence.0 < EVENTS {
        original.each(|event| {
            if sequence.0 == EVENTS {
                return Ok(());
            }
            sequence = sequence.next();
            let timestamp = Timestamp(START + STEP * sequence.0.cast_signed());
            batch.push(Event { event_id: EventId::new(&id, sequence), sequence, timestamp, ..event });
            if batch.len() == 1000 {
                journal.commit(&Commit::new(&summary, &std::mem::take(&mut batch)))?;
                while journal.compress(&id, Sequence(sequence.0 - 1000))? {}
            }
            Ok(())
        })?;
    }
    Ok(Session { home, id })
}
