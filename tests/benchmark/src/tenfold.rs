//! The journal's targets again, at ten times their size.

use crate::bench::Bench;
use crate::report::Report;
use crate::workload::Packing;
use crate::{Result, attach, query, size};

pub fn measure(bench: &Bench, report: &mut Report) -> Result<()> {
    let [short, long] = bench.short_and_long()?;
    let longer = long.repeat(bench, 10, Packing::Loose)?;
    size::judge(&longer, report)?;
    attach::judge(short, &longer, report)?;
    drop(longer);
    query::judge(&long.repeat(bench, 100, Packing::Compressed)?, report)
}
