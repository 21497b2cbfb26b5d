//! A report of usage as tables of text, which the command line and `/usage` both show.

use sidekeep_protocol::methods::{CacheMiss, MissCause, UsageReport, UsageRow};

use crate::words::{count, dollars, joined, tokens, usage};

/// Of a long list, the latest rows are shown.
const ROWS_SHOWN: usize = 14;
const LABEL_CHARACTERS: usize = 44;

/// A heading, and its rows with their columns lined up.
pub type Table = (String, Vec<String>);

/// The total in one line.
pub fn total(report: &UsageReport) -> String {
    let UsageRow { requests, unpriced_requests, .. } = report.total;
    let unpriced = (unpriced_requests > 0).then(|| format!("{unpriced_requests} at no known price"));
    joined([Some(count(requests as usize, "request")), Some(usage(report.total.usage)), unpriced])
}

/// A list of one row says no more than the total, and is left out unless it names the model.
pub fn tables(report: &UsageReport) -> Vec<Table> {
    let lists = [
        ("By day", &report.days, 2),
        ("By session", &report.sessions, 2),
        ("By turn", &report.turns, 2),
        ("By model", &report.models, 1),
        ("By purpose", &report.purposes, 2),
    ];
    let lists = lists.into_iter().filter(|(_, rows, least)| rows.len() >= *least);
    let mut tables: Vec<_> =
        lists.map(|(heading, rows, _)| latest(heading, rows.iter().map(row).collect())).collect();
    let whole: u64 = report.window.iter().map(|part| part.tokens).sum();
    if whole > 0 {
        let parts = report.window.iter().take(ROWS_SHOWN);
        let rows = parts.map(|part| {
            vec![part.label.clone(), tokens(part.tokens), format!("{}%", part.tokens * 100 / whole)]
        });
        tables.push((format!("In the window now, about {} tokens", tokens(whole)), lined_up(rows.collect())));
    }
    if !report.cache_misses.is_empty() {
        tables.push(latest("Cache misses", report.cache_misses.iter().map(miss).collect()));
    }
    tables
}

fn row(row: &UsageRow) -> Vec<String> {
    let name = if row.label.is_empty() { &row.key } else { &row.label };
    let totals = row.usage;
    vec![
        name.chars().take(LABEL_CHARACTERS).collect(),
        format!("{} in", tokens(totals.input_tokens)),
        format!("{}% cached", totals.cached_tokens.saturating_mul(100) / totals.input_tokens.max(1)),
        format!("{} out", tokens(totals.output_tokens)),
        totals.cost.map(dollars).unwrap_or_default(),
    ]
}

fn miss(miss: &CacheMiss) -> Vec<String> {
    let cause = match miss.cause {
        MissCause::Model => "the model changed",
        MissCause::Tools => "the tools changed",
        MissCause::Instructions => "the instructions, pins or mode changed",
        MissCause::Compaction => "the conversation was compacted",
        MissCause::Revert => "a revert came before it",
        MissCause::Parameters => "the effort or a parameter changed",
        MissCause::Idle => "the cache had expired",
        MissCause::Provider => "the provider did not find it",
    };
    let cost = miss.cost.map(dollars).unwrap_or_default();
    vec![format!("Event {}: {cause}", miss.sequence), format!("{} tokens", tokens(miss.tokens)), cost]
}

fn latest(heading: &str, mut rows: Vec<Vec<String>>) -> Table {
    let all = rows.len();
    rows.drain(..all.saturating_sub(ROWS_SHOWN));
    let heading = if all > ROWS_SHOWN {
        format!("{heading}, the last {ROWS_SHOWN} of {all}")
    } else {
        heading.to_owned()
    };
    (heading, lined_up(rows))
}

/// The first column is text, and the others are numbers.
fn lined_up(rows: Vec<Vec<String>>) -> Vec<String> {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let line = |row: &Vec<String>| {
        let cell = |(column, text): (usize, &String)| match column {
            0 => format!("{text:<0$}", width(column)),
            _ => format!("  {text:>0$}", width(column)),
        };
        row.iter().enumerate().map(cell).collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}
