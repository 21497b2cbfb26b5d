//! What must hold of each request to the model.

use std::collections::BTreeSet;

use sidekeep_domain::{Frame, Message};
use sidekeep_protocol::facts::{Delivery, Origin};
use sidekeep_protocol::{EventId, Fact, Sequence};

use super::journal::Journal;
use crate::conversation::Kind;
use crate::{Conversation, context};

#[derive(Debug, PartialEq)]
pub struct Request {
    epoch: Sequence,
    messages: Vec<Message>,
}

impl Request {
    pub fn of(journal: &Journal) -> Self {
        let live = journal.live();
        Self { epoch: live.session.epoch().unwrap().0, messages: live.conversation.messages().to_vec() }
    }

    /// For a request that is about to be sent.
    pub fn check(&self, before: Option<&Self>, journal: &Journal, instructions: Option<&str>) {
        if let Some(before) = before.filter(|before| before.epoch == self.epoch) {
            assert!(self.messages.starts_with(&before.messages), "within an epoch, requests only grow");
        }
        self.check_pairs();
        self.check_standing_orders(journal, instructions);
        self.check_requests_survive(journal);
        check_nothing_is_invented(&journal.live().conversation, &journal.live().uncompacted);
    }

    fn check_pairs(&self) {
        let (mut unanswered, mut ids) = (Vec::new(), BTreeSet::new());
        for message in &self.messages {
            match message {
                Message::Tool { call_id, .. } => assert_eq!(unanswered.pop(), Some(call_id)),
                _ => assert!(unanswered.is_empty(), "{unanswered:?} have no result"),
            }
            if let Message::Assistant { text, calls, .. } = message {
                assert!(!text.is_empty() || !calls.is_empty(), "an empty reply");
                assert!(calls.iter().all(|call| ids.insert(&call.id)), "a call's id is used twice");
                unanswered = calls.iter().rev().map(|call| &call.id).collect();
            }
        }
        assert!(unanswered.is_empty(), "{unanswered:?} have no result");
        assert!(!matches!(self.messages.last(), Some(Message::Assistant { .. }) | None), "nothing to answer");
    }

    fn check_standing_orders(&self, journal: &Journal, instructions: Option<&str>) {
        let system = frame(journal).system;
        let pins = journal.live().session.state(None).pins;
        assert_eq!(system.matches("constraint ").count(), pins.len(), "{pins:?} in {system}");
        assert!(pins.iter().all(|pin| system.contains(pin)), "{pins:?} in {system}");

        let latest = self.user_texts().rfind(|text| text.contains("AGENTS.md")).unwrap_or(&system);
        match instructions {
            Some(instructions) => assert!(latest.contains(instructions), "{instructions} in {latest}"),
            None => assert!(!latest.contains("rule "), "{latest}"),
        }
    }

    fn check_requests_survive(&self, journal: &Journal) {
        let live = journal.live();
        let mut entries = live.uncompacted.entries();
        let first = entries.find(|(entry, _)| matches!(entry.kind, Kind::Request { by_person: true, .. }));
        if let Some((_, first)) = first {
            assert!(self.messages.contains(&first[0]), "the first request is gone");
        }
        let replied = journal.records().iter().rfind(|record| matches!(record.fact, Fact::AgentAction(_)));
        let replied = replied.map_or(Sequence(0), |record| record.sequence);
        for record in
            journal.records().iter().filter(|record| record.turn.as_ref() == live.session.open_turn())
        {
            if let Fact::UserInput(input) = &record.fact
                && !waiting(journal).contains(&record.id)
                && (input.origin == Origin::Person || input.delivery.is_none() || record.sequence > replied)
            {
                let what =
                    if input.delivery == Some(Delivery::Steer) { "a steer" } else { "the current request" };
                assert!(self.user_texts().any(|text| text == input.content), "{what} is gone");
            }
        }
    }

    fn user_texts(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.messages.iter().filter_map(|message| match message {
            Message::User { text, .. } => Some(text.as_str()),
            _ => None,
        })
    }
}

/// The steers that are yet to be delivered.
pub fn waiting(journal: &Journal) -> &[EventId] {
    journal.live().session.progress.turn.as_ref().map_or(&[], |turn| &turn.steers)
}

pub fn frame(journal: &Journal) -> Frame {
    let (_, epoch) = journal.live().session.epoch().unwrap();
    context::frame(epoch, |digest| serde_json::Result::Ok(journal.blobs[digest].clone())).unwrap()
}

/// Compaction drops whole entries, trims output and adds one summary. It neither rewords nor reorders.
fn check_nothing_is_invented(compacted: &Conversation, whole: &Conversation) {
    let summaries = compacted.entries().filter(|(entry, _)| entry.kind == Kind::Summary).count();
    assert!(summaries <= 1, "{summaries} summaries");
    assert!(summaries == 1 || compacted.messages().len() == whole.messages().len(), "a gap is not marked");

    let mut originals = whole.entries();
    for (entry, messages) in compacted.entries().filter(|(entry, _)| entry.kind != Kind::Summary) {
        let (_, original) = originals.find(|(original, _)| original.id == entry.id).expect("out of order");
        let mut expected = original.to_vec();
        for (mark, message) in entry.results.iter().zip(&mut expected[1..]) {
            if let (true, Message::Tool { text, .. }) = (mark.is_trimmed, message) {
                *text = context::trimmed_text(mark.sequence);
            }
        }
        assert_eq!(messages, expected);
    }
}
