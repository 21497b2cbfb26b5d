//! What is going on right now.

use sidekeep_protocol::facts::Delivery;

use super::{Transcript, Waiting, first_line};
use crate::show::screen::TICK;
use crate::show::{Line, style, words};

const WAITING_ROWS: usize = 5;
const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];

impl Transcript {
    /// The live rows: the reply's open line, what the turn is doing, and what waits for it.
    pub fn rows(&self) -> Vec<Line> {
        let mut rows = self.reply.as_ref().map(|reply| reply.rows(&self.screen)).unwrap_or_default();
        if !rows.is_empty() || !self.screen.is_after_gap() {
            rows.push(Line::default());
        }
        if let Some((turn, doing)) = self.turn.as_ref().zip(self.doing()) {
            let elapsed = words::now().since(turn.started);
            let spinner = SPINNER[(elapsed.as_millis() / TICK.as_millis()) as usize % SPINNER.len()];
            let detail = format!(" {} · Ctrl-C interrupts", words::elapsed(elapsed));
            rows.push(Line::of(style::ACCENT, format!("{spinner} {doing}")).and(style::DIM, detail));
        }
        rows.extend(self.waiting_rows());
        rows
    }

    /// `None` unless a turn is at work.
    pub fn doing(&self) -> Option<&'static str> {
        let turn = self.turn.as_ref().filter(|_| self.is_working())?;
        Some(match (&self.announced, &self.reply) {
            _ if turn.ending => "Stopping",
            _ if self.is_compacting(Some(&turn.id)) => "Compacting",
            _ if turn.is_awaiting => "Waiting for subsessions",
            (Some((_, true)), _) => "Running",
            (_, Some(reply)) if reply.is_writing() => "Writing",
            _ if self.calls.is_empty() => "Thinking",
            _ => "Working",
        })
    }

    /// The running children, and the prompts that the model has not seen yet.
    pub fn waiting_rows(&self) -> Vec<Line> {
        let mut rows = self.children.rows();
        for Waiting { input, .. } in self.waiting.iter().take(WAITING_ROWS) {
            let when = if input.delivery == Some(Delivery::Queue) { "queued" } else { "next step" };
            rows.push(Line::of(style::DIM, format!("  ↳ {when}: ")).then(first_line(&input.content)));
        }
        if self.waiting.len() > WAITING_ROWS {
            rows.push(Line::of(style::DIM, format!("  ↳ and {} more", self.waiting.len() - WAITING_ROWS)));
        }
        rows
    }
}
