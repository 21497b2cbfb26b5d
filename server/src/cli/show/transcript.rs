//! Tells a session's story from its events, and knows where it stands.

use std::time::Instant;

use anstyle::Style;
use sidekeep_protocol::facts::{
    AgentAction, Answer, ApprovalRequested, ApprovalResolved, Delivery, Origin, Outcome, Reason,
    SessionEvent, ToolResult, ToolStatus, Usage, UserInput,
};
use sidekeep_protocol::notifications::{Delta, DeltaKind};
use sidekeep_protocol::{
    Approval, CallId, Event, EventId, Fact, ReplyId, SessionState, Status, Timestamp, TurnId,
};

use super::calls::{Call, print_question};
use super::prose::Prose;
use super::reply::Reply;
use super::screen::TICK;
use super::{Line, Screen, style, words};

const PROMPT_LINES: usize = 20;
const WAITING_ROWS: usize = 5;
const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Viewer {
    /// Sees the whole conversation.
    Attached,
    /// Sees the work. The answer and the turn's end are for the command to report.
    Run,
}

pub struct Question {
    pub approval: Approval,
    pub shown: Instant,
    /// This front has sent an answer.
    pub answered: bool,
}

/// Something that was said while the session was busy, and that the model has not seen yet.
struct Waiting {
    event: EventId,
    turn: Option<TurnId>,
    input: UserInput,
}

struct Turn {
    id: TurnId,
    started: Timestamp,
    usage: Usage,
    ending: bool,
}

pub struct Transcript {
    pub screen: Screen,
    pub question: Option<Question>,
    pub model: Option<String>,
    /// The open turn stands still until a person acts.
    pub halted: bool,
    viewer: Viewer,
    turn: Option<Turn>,
    unfinished: Vec<TurnId>,
    waiting: Vec<Waiting>,
    /// Queued prompts whose turns ended before they started.
    dropped: Vec<Line>,
    reply: Option<Reply>,
    /// The last reply to end, whose late deltas mean nothing.
    ended_reply: Option<ReplyId>,
    /// For `Viewer::Run`: text that the next event shows to be the answer, or a remark on the way.
    held: Option<String>,
    calls: Vec<Call>,
    /// The call that the last lines were about, and whether it has started.
    announced: Option<(CallId, bool)>,
    among_calls: bool,
}

impl Transcript {
    pub fn new(screen: Screen, viewer: Viewer) -> Self {
        Self {
            screen,
            question: None,
            model: None,
            halted: false,
            viewer,
            turn: None,
            unfinished: Vec::new(),
            waiting: Vec::new(),
            dropped: Vec::new(),
            reply: None,
            ended_reply: None,
            held: None,
            calls: Vec::new(),
            announced: None,
            among_calls: false,
        }
    }

    /// Whether a turn is open or queued.
    pub fn is_busy(&self) -> bool {
        !self.unfinished.is_empty()
    }

    /// Whether more will come without a person's help.
    pub fn is_working(&self) -> bool {
        self.is_busy() && !self.halted && self.open_question().is_none()
    }

    pub fn open_question(&self) -> Option<&Question> {
        self.question.as_ref().filter(|question| !question.answered)
    }

    /// Takes from the session's state what the events shown so far have left out.
    pub fn catch_up(&mut self, state: SessionState) {
        let queued = state.queued.into_iter().map(|queued| queued.turn_id);
        self.unfinished = state.turn_id.clone().into_iter().chain(queued).collect();
        self.model = state.model;
        self.halted = state.turn_id.is_some() && state.status == Status::Interrupted;
        self.turn = self.turn.take().or(state.turn_id.map(|id| Turn::new(id, words::now())));
        if let Some(approval) = state.approvals.into_iter().next().filter(|_| self.question.is_none()) {
            self.ask(approval);
        }
        if let Some(draft) = state.draft {
            self.extend_reply(&draft.reply_id, DeltaKind::Reasoning, 0, &draft.reasoning);
            self.extend_reply(&draft.reply_id, DeltaKind::Text, 0, &draft.text);
        }
    }

    pub fn delta(&mut self, delta: &Delta) {
        if self.ended_reply.as_ref() != Some(&delta.reply_id) {
            self.extend_reply(&delta.reply_id, delta.kind, delta.offset, &delta.text);
        }
    }

    pub fn event(&mut self, event: &Event) {
        match event.fact() {
            Ok(Fact::SessionEvent(SessionEvent::Attached { .. } | SessionEvent::Detached { .. })) => return,
            Ok(Fact::SessionEvent(change)) => self.lifecycle(event, change),
            Ok(Fact::UserInput(input)) => self.input(event, input),
            Ok(Fact::InputDelivered(delivered)) => {
                if let Some(place) = self.waiting.iter().position(|w| w.event == delivered.input_event_id) {
                    let waiting = self.waiting.remove(place);
                    self.print_input(&waiting.input);
                }
            }
            Ok(Fact::ContextEpoch(epoch)) => self.model = Some(epoch.model),
            Ok(Fact::ModelReply(reply)) => {
                self.extend_reply(&reply.reply_id, DeltaKind::Text, 0, "");
                if let (Some(turn), Some(usage)) = (&mut self.turn, reply.usage) {
                    turn.usage.input_tokens = turn.usage.input_tokens.saturating_add(usage.input_tokens);
                    turn.usage.output_tokens = turn.usage.output_tokens.saturating_add(usage.output_tokens);
                }
            }
            Ok(Fact::ReplyCut(cut)) => {
                self.extend_reply(&cut.reply_id, DeltaKind::Text, 0, &cut.text);
                self.cut_reply();
            }
            Ok(Fact::AgentAction(action)) => self.action(action),
            Ok(Fact::ApprovalRequested(ApprovalRequested {
                approval_id,
                call_id,
                summary,
                access,
                diff,
            })) => {
                self.ask(Approval { approval_id, call_id, summary, access, diff });
            }
            Ok(Fact::ApprovalResolved(resolved)) => self.resolved(&resolved),
            Ok(Fact::ToolStarted(started)) => self.started(started.call_id, started.change.map(|c| c.diff)),
            Ok(Fact::ToolResult(result)) => self.result(&result),
            Ok(_) => {}
            Err(error) => {
                self.note(style::WARNING, "!", &format!("cannot show event {}: {error}", event.sequence))
            }
        }
        self.screen.touch();
    }

    /// A remark of our own, set apart from the conversation.
    pub fn note(&mut self, style: Style, mark: &str, message: &str) {
        self.set_apart();
        let (mut lead, indent) = (Line::of(style, format!("{mark} ")), Line::of(style::PLAIN, "  "));
        for line in message.lines() {
            self.screen.print_beside(&lead, &indent, &Line::of(style, line));
            lead = indent.clone();
        }
    }

    /// Goes under a note.
    pub fn hint(&mut self, text: &str) {
        let indent = Line::of(style::PLAIN, "  ");
        self.screen.print_beside(&indent, &indent, &Line::of(style::DIM, text));
    }

    /// Shows what there is of the reply in progress, and ends it there.
    pub fn close_reply(&mut self) -> bool {
        let Some(reply) = self.reply.take() else { return false };
        self.ended_reply = Some(reply.id.clone());
        let shown = reply.finish(&mut self.screen);
        self.among_calls &= !shown;
        shown
    }

    /// The live rows: the reply's open line, what the turn is doing, and what waits for it.
    pub fn rows(&self, keys: &str) -> Vec<Line> {
        let mut rows = self.reply.as_ref().map(|reply| reply.rows(&self.screen)).unwrap_or_default();
        if !rows.is_empty() || !self.screen.is_after_gap() {
            rows.push(Line::default());
        }
        if let Some(turn) = self.turn.as_ref().filter(|_| self.is_working()) {
            let doing = match (&self.announced, &self.reply) {
                _ if turn.ending => "Stopping",
                (Some((_, true)), _) => "Running",
                (_, Some(reply)) if reply.is_writing() => "Writing",
                _ if self.calls.is_empty() => "Thinking",
                _ => "Working",
            };
            let elapsed = words::now().since(turn.started);
            let spinner = SPINNER[(elapsed.as_millis() / TICK.as_millis()) as usize % SPINNER.len()];
            let detail = format!(" {} · {keys}", words::elapsed(elapsed));
            rows.push(Line::of(style::ACCENT, format!("{spinner} {doing}")).and(style::DIM, detail));
        }
        for Waiting { input, .. } in self.waiting.iter().take(WAITING_ROWS) {
            let when = if input.delivery == Some(Delivery::Queue) { "queued" } else { "next step" };
            rows.push(Line::of(style::DIM, format!("  ↳ {when}: ")).then(first_line(&input.content)));
        }
        if self.waiting.len() > WAITING_ROWS {
            rows.push(Line::of(style::DIM, format!("  ↳ and {} more", self.waiting.len() - WAITING_ROWS)));
        }
        rows
    }

    fn set_apart(&mut self) {
        self.screen.gap();
        (self.announced, self.among_calls) = (None, false);
    }

    fn extend_reply(&mut self, id: &ReplyId, kind: DeltaKind, offset: usize, text: &str) {
        self.release_held();
        if self.reply.as_ref().is_some_and(|reply| reply.id != *id) {
            self.cut_reply();
        }
        let reply = self.reply.get_or_insert_with(|| Reply::new(id.clone(), self.viewer == Viewer::Attached));
        reply.extend(kind, offset, text, &mut self.screen);
    }

    /// Whatever comes next must not read as the rest of this reply.
    pub fn cut_reply(&mut self) {
        if self.close_reply() {
            self.screen.print(&Line::of(style::WARNING, "[reply cut off]"));
        }
    }

    fn release_held(&mut self) {
        if let Some(text) = self.held.take() {
            self.set_apart();
            let mut prose = Prose::default();
            prose.push(text.trim(), &mut self.screen);
            prose.finish(&mut self.screen);
        }
    }

    fn input(&mut self, event: &Event, input: UserInput) {
        if input.delivery != Some(Delivery::Steer) {
            self.unfinished.extend(event.turn_id.clone());
        }
        match (self.viewer, input.delivery) {
            (Viewer::Attached, None) => self.print_input(&input),
            (Viewer::Run, None | Some(Delivery::Queue)) => {}
            _ => self.waiting.push(Waiting {
                event: event.event_id.clone(),
                turn: event.turn_id.clone(),
                input,
            }),
        }
    }

    fn print_input(&mut self, input: &UserInput) {
        self.release_held();
        if input.origin == Origin::Service {
            return self.note(style::DIM, "↻", "Resumed");
        }
        self.set_apart();
        let (mut lead, indent) = (Line::of(style::ACCENT.bold(), "› "), Line::of(style::PLAIN, "  "));
        let mut lines = input.content.trim_end().lines();
        for line in lines.by_ref().take(PROMPT_LINES) {
            self.screen.print_beside(&lead, &indent, &Line::of(style::BOLD, line).clip(4000));
            lead = indent.clone();
        }
        match lines.count() {
            0 => {}
            more => self.hint(&format!("… {}", words::count(more, "more line"))),
        }
    }

    fn action(&mut self, action: AgentAction) {
        if let (Some(text), Some(reply)) = (action.text(), &mut self.reply) {
            reply.extend(DeltaKind::Text, 0, text, &mut self.screen);
        }
        self.close_reply();
        self.release_held();
        match action.call_id.clone() {
            Some(id) => self.calls.push(Call::new(id, action)),
            None => self.held = action.text().filter(|_| self.viewer == Viewer::Run).map(str::to_owned),
        }
    }

    fn ask(&mut self, approval: Approval) {
        self.release_held();
        print_question(&approval, &mut self.screen);
        if let Some(call) = self.calls.iter_mut().find(|call| Some(&call.id) == approval.call_id.as_ref()) {
            call.diff_shown = approval.diff.is_some();
        }
        (self.announced, self.among_calls) = (approval.call_id.clone().map(|id| (id, false)), true);
        self.question = Some(Question { approval, shown: Instant::now(), answered: false });
    }

    fn resolved(&mut self, resolved: &ApprovalResolved) {
        let Some(question) = self.question.take() else { return };
        let line = match resolved.decision {
            Answer::Once => Line::of(style::GOOD, "  ✓ allowed"),
            Answer::Always => Line::of(style::GOOD, "  ✓ allowed for the rest of the session"),
            Answer::Deny => Line::of(style::WARNING, "  ✗ denied"),
            Answer::Withdrawn => return,
        };
        let line = match &resolved.reason {
            Some(reason) => line.and(style::WARNING, ": ").then(first_line(reason)),
            None => line,
        };
        self.screen.print(&line);
        if resolved.decision == Answer::Deny {
            // Its result would only say the same again.
            self.calls.retain(|call| Some(&call.id) != question.approval.call_id.as_ref());
        }
    }

    /// Whether the last lines were about this call.
    fn turn_to(&mut self, id: &CallId) -> bool {
        if !std::mem::replace(&mut self.among_calls, true) {
            self.screen.gap();
        }
        self.announced.take().is_some_and(|(announced, _)| announced == *id)
    }

    fn started(&mut self, id: CallId, diff: Option<String>) {
        let Some(place) = self.calls.iter().position(|call| call.id == id) else { return };
        self.calls[place].diff = diff;
        if self.calls[place].is_command() {
            if !self.turn_to(&id) {
                self.calls[place].print_command(&mut self.screen);
            }
            self.announced = Some((id, true));
        }
    }

    fn result(&mut self, result: &ToolResult) {
        let Some(place) = self.calls.iter().position(|call| call.id == result.call_id) else { return };
        let call = self.calls.remove(place);
        let announced = self.turn_to(&call.id);
        // Calls that an interrupt dropped before anyone saw them are no news.
        if announced || result.status != ToolStatus::NotStarted {
            call.print_result(result, announced, &mut self.screen);
        }
    }

    fn lifecycle(&mut self, event: &Event, change: SessionEvent) {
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
                    self.hint("/resume continues the turn, and Ctrl-C ends it.");
                }
            }
            SessionEvent::Resumed { reason } => {
                self.cut_reply();
                if std::mem::take(&mut self.halted) && reason != Reason::Crash {
                    self.note(style::DIM, "↻", "Resumed");
                }
            }
            SessionEvent::TurnEnded { outcome, reason, message } => {
                self.unfinished.retain(|turn| Some(turn) != event.turn_id.as_ref());
                if self.turn.as_ref().is_some_and(|turn| Some(&turn.id) != event.turn_id.as_ref()) {
                    return self.drop_queued(event);
                }
                self.ended(event, outcome, reason, &message.unwrap_or_default());
            }
            _ => {}
        }
    }

    /// It is told when the open turn ends, so that it does not break into a reply.
    fn drop_queued(&mut self, event: &Event) {
        let dropped = self.waiting.extract_if(.., |waiting| waiting.turn == event.turn_id);
        self.dropped.extend(dropped.map(|waiting| first_line(&waiting.input.content).clip(60)));
    }

    fn ended(&mut self, event: &Event, outcome: Outcome, reason: Option<Reason>, message: &str) {
        let turn = self.turn.take();
        (self.halted, self.question) = (false, None);
        self.calls.clear();
        self.cut_reply();
        if outcome == Outcome::Succeeded {
            self.held = None;
        }
        self.release_held();
        match (self.viewer, outcome) {
            (Viewer::Run, _) | (_, Outcome::Waiting) => {}
            (_, Outcome::Succeeded) => {
                self.note(
                    style::DIM,
                    "✓",
                    &turn.map_or("Done".to_owned(), |turn| turn.tally(event.timestamp)),
                );
            }
            (_, Outcome::Failed) => {
                self.note(style::BAD, "✗", &format!("Failed: {message}"));
                self.hint("/resume tries again.");
            }
            (_, Outcome::Interrupted) => {
                let cause = if reason == Some(Reason::User) { String::new() } else { format!(": {message}") };
                self.note(style::WARNING, "■", &format!("Interrupted{cause}"));
                self.hint("/resume continues, or say what to do instead.");
            }
        }
        for prompt in std::mem::take(&mut self.dropped) {
            self.screen.print(&Line::of(style::DIM, "  Dropped from the queue: ").then(prompt));
        }
    }
}

impl Turn {
    fn new(id: TurnId, started: Timestamp) -> Self {
        Self { id, started, usage: Usage::default(), ending: false }
    }

    fn tally(&self, now: Timestamp) -> String {
        let time = format!("Done in {}", words::elapsed(now.since(self.started)));
        if self.usage == Usage::default() {
            return time;
        }
        let (input, output) =
            (words::tokens(self.usage.input_tokens), words::tokens(self.usage.output_tokens));
        format!("{time} · {input} tokens in, {output} out")
    }
}

fn first_line(text: &str) -> Line {
    let line = text.trim_start().lines().next().unwrap_or_default();
    Line::of(style::PLAIN, &line[..line.floor_char_boundary(1000)])
}
