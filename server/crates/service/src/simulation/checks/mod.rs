//! What must hold after each commit, after each message, and at the end.

mod clients;
mod jobs;
mod rebuilding;
mod recaps;
mod requests;
mod trees;

use std::collections::BTreeSet;

use sidekeep_protocol::facts::SessionEvent;
use sidekeep_protocol::{ErrorCode, Fact, SessionId};

pub use self::requests::Request;
use super::driver::Simulation;
use super::model;
use super::schedule::Theme;
use super::workers::TOO_LATE;

impl Simulation {
    /// Folds what has reached the journal, and checks the state after each commit.
    pub fn check_new_commits(&mut self) {
        let commits = self.machine.commits();
        if std::mem::replace(&mut self.commits_checked, commits) == commits {
            return;
        }
        let mut changed = BTreeSet::new();
        for events in self.history.read_new_commits() {
            // Without subsessions, each session after the first is a fork or an import.
            let is_new = !self.history.streams.contains_key(&events[0].session_id);
            let is_a_copy = self.theme == Theme::Session && is_new && !self.history.streams.is_empty();
            for event in &events {
                assert!(!event.payload.get().contains(TOO_LATE), "a late result was committed: {event:?}");
                let stream = self.history.append(event);
                if self.theme == Theme::Session && !is_a_copy {
                    stream.check_it_can_be_reloaded();
                }
                changed.insert(event.session_id.clone());
            }
            if is_a_copy {
                self.check_copy(&events[0].session_id);
            }
            if self.theme == Theme::Session {
                self.history.streams[&events[0].session_id].check_steers_are_delivered(events.len());
            }
            self.history.check_trees();
            if self.theme == Theme::Tree {
                self.history.check_recaps();
            }
        }
        for id in &changed {
            assert_eq!(self.history.journal.summary(id).unwrap(), self.history.session(id).summary());
        }
    }

    /// What the writer holds in memory must be the fold of the journal, and no more.
    pub fn check_memory(&self) {
        for loaded in self.writer.sessions().all() {
            let (id, state) = (loaded.id(), self.history.streams[loaded.id()].state());
            assert_eq!(loaded.session(), &state.session, "the writer and the journal disagree");
            let conversation = loaded.conversation();
            let is_unread = conversation.messages().is_empty();
            assert!(is_unread || *conversation == state.conversation, "the conversation of {id} has strayed");
            if let Some(stall) = loaded.stall_notice() {
                assert_eq!(stall.code, ErrorCode::JournalWriteFailed, "a result was refused: {stall:?}");
            }
        }
    }

    /// All sessions must be at rest.
    pub fn check_whole(&self) {
        for stream in self.history.streams.values() {
            stream.check_whole(&self.history.journal);
            let heard = format!("{:?}", stream.state().uncompacted.messages());
            assert!(!heard.contains(model::RECAP), "the model heard a recap");
        }
        self.history.check_whole_trees();
        self.check_requests_took_effect_once();
        self.check_the_watcher_has_heard_everything();
    }

    fn check_copy(&self, id: &SessionId) {
        let fork = &self.history.streams[id];
        let origin = fork.records.iter().rev().find_map(|record| match &record.fact {
            Fact::SessionEvent(SessionEvent::Forked { from, at, .. }) => Some((from, at.0 as usize)),
            _ => None,
        });
        // An import is always of the first session, which is at rest and stays as it is.
        let first = SessionId::from("root000");
        let (from, at) = origin.unwrap_or((&first, self.history.streams[&first].records.len()));
        let (copy, original) = (&fork.states[at], &self.history.streams[from].states[at]);
        assert_eq!(copy.conversation, original.conversation, "a fork differs from its original");
        assert_eq!(copy.session, original.session.clone().copied_as(id.clone()));
        assert!(!fork.session().is_busy() && fork.work().is_empty(), "a fork must be at rest");
        fork.check_it_can_be_reloaded();
    }
}
