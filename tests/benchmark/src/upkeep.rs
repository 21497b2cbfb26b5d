//! What must go through all of a long session, and how long another session waits meanwhile.
//!
//! Each is measured once. A second front renames a session of its own all the while, which takes a commit each time.

use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::Result;
use crate::bench::Bench;
use crate::front::Front;
use crate::report::{Report, grouped, ms};

const LONGEST_WAIT_MS: f64 = 50.0;
const BETWEEN_REQUESTS: Duration = Duration::from_millis(5);

struct Fronts<'a> {
    worker: Front,
    bystander: Front,
    bystanders_session: Value,
    renamings: u64,
    report: &'a mut Report,
}

pub fn measure(bench: &Bench, report: &mut Report) -> Result<()> {
    let [_, long] = bench.short_and_long()?;
    long.compress()?;
    let (mut worker, mut bystander) = (long.home.rpc()?, long.home.rpc()?);
    worker.call("attach", json!({ "sessionId": long.id }))?;
    let bystanders_session = bystander.call("createSession", json!({}))?["sessionId"].take();
    let mut fronts = Fronts { worker, bystander, bystanders_session, renamings: 0, report };

    let (point, all) = (bench.scaled(59_000), grouped(long.events));
    let old_state = json!({ "sessionId": long.id, "atSequence": point });
    fronts.time(&format!("The state at event {} of {all}", grouped(point)), "state", old_state)?;
    let search = json!({ "sessionId": long.id, "grep": "occurs nowhere" });
    fronts.time(&format!("A text search of all {all}"), "events", search)?;
    let fork = fronts.time("A fork of them", "fork", json!({ "sessionId": long.id }))?;
    fronts.time("Deleting that fork", "deleteSession", fork)?;
    let path = long.home.scratch.home.join("export.jsonl");
    fronts.time("An export of them", "exportSession", json!({ "sessionId": long.id, "path": path }))?;
    let copy = fronts.time("Importing that", "importSession", json!({ "path": path }))?;
    // The imported events are still being compressed then.
    fronts.time("Deleting that import", "deleteSession", copy)?;

    fronts.bystander.call("deleteSession", json!({ "sessionId": fronts.bystanders_session }))?;
    drop(fronts);
    std::fs::remove_file(path)?;
    long.home.stop()
}

impl Fronts<'_> {
    fn time(&mut self, what: &str, method: &str, params: Value) -> Result<Value> {
        let Self { worker, bystander, bystanders_session, renamings, report } = self;
        let (result, time, longest_wait) = thread::scope(|scope| -> Result<_> {
            let request = scope.spawn(|| {
                let start = Instant::now();
                (worker.call(method, params).map_err(|error| error.to_string()), start.elapsed())
            });
            let mut longest_wait = Duration::ZERO;
            while !request.is_finished() {
                *renamings += 1;
                let (start, title) = (Instant::now(), format!("Title {renamings}"));
                bystander
                    .call("renameSession", json!({ "sessionId": bystanders_session, "title": title }))?;
                longest_wait = longest_wait.max(start.elapsed());
                thread::sleep(BETWEEN_REQUESTS);
            }
            let (result, time) = request.join().map_err(|_| "the request's thread has panicked")?;
            Ok((result?, time, longest_wait))
        })?;
        report.figure(what, ms(time), "ms");
        report.at_most("… another session's longest wait meanwhile", ms(longest_wait), "ms", LONGEST_WAIT_MS);
        Ok(result)
    }
}
