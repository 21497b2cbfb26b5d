//! What is going on right now.

use sidekeep_protocol::transcript::{Item, Topic};

use super::{Transcript, Viewer};
use crate::show::screen::TICK;
use crate::show::{Line, item, style, words};

/// The rows that subsessions may take, and those that waiting prompts may.
const MOST_ROWS: usize = 5;
const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];

impl Transcript {
    /// The live rows: a command's last lines, the reply's open rows, what the turn is doing, and what waits for it.
    pub fn rows(&self) -> Vec<Line> {
        let mut rows = self.output_rows();
        rows.extend(self.reply.iter().flat_map(|reply| reply.rows(&self.screen)));
        if !rows.is_empty() || !self.screen.is_after_gap() {
            rows.push(Line::default());
        }
        let activity = self.state.as_ref().and_then(|state| state.activity.as_ref());
        if let Some((activity, doing)) = activity.zip(self.doing()) {
            let elapsed = words::now().since(activity.started_at);
            let spinner = SPINNER[(elapsed.as_millis() / TICK.as_millis()) as usize % SPINNER.len()];
            let key = if self.viewer == Viewer::Run { "Ctrl-C" } else { "Esc" };
            let detail = format!(" {} · {key} interrupts", words::elapsed(elapsed));
            rows.push(Line::of(style::ACCENT, format!("{spinner} {doing}")).and(style::DIM, detail));
        }
        rows.extend(self.waiting_rows());
        rows
    }

    /// Gives `None` unless a turn is at work.
    pub fn doing(&self) -> Option<&str> {
        let activity = self.state.as_ref()?.activity.as_ref().filter(|_| self.is_working())?;
        let is_writing = self.reply.as_ref().is_some_and(|reply| reply.is_writing());
        Some(if is_writing { "Writing" } else { &activity.verb })
    }

    /// The running subsessions, and the prompts that the model has not seen yet.
    pub fn waiting_rows(&self) -> Vec<Line> {
        let subsession = |step: &Item| {
            let subject = Line::start_of(style::DIM, &step.subject).clip(40);
            let dot = if step.detail.is_empty() { "" } else { " · " };
            subject.and(style::DIM, dot).then(Line::start_of(style::DIM, &step.detail))
        };
        let prompt = |prompt: &Item| {
            Line::of(style::DIM, format!("{}: ", prompt.detail)).then(item::prompt_start(prompt))
        };
        let mut rows = self.list('◇', |item| item.linked_session.is_some(), subsession);
        rows.extend(self.list('↳', |item| item.topic == Topic::Prompt, prompt));
        rows
    }

    fn list(&self, mark: char, is_wanted: fn(&Item) -> bool, row: fn(&Item) -> Line) -> Vec<Line> {
        let mut items: Vec<_> = self.under_way.values().filter(|item| is_wanted(item)).collect();
        items.sort_by_key(|item| item.position);
        let more = items.len().saturating_sub(MOST_ROWS);
        let more = (more > 0).then(|| Line::of(style::DIM, format!("and {more} more")));
        let rows = items.into_iter().take(MOST_ROWS).map(row).chain(more);
        rows.map(|row| Line::of(style::DIM, format!("  {mark} ")).then(row)).collect()
    }
}
