//! Prints each item at its moment, and only what its viewer is to see.

use sidekeep_protocol::facts::Reason;
use sidekeep_protocol::notifications::DeltaKind;
use sidekeep_protocol::transcript::{Item, ItemKind, ItemStatus, Tone, Topic};
use sidekeep_protocol::{ReplyId, TokenTotals};

use super::{Last, Transcript, Viewer};
use crate::show::{Line, item, question, style, words};

impl Transcript {
    /// Prints a note at once, with its actions as hints.
    pub fn print(&mut self, note: &Item) {
        self.set_apart();
        item::print_note(note, &mut self.screen);
        if self.viewer != Viewer::Run {
            note.actions.iter().for_each(|action| self.hint(&words::hint(note, action)));
        }
    }

    pub(super) fn take(&mut self, item: &Item) {
        let earlier = match item.status.is_final() {
            true => self.under_way.remove(&item.id),
            false => self.under_way.insert(item.id.clone(), item.clone()),
        };
        if item.status.is_final() {
            self.outputs.remove(&item.id);
        }
        self.mark_if_reverted(item);
        match (item.kind, item.topic) {
            (ItemKind::Message, Topic::Reply) => self.take_reply(item),
            (ItemKind::Message, _) => self.take_prompt(item),
            (ItemKind::Step, _) => self.take_step(item, earlier.as_ref()),
            (ItemKind::Question, _) => self.take_question(item),
            (ItemKind::Turn, _) => self.take_turn(item),
            (ItemKind::Note, _) => self.take_note(item),
        }
        self.print_postponed();
        self.screen.is_faded = false;
    }

    /// Words say where the reverted items begin and end, since not every screen can dim them.
    fn mark_if_reverted(&mut self, item: &Item) {
        // A revert that was undone says so itself.
        let is_lone_revert = item.topic == Topic::Revert && !self.is_amid_reverted;
        if !is_lone_revert && item.reverted != std::mem::replace(&mut self.is_amid_reverted, item.reverted) {
            self.set_apart();
            let mark = if item.reverted {
                "┄┄ Reverted: the model no longer sees this ┄┄"
            } else {
                "┄┄ End of what was reverted ┄┄"
            };
            self.screen.print(&Line::of(style::WARNING, mark));
        }
        self.screen.is_faded = item.reverted;
    }

    pub(super) fn print_postponed(&mut self) {
        let is_amid_step = match &self.last {
            Last::Headline(_) => true,
            Last::Answer { step, .. } => step.as_ref().is_some_and(|step| self.under_way.contains_key(step)),
            Last::Step | Last::Other => false,
        };
        if self.reply.is_some() || self.held.is_some() || self.question.is_some() || is_amid_step {
            return;
        }
        for item in std::mem::take(&mut self.postponed) {
            match item.kind {
                ItemKind::Step => self.print_step(&item),
                _ => self.print(&item),
            }
        }
    }

    fn take_reply(&mut self, reply: &Item) {
        let text = reply.body.first().map_or("", |block| &block.text);
        let id = reply.reply_id.clone().unwrap_or_else(|| ReplyId(reply.id.0.clone()));
        self.extend_reply(&id, DeltaKind::Text, 0, text);
        if reply.status != ItemStatus::Done {
            return self.cut_reply();
        }
        self.close_reply();
        self.held = (self.viewer == Viewer::Run).then(|| text.to_owned());
    }

    fn take_prompt(&mut self, prompt: &Item) {
        // Only a prompt that begins a turn has a revert point, and whoever started a run knows that one.
        let is_known = self.viewer == Viewer::Run && prompt.revert_point.is_some();
        match prompt.status {
            ItemStatus::Done if !is_known => {
                self.release_held();
                self.set_apart();
                item::print_prompt(prompt, &mut self.screen);
            }
            ItemStatus::Skipped => self.dropped.push(prompt.clone()),
            _ => {}
        }
    }

    fn take_step(&mut self, step: &Item, earlier: Option<&Item>) {
        let is_new = step.position > self.seen;
        if let Some(reply) = step.reply_id.as_ref().filter(|_| is_new) {
            // The reply that made the call is over, even if it had no text to make an item of.
            self.extend_reply(reply, DeltaKind::Text, 0, "");
            self.close_reply();
        }
        if step.linked_session.is_some() {
            // It is printed as it begins. Its progress is a live row, and its end is a note.
            if earlier.map_or(is_new, |earlier| earlier.linked_session.is_none()) {
                self.postponed.push(step.clone());
            }
        } else if step.status.is_final() {
            self.print_step(step);
        } else if step.status == ItemStatus::Running && step.topic == Topic::Command {
            self.announce(step);
            self.last = Last::Headline(step.id.clone());
        }
    }

    fn print_step(&mut self, step: &Item) {
        let was_asked = matches!(&self.last, Last::Answer { step: Some(id), .. } if *id == step.id);
        // The question has shown what was denied, and a call that never started is no news.
        let is_told = was_asked
            && self.viewer != Viewer::Outline
            && step.status == ItemStatus::Denied
            && item::unfolded(step).next().is_none();
        if !is_told && step.status != ItemStatus::Skipped {
            if step.topic == Topic::Todos {
                self.set_apart();
            }
            self.announce(step);
            if self.viewer != Viewer::Outline {
                item::print_step_body(step, &mut self.screen);
            }
            item::print_step_ending(step, &mut self.screen);
            self.last = if step.topic == Topic::Todos { Last::Other } else { Last::Step };
        } else if was_asked {
            self.last = Last::Step;
        }
    }

    /// Prints a step's headline, unless the last lines have shown as much. Steps in a row have no gap between them.
    fn announce(&mut self, step: &Item) {
        match &self.last {
            Last::Headline(id) if *id == step.id => return,
            Last::Answer { step: Some(id), subject } if *id == step.id && *subject == step.subject => return,
            Last::Other => self.screen.gap(),
            _ => {}
        }
        item::print_step_headline(step, &mut self.screen);
    }

    fn take_question(&mut self, item: &Item) {
        let Some(asked) = &item.question else { return };
        self.ask(asked);
        if !item.status.is_final() {
            return;
        }
        let is_outline = self.viewer == Viewer::Outline;
        if is_outline {
            self.screen.gap();
            question::print_heading(asked, &mut self.screen);
        }
        item::print_answer(item, &mut self.screen);
        self.question = None;
        let subject = question::command(asked).filter(|_| !is_outline).unwrap_or(&asked.title);
        self.last = Last::Answer { step: item.step_id.clone(), subject: subject.to_owned() };
    }

    fn take_note(&mut self, note: &Item) {
        if matches!(note.topic, Topic::Pause | Topic::Resume) {
            self.cut_reply();
        }
        match note.topic {
            _ if !note.status.is_final() => {}
            Topic::Pause | Topic::Checkpoint if self.viewer == Viewer::Run => {}
            // These come at any moment.
            Topic::Subsession | Topic::Background => self.postponed.push(note.clone()),
            Topic::Revert if note.reverted => {
                self.print(&Item { actions: Vec::new(), ..note.clone() });
                self.hint("This was undone later.");
            }
            _ => self.print(note),
        }
    }

    fn take_turn(&mut self, end: &Item) {
        let Some(turn) = &end.turn else { return };
        let succeeded = end.status == ItemStatus::Done;
        self.cut_reply();
        self.held.take_if(|_| succeeded);
        self.release_held();
        self.question = None;
        self.last = Last::Other;
        self.print_postponed();
        match self.viewer {
            _ if turn.is_quiet => {}
            _ if turn.reason == Some(Reason::Verified) => self.print(end),
            _ if succeeded && end.tone == Tone::Warning => self.print(end),
            // The command says itself how the turn went, so only what it cost is left to say.
            Viewer::Run if turn.usage == TokenTotals::default() => {}
            Viewer::Run if !succeeded && turn.usage.cost.is_none() => {}
            Viewer::Run if !succeeded => self.hint(&format!("The turn used {}", words::usage(turn.usage))),
            _ => self.print(end),
        }
        for prompt in std::mem::take(&mut self.dropped) {
            let lead = Line::of(style::DIM, format!("  {}: ", words::sentence(&prompt.detail)));
            self.screen.print(&lead.then(item::prompt_start(&prompt).clip(60)));
        }
    }
}
