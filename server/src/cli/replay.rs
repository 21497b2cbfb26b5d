//! `sidekeep replay`.

use std::fs::File;
use std::io::BufReader;
use std::path::PathBuf;

use clap::Args;
use sidekeep_replay::{Difference, Report};

use super::arguments::Format;
use super::failure::{Exit, Failure};
use super::transfer;
use crate::cli::output;
use crate::show::{Line, style, words};

pub const EXIT_CODES: &str =
    "Exit codes: 0 all the same, 1 a decision differs, 2 the file cannot be replayed.";

/// A line that both sides share is cut to this width, since it may be a tool's whole output.
const CONTEXT_COLUMNS: usize = 200;

#[derive(Args)]
pub struct Replay {
    /// What `session export` wrote, or - for stdin
    file: PathBuf,
    #[command(flatten)]
    format: Format,
}

pub fn replay(Replay { file, format }: Replay) -> Result<Exit, Failure> {
    let unreadable =
        |error: &dyn std::error::Error| Failure::usage(format!("cannot replay {}: {error}", file.display()));
    let report = if transfer::is_dash(&file) {
        sidekeep_replay::replay(transfer::stdin()?.lock())
    } else {
        sidekeep_replay::replay(BufReader::new(File::open(&file).map_err(|error| unreadable(&error))?))
    };
    let report = report.map_err(|error| unreadable(&error))?;
    if format.json {
        output::json(&report)?;
    } else {
        output::lines(&describe(&report))?;
    }
    Ok(if report.difference.is_some() { Exit::Failed } else { Exit::Done })
}

fn describe(report: &Report) -> Vec<Line> {
    let [decisions, events, requests] =
        [(report.decisions, "decision"), (report.events, "event"), (report.requests, "request")]
            .map(|(number, noun)| words::count(number as usize, noun));
    let matched = format!("{decisions}, {events} and {requests}");
    let mut lines = match &report.difference {
        None => vec![Line::of(style::GOOD, "The same: ").and(style::PLAIN, format!("{matched}."))],
        Some(difference) => {
            let before = Line::of(style::DIM, format!("Before it, {matched} were the same."));
            show(difference).into_iter().chain([Line::default(), before]).collect()
        }
    };
    lines.extend(report.notes.iter().map(|note| Line::of(style::WARNING, "Note: ").and(style::PLAIN, note)));
    lines
}

fn show(difference: &Difference) -> Vec<Line> {
    let Difference { session_id, sequence, message, messages, .. } = difference;
    let place = format!("Event {sequence} of session {session_id} differs: ");
    let mut lines =
        vec![Line::of(style::BAD.bold(), place).and(style::PLAIN, format!("{message}.")), Line::default()];
    if !messages.is_empty() {
        lines.push(Line::of(
            style::DIM,
            "Today's request adds these messages to the last one that was the same:",
        ));
        let text: String = messages.iter().map(|message| format!("{message:#}\n")).collect();
        lines.extend(text.lines().map(|line| Line::of(style::PLAIN, format!("  {line}"))));
        return lines;
    }
    lines.extend([Line::of(style::BAD, "--- recorded"), Line::of(style::GOOD, "+++ today")]);
    lines.extend(difference.comparison().into_iter().map(|line| match line.as_bytes().first() {
        Some(b'-') => Line::of(style::BAD, line),
        Some(b'+') => Line::of(style::GOOD, line),
        _ => Line::of(style::DIM, line).clip(CONTEXT_COLUMNS),
    }));
    lines
}
