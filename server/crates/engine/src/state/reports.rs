//! Paces children's final reports, so that those that a parent has yet to read always fit its window.

use serde::{Deserialize, Serialize};
use sidekeep_protocol::facts::Origin;
use sidekeep_protocol::{EventId, Fact, Record};

use crate::context::tokens;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Reports {
    /// The reports that have not entered the conversation, each with its size in tokens.
    waiting: Vec<(EventId, u64)>,
    /// The size of those that have entered it since the model last replied.
    unread: u64,
}

/// The share of a window that unread reports may have, and so also the size of the largest one.
pub(crate) fn room_for_reports(window: u64) -> u64 {
    (window / 3).max(1)
}

impl Reports {
    /// Whether this input is a report that must wait until the model has read the others.
    pub fn must_wait(&self, input: &EventId, window: u64) -> bool {
        self.unread > 0
            && self.size_of(input).is_some_and(|size| self.unread + size > room_for_reports(window))
    }

    pub fn apply(&mut self, record: &Record) {
        match &record.fact {
            Fact::UserInput(input) if input.origin == Origin::Report => {
                self.waiting.push((record.id.clone(), tokens(&input.content)));
            }
            Fact::InputDelivered(delivered) => {
                self.unread += self.size_of(&delivered.input_event_id).unwrap_or(0);
                self.waiting.retain(|(input, _)| *input != delivered.input_event_id);
            }
            Fact::ModelReply(_) => self.unread = 0,
            _ => {}
        }
    }

    fn size_of(&self, wanted: &EventId) -> Option<u64> {
        self.waiting.iter().find(|(input, _)| input == wanted).map(|(_, size)| *size)
    }
}
