//! What the editor hears of each thing that the service says. History and news take the same path.

use sidekeep_protocol::notifications::{Items, Notice};
use sidekeep_protocol::transcript::{Item, ItemKind, ItemStatus, Topic};
use sidekeep_protocol::{ErrorCode, Refusal, SessionState};

use super::Session;
use crate::acp::schema::{CurrentModeUpdate, SessionUpdate};
use crate::acp::transcript::CUT_OFF;
use crate::acp::{modes, prompt};
use crate::client::news::News;
use crate::client::pages;

impl Session {
    /// Fails if the session can no longer be followed.
    pub(super) async fn hear(&mut self, news: News) -> Result<(), Refusal> {
        match news {
            News::Items(items) => self.take_items(items).await,
            News::Delta(delta) => self.transcript.stream(&delta.reply_id, delta.kind, &delta.text),
            News::Notice(Notice { code, message, .. }) => {
                self.warn(message.clone());
                if code == ErrorCode::JournalUnreadable || self.client.attached().next().is_none() {
                    return Err(Refusal::new(code, message));
                }
            }
            News::Stopping => {
                let message = "the service was stopped; a running turn goes on when it starts again";
                return self.lose_service(Refusal::new(ErrorCode::ServiceStopped, message));
            }
            News::Lost(refusal) => return self.lose_service(refusal),
            News::Output(output) => {
                self.calls.output(&output).into_iter().for_each(|call| self.transcript.update(call))
            }
            News::Answer { ticket, answer } => self.take_models(ticket, answer),
            News::Event(_)
            | News::Assist(_)
            | News::TreeChanged
            | News::Inbox(_)
            | News::ReviewChanged(_) => {}
        }
        Ok(())
    }

    /// The editor's next order starts the service again, and the items then go on from where they stood.
    fn lose_service(&mut self, refusal: Refusal) -> Result<(), Refusal> {
        if self.replay.is_some() {
            return Err(refusal);
        }
        if !self.turns.give_up(&refusal, &self.peer) && refusal.code != ErrorCode::ServiceStopped {
            self.warn(refusal.message);
        }
        Ok(())
    }

    async fn take_items(&mut self, Items { sequence, items, state, .. }: Items) {
        if self.replay.is_none() && self.servers_sent_on != self.client.connections() {
            self.restore_servers().await;
        }
        // The editor has places of its own for the mode and the title, so their notes would say it twice.
        let shows_setting =
            self.replay.is_none() && state.as_ref().is_some_and(|state| self.show_state(state));
        if self.replay.is_none() && items.iter().any(|item| item.kind == ItemKind::Turn) {
            self.mark_seen().await;
        }
        for item in items.into_iter().filter(|item| !(shows_setting && item.topic == Topic::Setting)) {
            self.take(item).await;
        }
        state.iter().for_each(|state| self.turns.take_state(sequence, state, &self.peer));
        if self.replay.as_ref().is_some_and(|replay| replay.end.sequence <= sequence) {
            self.catch_up().await;
            state.iter().for_each(|state| _ = self.show_state(state));
        }
    }

    /// Tells the editor what has changed. Returns whether that is the mode or the title.
    pub(super) fn show_state(&mut self, state: &SessionState) -> bool {
        let is_changed = state.mode != self.mode || state.title != self.title;
        if std::mem::replace(&mut self.mode, state.mode) != state.mode {
            let update = CurrentModeUpdate::new(modes::mode_id(state.mode));
            self.transcript.update(SessionUpdate::CurrentModeUpdate(update));
        }
        self.retitle(state.title.clone());
        self.transcript.plan(&state.todos);
        self.show_gauges(state);
        is_changed
    }

    async fn take(&mut self, mut item: Item) {
        // Only the step of a subsession changes while a later reply is arriving.
        if item.kind == ItemKind::Step && item.linked_session.is_none() {
            item.reply_id.iter().for_each(|reply| self.transcript.replied(reply));
        }
        match (item.kind, item.topic) {
            (ItemKind::Message, Topic::Reply) => self.take_reply(&item),
            (ItemKind::Message, _) if !item.status.is_final() => {}
            (ItemKind::Message, _) => {
                let (id, mut blocks) = (item.id.clone(), Vec::new());
                if !self.turns.was_typed(&item) && item.status == ItemStatus::Done {
                    // An image that cannot be read is shown by its name.
                    pages::load_images(&mut self.client, &self.id, &mut item).await.ok();
                    blocks = prompt::blocks(item, &self.folder);
                }
                self.transcript.input(&id, blocks);
            }
            // The to-do list is shown as the plan.
            (ItemKind::Step, Topic::Todos) => {}
            (ItemKind::Step, _) => {
                self.calls.step(&item, &self.folder).into_iter().for_each(|call| self.transcript.update(call))
            }
            (ItemKind::Question, _) => self.take_question(&item),
            (ItemKind::Turn, _) | (_, Topic::Pause) => {
                // The editor shows the end of a turn itself, if it began that turn or if nothing went wrong.
                let is_quiet = item.turn.as_ref().is_some_and(|turn| turn.is_quiet);
                if !self.turns.take(&item, &self.peer) && !is_quiet && !item.body.is_empty() {
                    self.transcript.note(&item);
                }
            }
            (ItemKind::Note, Topic::Resume) => {}
            (ItemKind::Note, _) => match self.calls.report(&item) {
                Some(report) => self.transcript.update(report),
                None if item.status.is_final() => self.transcript.note(&item),
                None => {}
            },
        }
    }

    fn take_reply(&mut self, reply: &Item) {
        // The reply that was arriving when the session was loaded may have ended since.
        if let Some(replay) = &mut self.replay {
            replay.end.state.draft.take_if(|draft| Some(&draft.reply_id) == reply.reply_id.as_ref());
        }
        self.transcript.finish(reply);
        if reply.status != ItemStatus::Done && !self.turns.is_cancelling() {
            self.transcript.remark(CUT_OFF);
        }
    }

    fn take_question(&mut self, item: &Item) {
        let Some(question) = &item.question else { return };
        if let Some(call) = self.calls.question(item, question, &self.folder) {
            self.transcript.update(call);
        }
        self.questions.close(&question.question_id, &self.peer);
        if !item.status.is_final() {
            self.questions.add(&self.id, question.clone(), self.calls.to_ask(item, question, &self.folder));
        }
    }
}
