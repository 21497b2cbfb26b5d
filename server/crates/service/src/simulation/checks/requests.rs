//! What must hold of each request to the model.

use std::collections::BTreeSet;

use sidekeep_domain::{Message, prompt_text};
use sidekeep_engine::{Work, inspect, message_tokens};
use sidekeep_models::RequestWriter;
use sidekeep_protocol::facts::{Delivery, Origin, SessionEvent};
use sidekeep_protocol::{Digest, Fact, Sequence, SessionId};

use crate::simulation::history::{History, State, Stream};

/// The request that a session's state calls for.
pub struct Request {
    epoch: Sequence,
    messages: Vec<Message>,
    system: String,
    /// The hash of its body, written from scratch.
    pub hash: Digest,
}

/// A summary's request must fit the window, and be the one that the session's state calls for.
pub fn check_summary_request(history: &History, id: &SessionId, hash: &Digest) {
    let State { session, conversation, .. } = history.streams[id].state();
    let (frame, transcript) = sidekeep_engine::summary_request(session, conversation, history.frame(id));
    let (tokens, window) = (message_tokens(&transcript), inspect::context_window(session));
    assert!(window.is_none_or(|window| tokens <= window / 2), "{tokens} tokens to summarise");
    assert_eq!(RequestWriter::new(frame).request(&[transcript]).hash, *hash);
}

impl Stream {
    /// A commit of `events` that calls for a new request must put every waiting steer into it.
    pub fn check_steers_are_delivered(&self, events: usize) {
        let (before, work) = (&self.states[self.records.len() - events], self.work());
        let asks_again = self.records.iter().rev().take(events).any(|record| {
            matches!(
                record.fact,
                Fact::ModelReply(_) | Fact::SystemError(_) | Fact::SessionEvent(SessionEvent::Resumed { .. })
            )
        });
        if matches!(work[..], [Work::Reply { .. }]) && (asks_again || work != before.work()) {
            assert_eq!(inspect::waiting_steers(self.session()), [], "a steer was left behind");
        }
    }
}

impl Request {
    pub fn of(history: &History, id: &SessionId) -> Self {
        let (state, frame) = (history.streams[id].state(), history.frame(id));
        let (system, messages) = (frame.system.clone(), state.conversation.messages().to_vec());
        let hash = RequestWriter::new(frame).request(&messages).hash;
        Self { epoch: state.session.epoch().unwrap().0, messages, system, hash }
    }

    /// Checks a request that is being sent.
    pub fn check(&self, before: Option<&Self>, stream: &Stream, instructions: Option<&str>) {
        if let Some(before) = before.filter(|before| before.epoch == self.epoch) {
            assert!(self.messages.starts_with(&before.messages), "within an epoch, requests only grow");
        }
        self.check_pairs();
        self.check_standing_orders(stream, instructions);
        self.check_requests_survive(stream);
        let State { conversation, uncompacted, .. } = stream.state();
        assert_eq!(inspect::check_compaction(conversation, uncompacted), Ok(()));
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

    fn check_standing_orders(&self, stream: &Stream, instructions: Option<&str>) {
        let system = &self.system;
        let pins = stream.session().state(None).pins;
        assert_eq!(system.matches("constraint ").count(), pins.len(), "{pins:?} in {system}");
        assert!(pins.iter().all(|pin| system.contains(pin)), "{pins:?} in {system}");

        let latest = self.user_texts().rfind(|text| text.contains("AGENTS.md")).unwrap_or(system);
        match instructions {
            Some(instructions) => assert!(latest.contains(instructions), "{instructions} in {latest}"),
            None => assert!(!latest.contains("rule "), "{latest}"),
        }
    }

    fn check_requests_survive(&self, stream: &Stream) {
        let State { session, uncompacted, .. } = stream.state();
        if let Some(first) = inspect::first_request(uncompacted) {
            assert!(self.messages.contains(first), "the first request is gone");
        }
        let replied = stream.records.iter().rfind(|record| matches!(record.fact, Fact::AgentAction(_)));
        let replied = replied.map_or(Sequence(0), |record| record.sequence);
        for record in stream.records.iter().filter(|record| record.turn.as_ref() == session.open_turn()) {
            if let Fact::UserInput(input) = &record.fact
                && !inspect::waiting_steers(session).contains(&record.id)
                && (input.origin == Origin::Person || input.delivery.is_none() || record.sequence > replied)
            {
                let what =
                    if input.delivery == Some(Delivery::Steer) { "a steer" } else { "the current request" };
                let content = prompt_text(&input.content, &input.attachments);
                assert!(self.user_texts().any(|text| text == content), "{what} is gone");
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
