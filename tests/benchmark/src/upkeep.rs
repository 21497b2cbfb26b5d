//! What must go through all of a long session. These have no targets, and are measured once each.

use std::time::Instant;

use serde_json::{Value, json};

use crate::Result;
use crate::bench::Bench;
use crate::report::{Report, grouped, ms};

pub fn measure(bench: &Bench, report: &mut Report) -> Result<()> {
    let [_, long] = bench.short_and_long()?;
    long.compress()?;
    let mut front = long.home.rpc()?;
    front.call("attach", json!({ "sessionId": long.id }))?;
    let mut time = |what: &str, method: &str, params: Value| -> Result<Value> {
        let start = Instant::now();
        let result = front.call(method, params)?;
        report.figure(what, ms(start.elapsed()), "ms");
        Ok(result)
    };
    let (point, all) = (bench.scaled(59_000), grouped(long.events));
    time(
        &format!("The state at event {} of {all}", grouped(point)),
        "state",
        json!({ "sessionId": long.id, "atSequence": point }),
    )?;
    time(
        &format!("A text search of all {all}"),
        "events",
        json!({ "sessionId": long.id, "grep": "occurs nowhere" }),
    )?;
    let fork = time("A fork of them", "fork", json!({ "sessionId": long.id }))?;
    time("Deleting that fork", "deleteSession", fork)?;
    drop(front);
    long.home.stop()
}
