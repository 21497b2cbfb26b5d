//! The last lines of the commands that are running.

use std::time::Duration;

use sidekeep_protocol::EventId;
use sidekeep_protocol::notifications::LiveOutput;
use tokio::time::{Instant, sleep_until};

use super::Transcript;
use crate::show::{Line, style};

const ROWS: usize = 6;
/// Without live rows, a command's new lines are printed this often. So a quick command shows only its end, and a
/// flood cannot fill a log.
const INTERVAL: Duration = Duration::from_secs(3);

pub(super) struct Output {
    lines: Vec<String>,
    /// The lines as they were when they were last printed.
    printed: Vec<String>,
    printed_at: Instant,
}

impl Transcript {
    pub fn output(&mut self, LiveOutput { step_id, text, .. }: LiveOutput) {
        // It may come before its step's item, but one for a step that has ended is late.
        if !self.under_way.contains_key(&step_id)
            && step_id.sequence().is_some_and(|begun| begun <= self.seen)
        {
            return;
        }
        let new = || Output { lines: Vec::new(), printed: Vec::new(), printed_at: Instant::now() };
        let lines = text.lines().filter(|line| !line.trim().is_empty()).map(str::to_owned);
        self.outputs.entry(step_id).or_insert_with(new).lines = lines.collect();
        self.screen.touch();
    }

    /// Waits until it is time for `print_output`. With live rows, that is never.
    pub async fn output_due(&self) {
        let unprinted = self.running_outputs().filter(|(_, output)| output.lines != output.printed);
        match unprinted.map(|(_, output)| output.printed_at).min().filter(|_| !self.screen.is_live()) {
            Some(printed_at) => sleep_until(printed_at + INTERVAL).await,
            None => std::future::pending().await,
        }
    }

    pub fn print_output(&mut self) {
        for output in self.outputs.values_mut() {
            let Output { lines, printed, .. } = &*output;
            let known = (1..=lines.len()).rev().find(|count| printed.ends_with(&lines[..*count]));
            let new = &lines[known.unwrap_or_default()..];
            new[new.len().saturating_sub(ROWS)..].iter().for_each(|line| self.screen.print(&row(line)));
            output.printed = output.lines.clone();
            output.printed_at = Instant::now();
        }
    }

    pub(super) fn output_rows(&self) -> Vec<Line> {
        let last = |output: &Output| output.lines[output.lines.len().saturating_sub(ROWS)..].to_vec();
        self.running_outputs().flat_map(|(_, output)| last(output)).map(|line| row(&line)).collect()
    }

    fn running_outputs(&self) -> impl Iterator<Item = (&EventId, &Output)> {
        self.outputs.iter().filter(|(step, _)| self.under_way.contains_key(*step) && self.question.is_none())
    }
}

fn row(line: &str) -> Line {
    Line::of(style::DIM, format!("  │ {line}"))
}
