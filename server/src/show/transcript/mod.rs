//! Tells a session's story from its events, and knows where it stands.

mod history;
mod rows;
mod speech;
mod tree;
mod turns;
mod work;

use std::time::Instant;

use anstyle::Style;
use sidekeep_protocol::facts::{Effort, Mode, SessionEvent, UserInput};
use sidekeep_protocol::notifications::{Delta, DeltaKind};
use sidekeep_protocol::{
    Approval, CallId, ErrorCode, Event, EventId, Fact, ReplyId, Sequence, SessionState, Status, TurnId,
};
use tree::Children;
use turns::Turn;

use super::calls::Call;
use super::reply::Reply;
use super::{Line, Screen, style, words};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Viewer {
    /// Sees the whole conversation.
    Attached,
    /// Sees the work. The answer, and why there is none, are for the command to report.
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

pub struct Transcript {
    pub screen: Screen,
    pub question: Option<Question>,
    pub model: Option<String>,
    pub effort: Option<Effort>,
    pub mode: Mode,
    /// The open turn stands still until a person acts.
    pub halted: bool,
    /// The last error was that the conversation does not fit, which trying again cannot mend.
    pub has_overflowed: bool,
    /// The events just before those reverts that this front has made and reported itself.
    pub reported_reverts: Vec<Sequence>,
    /// The session is a child, which a person can only read or stop.
    pub is_subsession: bool,
    viewer: Viewer,
    children: Children,
    turn: Option<Turn>,
    unfinished: Vec<TurnId>,
    /// The unfinished turns that only compact.
    compactions: Vec<TurnId>,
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
            effort: None,
            mode: Mode::Normal,
            halted: false,
            has_overflowed: false,
            reported_reverts: Vec::new(),
            is_subsession: false,
            viewer,
            children: Children::default(),
            turn: None,
            unfinished: Vec::new(),
            compactions: Vec::new(),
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

    /// Forgets the session, and keeps what is on the screen.
    pub fn start_over(&mut self) {
        self.cut_reply();
        let screen = std::mem::replace(&mut self.screen, Screen::new(std::io::stdout()));
        *self = Self::new(screen, self.viewer);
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
        (self.model, self.is_subsession) = (state.model, state.node.is_some());
        (self.effort, self.mode) = (state.effort, state.mode);
        self.halted = state.turn_id.is_some() && state.status == Status::Interrupted;
        // A running turn has a `detail` while it waits for its subsessions.
        let is_awaiting = state.status == Status::Running && state.detail.is_some();
        let open = state.turn_id.map(|id| Turn { is_awaiting, ..Turn::new(id, words::now()) });
        self.turn = self.turn.take().or(open).map(|turn| Turn { usage: state.turn_usage, ..turn });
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
                self.turn.iter_mut().for_each(|turn| turn.is_awaiting = false);
                if let Some(place) = self.waiting.iter().position(|w| w.event == delivered.input_event_id) {
                    let waiting = self.waiting.remove(place);
                    self.print_input(&waiting.input);
                }
            }
            Ok(Fact::ContextEpoch(epoch)) => self.model = Some(epoch.model),
            Ok(Fact::ModelReply(reply)) => {
                self.extend_reply(&reply.reply_id, DeltaKind::Text, 0, "");
                self.spend(reply.usage);
            }
            Ok(Fact::ReplyCut(cut)) => {
                self.extend_reply(&cut.reply_id, DeltaKind::Text, 0, &cut.text);
                self.cut_reply();
            }
            Ok(Fact::AgentAction(action)) => self.action(action),
            Ok(Fact::ApprovalRequested(asked)) => self.ask(asked.into()),
            Ok(Fact::ApprovalResolved(resolved)) => self.resolved(&resolved),
            Ok(Fact::ToolStarted(started)) => self.started(started.call_id, started.change.map(|c| c.diff)),
            Ok(Fact::ToolResult(result)) => self.result(&result),
            Ok(Fact::CompactionRequested(_)) => {
                self.unfinished.extend(event.turn_id.clone());
                self.compactions.extend(event.turn_id.clone());
            }
            Ok(Fact::Compacted(compacted)) => self.compacted(&compacted),
            Ok(Fact::FilesChanged(changed)) => self.files_changed(&changed),
            Ok(Fact::Reverted(reverted)) => self.reverted(event, &reverted),
            Ok(Fact::FilesRestored(restored)) => self.restored(event, &restored),
            Ok(Fact::TodosChanged(changed)) => self.print_todos(&changed.items),
            Ok(Fact::PinsChanged(changed)) => self.print_pins(&changed.pins),
            Ok(Fact::Checkpoint(checkpoint)) => self.checkpoint(&checkpoint),
            Ok(Fact::NodeSpawned(spawned)) => self.spawned(event, &spawned),
            Ok(Fact::NodeReported(node)) => self.children.progressed(&node.node_id, &node.report.summary),
            Ok(Fact::NodeCheckpointed(node)) => {
                self.children.progressed(&node.node_id, &format!("◆ {}", node.phase))
            }
            Ok(Fact::NodeClosed(closed)) => self.node_closed(event, &closed),
            Ok(Fact::Briefed(briefed)) => self.briefed(&briefed),
            Ok(Fact::SystemError(error)) if event.turn_id.is_none() => {
                self.note(style::WARNING, "!", &error.message)
            }
            Ok(Fact::SystemError(error)) => {
                self.has_overflowed = error.error_code == ErrorCode::ContextOverflow
            }
            Ok(_) => {}
            Err(error) => {
                self.note(style::WARNING, "!", &format!("cannot show event {}: {error}", event.sequence))
            }
        }
        self.tell_of_children();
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

    pub fn set_apart(&mut self) {
        self.screen.gap();
        (self.announced, self.among_calls) = (None, false);
    }
}

fn first_line(text: &str) -> Line {
    let line = text.trim_start().lines().next().unwrap_or_default();
    Line::of(style::PLAIN, &line[..line.floor_char_boundary(1000)])
}
