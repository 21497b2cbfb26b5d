//! Prompts and replies.

use sidekeep_protocol::facts::{AgentAction, Delivery, Origin, UserInput};
use sidekeep_protocol::notifications::DeltaKind;
use sidekeep_protocol::{Event, ReplyId};

use super::{Transcript, Viewer, Waiting};
use crate::show::calls::{Call, print_quote};
use crate::show::prose::Prose;
use crate::show::reply::Reply;
use crate::show::{Line, style, words};

const PROMPT_LINES: usize = 20;
const QUOTE_LINES: usize = 3;

impl Transcript {
    pub(super) fn input(&mut self, event: &Event, input: UserInput) {
        if input.delivery != Some(Delivery::Steer) {
            self.unfinished.extend(event.turn_id.clone());
        }
        match (self.viewer, input.delivery) {
            // Without a delivery, the service's word is that the turn was resumed.
            (_, delivery)
                if input.origin != Origin::Person && (input.origin, delivery) != (Origin::Service, None) =>
            {
                self.word_from_the_tree(event, &input);
            }
            (Viewer::Attached, None) => self.print_input(&input),
            (Viewer::Run, None | Some(Delivery::Queue)) => {}
            _ => self.waiting.push(Waiting {
                event: event.event_id.clone(),
                turn: event.turn_id.clone(),
                input,
            }),
        }
    }

    pub(super) fn print_input(&mut self, input: &UserInput) {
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
        for attachment in &input.attachments {
            let name = Line::start_of(style::DIM, &words::attachment(attachment));
            self.screen.print(&Line::of(style::ACCENT, "  + ").then(name).clip(self.screen.size().0));
            print_quote(attachment.quote.as_deref().unwrap_or_default(), QUOTE_LINES, &mut self.screen);
            let indent = Line::of(style::PLAIN, "    ");
            for line in attachment.comment.iter().flat_map(|comment| comment.lines()).take(PROMPT_LINES) {
                self.screen.print_beside(&indent, &indent, &Line::of(style::BOLD, line).clip(4000));
            }
        }
    }

    pub(super) fn action(&mut self, action: AgentAction) {
        self.halted = false;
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

    pub(super) fn extend_reply(&mut self, id: &ReplyId, kind: DeltaKind, offset: usize, text: &str) {
        self.release_held();
        if self.reply.as_ref().is_some_and(|reply| reply.id != *id) {
            self.cut_reply();
        }
        let reply = self.reply.get_or_insert_with(|| Reply::new(id.clone(), self.viewer == Viewer::Attached));
        reply.extend(kind, offset, text, &mut self.screen);
    }

    /// Shows what there is of the reply in progress, and ends it there.
    pub fn close_reply(&mut self) -> bool {
        let Some(reply) = self.reply.take() else { return false };
        self.ended_reply = Some(reply.id.clone());
        let shown = reply.finish(&mut self.screen);
        self.among_calls &= !shown;
        shown
    }

    /// Whatever comes next must not read as the rest of this reply.
    pub fn cut_reply(&mut self) {
        if self.close_reply() {
            self.screen.print(&Line::of(style::WARNING, "[reply cut off]"));
        }
    }

    pub(super) fn release_held(&mut self) {
        if let Some(text) = self.held.take() {
            self.set_apart();
            let mut prose = Prose::default();
            prose.push(text.trim(), &mut self.screen);
            prose.finish(&mut self.screen);
        }
    }
}
