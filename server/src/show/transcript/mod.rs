//! A session's items on a screen that can only grow.
//!
//! Nothing printed can be taken back, so this decides when an item is printed: as a rule once it is final, and
//! never in the middle of a reply. What is still under way goes in the live rows.

mod items;
mod output;
mod rows;

use std::collections::BTreeMap;
use std::time::Instant;

use anstyle::Style;
use sidekeep_protocol::facts::Todo;
use sidekeep_protocol::notifications::{Delta, DeltaKind};
use sidekeep_protocol::transcript::{Item, ItemKind};
use sidekeep_protocol::{EventId, Question, ReplyId, Sequence, SessionState, Status};

use super::blocks::{print_lines, print_todos};
use super::prose::Prose;
use super::question::print_question;
use super::reply::Reply;
use super::{Line, Screen, style};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Viewer {
    /// Sees the whole conversation.
    Attached,
    /// Sees the conversation without the bodies of steps and questions, for want of room.
    Outline,
    /// Sees the work. The answer, and why there is none, are for the command to report.
    Run,
}

pub struct ShownQuestion {
    pub question: Question,
    pub shown: Instant,
    /// This front has sent an answer.
    pub answered: bool,
}

/// What the last lines on the screen were about.
#[derive(PartialEq)]
enum Last {
    /// The headline of a step that has not ended.
    Headline(EventId),
    /// The answer to a question about `step`, which showed `subject`: its command, or else its title.
    Answer {
        step: Option<EventId>,
        subject: String,
    },
    Step,
    Other,
}

pub struct Transcript {
    pub screen: Screen,
    pub question: Option<ShownQuestion>,
    pub state: Option<SessionState>,
    /// The service is gone, so nothing moves until a person acts.
    pub is_disconnected: bool,
    viewer: Viewer,
    /// An item that stands after this event is new to us.
    seen: Sequence,
    under_way: BTreeMap<EventId, Item>,
    /// What the running commands have printed, by their steps.
    outputs: BTreeMap<EventId, output::Output>,
    /// Items that wait for a reply, a question or a command to end.
    postponed: Vec<Item>,
    /// Prompts that never reached the model. They are told of when the open turn ends.
    dropped: Vec<Item>,
    reply: Option<Reply>,
    /// The last reply to end, whose late deltas mean nothing.
    ended_reply: Option<ReplyId>,
    /// For `Viewer::Run`: text that the next item shows to be the answer, or a remark on the way.
    held: Option<String>,
    last: Last,
    is_amid_reverted: bool,
}

impl Transcript {
    pub fn new(screen: Screen, viewer: Viewer) -> Self {
        Self {
            screen,
            question: None,
            state: None,
            is_disconnected: false,
            viewer,
            seen: Sequence::default(),
            under_way: BTreeMap::new(),
            outputs: BTreeMap::new(),
            postponed: Vec::new(),
            dropped: Vec::new(),
            reply: None,
            ended_reply: None,
            held: None,
            last: Last::Other,
            is_amid_reverted: false,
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
        self.state.as_ref().is_some_and(|state| state.turn_id.is_some() || !state.queued.is_empty())
    }

    /// Whether the open turn stands still until a person resumes it.
    pub fn is_halted(&self) -> bool {
        let stands_still = |state: &SessionState| {
            state.turn_id.is_some() && state.activity.is_none() && state.questions.is_empty()
        };
        self.is_disconnected || self.state.as_ref().is_some_and(stands_still)
    }

    /// Whether more will come without a person's help.
    pub fn is_working(&self) -> bool {
        self.is_busy() && !self.is_halted() && self.open_question().is_none()
    }

    pub fn open_question(&self) -> Option<&ShownQuestion> {
        self.question.as_ref().filter(|question| !question.answered)
    }

    /// Takes a page or a notification: the items as they stood at `sequence`, and the state if it is known.
    pub fn update(&mut self, sequence: Sequence, items: &[Item], state: Option<&SessionState>) {
        // A step is printed where it ended, so that it follows its question. A subsession's stays where it began.
        let mut items: Vec<_> = items.iter().collect();
        items.sort_by_key(|item| match (item.kind, &item.linked_session) {
            (ItemKind::Step, Some(_)) => item.position,
            _ => item.revision,
        });
        items.into_iter().for_each(|item| self.take(item));
        self.seen = sequence;
        state.into_iter().for_each(|state| self.take_state(state));
        self.screen.touch();
    }

    pub fn delta(&mut self, delta: &Delta) {
        if self.ended_reply.as_ref() != Some(&delta.reply_id) {
            self.extend_reply(&delta.reply_id, delta.kind, delta.offset, &delta.text);
        }
    }

    /// Prints a remark of our own, set apart from the conversation.
    pub fn note(&mut self, style: Style, mark: &str, message: &str) {
        self.set_apart();
        print_lines(Line::of(style, format!("{mark} ")), style, message, usize::MAX, &mut self.screen);
    }

    /// Prints a hint under a note.
    pub fn hint(&mut self, text: &str) {
        let indent = Line::of(style::PLAIN, "  ");
        self.screen.print_beside(&indent, &indent, &Line::of(style::DIM, text));
    }

    pub fn print_todos(&mut self, todos: &[Todo]) {
        self.note(style::BOLD, "●", "To do");
        print_todos(todos, &mut self.screen);
    }

    pub fn set_apart(&mut self) {
        self.screen.gap();
        self.last = Last::Other;
    }

    /// Shows what there is of the reply in progress, and ends it there. Says whether any of it stays on the screen.
    pub fn close_reply(&mut self) -> bool {
        let Some(reply) = self.reply.take() else { return false };
        self.ended_reply = Some(reply.id.clone());
        let is_shown = reply.finish(&mut self.screen);
        if is_shown {
            self.last = Last::Other;
        }
        is_shown
    }

    /// Whatever comes next must not read as the rest of this reply.
    pub fn cut_reply(&mut self) {
        if self.close_reply() {
            self.screen.print(&Line::of(style::WARNING, "[reply cut off]"));
        }
    }

    fn take_state(&mut self, state: &SessionState) {
        let was_waiting_for_work = self.state.as_ref().is_some_and(is_waiting_for_work);
        if is_waiting_for_work(state) && !was_waiting_for_work {
            self.close_reply();
            self.release_held();
            self.print_postponed();
            // Without live rows, nothing else would say why it has gone quiet.
            if let Some(activity) = state.activity.as_ref().filter(|_| !self.screen.is_live()) {
                self.note(style::DIM, "…", &activity.verb);
            }
        }
        match state.questions.first() {
            Some(question) => self.ask(question),
            None => self.question = None,
        }
        if let Some(draft) = &state.draft {
            self.extend_reply(&draft.reply_id, DeltaKind::Reasoning, 0, &draft.reasoning);
            self.extend_reply(&draft.reply_id, DeltaKind::Text, 0, &draft.text);
        }
        self.state = Some(SessionState { draft: None, ..state.clone() });
        self.is_disconnected = false;
    }

    /// A question that is on show already is not printed again.
    fn ask(&mut self, question: &Question) {
        if self.question.as_ref().is_some_and(|shown| shown.question.question_id == question.question_id) {
            return;
        }
        self.release_held();
        if self.viewer != Viewer::Outline {
            self.set_apart();
            print_question(question, &mut self.screen);
        }
        self.question =
            Some(ShownQuestion { question: question.clone(), shown: Instant::now(), answered: false });
    }

    fn extend_reply(&mut self, id: &ReplyId, kind: DeltaKind, offset: usize, text: &str) {
        self.release_held();
        if self.reply.as_ref().is_some_and(|reply| reply.id != *id) {
            self.cut_reply();
        }
        let reply = self.reply.get_or_insert_with(|| Reply::new(id.clone(), self.viewer != Viewer::Run));
        reply.extend(kind, offset, text, &mut self.screen);
    }

    fn release_held(&mut self) {
        if let Some(text) = self.held.take() {
            self.set_apart();
            let mut prose = Prose::default();
            prose.push(text.trim(), &mut self.screen);
            prose.finish(&mut self.screen);
        }
    }
}

/// A running turn has a `detail` only while it waits for the work of others.
fn is_waiting_for_work(state: &SessionState) -> bool {
    state.status == Status::Running && state.detail.is_some()
}
