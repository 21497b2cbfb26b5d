//! How turns start, pause and end.

use sidekeep_protocol::facts::{Ending, Mode, Outcome, Reason, SessionEvent, Usage};
use sidekeep_protocol::{Event, Timestamp, TokenTotals, TurnId};

use super::{Transcript, Viewer, first_line};
use crate::show::{Line, gist, style, words};

pub(super) struct Turn {
    pub id: TurnId,
    pub started: Timestamp,
    /// With that of its closed subsessions.
    pub usage: TokenTotals,
    pub ending: bool,
    /// For its subsessions.
    pub is_awaiting: bool,
}

impl Turn {
    pub fn new(id: TurnId, started: Timestamp) -> Self {
        Self { id, started, usage: TokenTotals::default(), ending: false, is_awaiting: false }
    }

    fn tally(&self, now: Timestamp) -> String {
        let time = format!("Done in {}", words::elapsed(now.since(self.started)));
        if self.is_counted() { format!("{time} · {}", words::usage(self.usage)) } else { time }
    }

    fn is_counted(&self) -> bool {
        self.usage != TokenTotals::default()
    }
}

impl Transcript {
    pub(super) fn lifecycle(&mut self, event: &Event, change: SessionEvent) {
        match change {
            SessionEvent::TurnStarted { .. } => {
                self.turn = event.turn_id.clone().map(|id| Turn::new(id, event.timestamp));
                self.halted = false;
            }
            SessionEvent::BranchChanged { branch: Some(branch) } => {
                self.note(style::DIM, "↪", &format!("Now on the branch {branch}"));
            }
            SessionEvent::Interrupting { .. } => {
                self.turn.iter_mut().for_each(|turn| turn.ending = true);
                self.halted = false;
            }
            SessionEvent::Suspended => self.halted = true,
            SessionEvent::Paused { message, .. } => {
                self.cut_reply();
                self.halted = true;
                if self.viewer == Viewer::Attached {
                    self.note(style::WARNING, "■", &format!("Paused: {message}"));
                    self.hint("/resume continues the turn, and an interrupt ends it.");
                }
            }
            SessionEvent::Resumed { reason } => {
                self.cut_reply();
                if std::mem::take(&mut self.halted) && reason != Reason::Crash {
                    self.note(style::DIM, "↻", "Resumed");
                }
            }
            SessionEvent::TurnEnded(Ending { outcome, reason, message }) => {
                self.unfinished.retain(|turn| Some(turn) != event.turn_id.as_ref());
                if self.turn.as_ref().is_some_and(|turn| Some(&turn.id) != event.turn_id.as_ref()) {
                    return self.drop_queued(event);
                }
                self.ended(event, outcome, reason, &message.unwrap_or_default());
            }
            SessionEvent::Renamed { title } if self.viewer == Viewer::Attached => {
                self.note(style::DIM, "✎", &format!("Renamed: {title}"));
            }
            SessionEvent::Awaiting => self.awaiting(),
            SessionEvent::Closed { status } => self.closed(status),
            SessionEvent::ModelChosen { model } => {
                self.note(style::DIM, "✎", &format!("The model is now {model}"));
                self.model = Some(model);
            }
            SessionEvent::EffortChosen { effort } => {
                let level = effort.map_or("that of your settings".to_owned(), gist::name);
                self.note(style::DIM, "✎", &format!("The effort is now {level}"));
                self.effort = effort;
            }
            SessionEvent::ModeChosen { mode } => {
                let said = match mode {
                    Mode::Plan => "Plan mode is on: the agent can change nothing",
                    Mode::Normal => "Plan mode is off",
                };
                self.note(style::DIM, "✎", said);
                self.mode = mode;
            }
            SessionEvent::BackgroundEnded { id, message } => {
                let news = Line::of(style::DIM, format!("& The background command {id} is over: "));
                self.tell_between_replies(news.then(Line::start_of(style::DIM, &message)));
            }
            SessionEvent::Forked { from, at } => {
                self.note(style::DIM, "↳", &format!("Forked from session {from} at event {at}"));
            }
            _ => {}
        }
    }

    pub(super) fn spend(&mut self, usage: Option<Usage>) {
        if let Some((turn, usage)) = self.turn.as_mut().zip(usage) {
            turn.usage.add(usage);
        }
    }

    pub(super) fn is_compacting(&self, turn: Option<&TurnId>) -> bool {
        turn.is_some_and(|turn| self.compactions.contains(turn))
    }

    /// It is told when the open turn ends, so that it does not break into a reply.
    fn drop_queued(&mut self, event: &Event) {
        let dropped = self.waiting.extract_if(.., |waiting| waiting.turn == event.turn_id);
        self.dropped.extend(dropped.map(|waiting| first_line(&waiting.input.content).clip(60)));
    }

    fn ended(&mut self, event: &Event, outcome: Outcome, reason: Option<Reason>, message: &str) {
        let turn = self.turn.take();
        let spent = turn.as_ref().map(|turn| turn.usage);
        (self.halted, self.question) = (false, None);
        self.calls.clear();
        self.children.running.clear();
        self.cut_reply();
        if outcome == Outcome::Succeeded {
            self.held = None;
        }
        self.release_held();
        self.tell_of_children();
        let is_compaction = self.is_compacting(event.turn_id.as_ref());
        self.compactions.retain(|turn| self.unfinished.contains(turn));
        match (self.viewer, outcome) {
            (_, Outcome::Succeeded) if is_compaction => {}
            // It has closed, and cannot be resumed.
            (_, Outcome::Failed) if self.is_subsession && reason != Some(Reason::Tree) => self.hint(message),
            _ if self.is_subsession => {}
            (Viewer::Run, Outcome::Succeeded) if !turn.as_ref().is_some_and(Turn::is_counted) => {}
            (Viewer::Run, Outcome::Failed | Outcome::Interrupted) | (_, Outcome::Waiting) => {}
            (_, Outcome::Succeeded) => {
                self.note(
                    style::DIM,
                    "✓",
                    &turn.map_or("Done".to_owned(), |turn| turn.tally(event.timestamp)),
                );
            }
            (_, Outcome::Failed) => {
                self.note(style::BAD, "✗", &format!("Failed: {message}"));
                self.hint(if self.has_overflowed {
                    "/undo takes back your last prompt."
                } else {
                    "/resume tries again."
                });
            }
            (_, Outcome::Interrupted) if reason == Some(Reason::Copied) => {}
            (_, Outcome::Interrupted) => {
                let cause = if reason == Some(Reason::User) { String::new() } else { format!(": {message}") };
                self.note(style::WARNING, "■", &format!("Interrupted{cause}"));
                self.hint("/resume continues, or say what to do instead.");
            }
        }
        if let Some(usage) = spent.filter(|usage| usage.cost.is_some() && outcome != Outcome::Succeeded) {
            self.hint(&format!("The turn used {}", words::usage(usage)));
        }
        for prompt in std::mem::take(&mut self.dropped) {
            self.screen.print(&Line::of(style::DIM, "  Dropped from the queue: ").then(prompt));
        }
    }
}
