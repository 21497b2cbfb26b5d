//! What must go through all of a long session. These have no targets, and are measured once each.

use std::time::Instant;

use serde_json::{Value, json};

use crate::Result;
use crate::report::Report;
use crate::workload::Sessions;

pub fn measure(sessions: &mut Sessions, report: &mut Report) -> Result<()> {
    let [_, long] = sessions.short_and_long()?;
    long.compress()?;
    let mut front = long.home.rpc()?;
    front.call("attach", json!({ "sessionId": long.id }))?;
    let mut time = |what: &str, method: &str, params: Value| -> Result<Value> {
        let start = Instant::now();
        let result = front.call(method, params)?;
        report.figure(what, start.elapsed().as_secs_f64() * 1000.0, "ms");
        Ok(result)
    };
    time(
        "The state at event 59,000 of 100,000",
        "state",
        json!({ "sessionId": long.id, "atSequence": 59_000 }),
    )?;
    time(
        "A text search of all 100,000",
        "events",
        json!({ "sessionId": long.id, "grep": "occurs nowhere" }),
    )?;
    let fork = time("A fork of them", "fork", json!({ "sessionId": long.id }))?;
    time("Deleting that fork", "deleteSession", fork)?;
    drop(front);
    long.home.stop()
}
