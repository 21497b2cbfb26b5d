//! The first page of a search for words, in a million events.

use std::time::Instant;

use serde_json::json;

use crate::Result;
use crate::bench::Bench;
use crate::report::{Report, grouped, median_ms};
use crate::workload::Packing;

const RUNS: usize = 21;
const NEVER: &str = "xylophone";

/// The name, and the text.
const SEARCHES: &[(&str, &str)] = &[
    ("a word in most results", "use"),
    ("three words of each prompt", "what has changed"),
    ("a name in camel case", "SessionId"),
    ("the start of a word", "journ"),
    ("a word that never occurs", NEVER),
];

pub fn measure(bench: &Bench, report: &mut Report) -> Result<()> {
    let [_, long] = bench.short_and_long()?;
    let session = long.repeat(bench, 10, Packing::Compressed)?;
    let (home, events) = (&session.home, grouped(session.events));
    // No service made these events, so the first search indexes them all, as it does in a journal of an old release.
    let start = Instant::now();
    home.rpc()?.call("search", json!({ "text": NEVER }))?;
    report.figure(&format!("Indexing {events} events at once"), start.elapsed().as_secs_f64(), "s");
    let index = home.store.journal().with_file_name("search.db").metadata()?.len();
    report.figure("Their index", index as f64 / f64::from(1 << 20), "MiB");
    for (name, text) in SEARCHES {
        let (mut times, mut found) = (Vec::new(), 0);
        for _ in 0..RUNS {
            let start = Instant::now();
            let page = home.rpc()?.call("search", json!({ "text": text }))?;
            times.push(start.elapsed());
            found = page["hits"].as_array().ok_or("a page has no hits")?.len();
        }
        if (found == 0) != (*text == NEVER) {
            return Err(format!("the search for {name} found {found} events").into());
        }
        let what = format!("The first page of a search in {events} events: {name} ({found} hits)");
        report.at_most(&what, median_ms(times), "ms", 100.0);
    }
    Ok(())
}
