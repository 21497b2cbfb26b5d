//! A piece of the conversation that is kept or dropped whole, so that no call is parted from its result.

use sidekeep_protocol::{Sequence, TurnId};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Entry {
    pub kind: Kind,
    /// The event that it stands for.
    pub id: Sequence,
    /// The event with which it entered the conversation. Entries are in this order.
    pub entered: Sequence,
    /// Folding just these events makes the entry again.
    pub events: Vec<Sequence>,
    /// For a step, the `source_event_id` of its reply.
    pub source: Option<Sequence>,
    /// There is one mark for each `Tool` message, in their order.
    pub results: Vec<ResultMark>,
    /// For a request that called a skill, the path of its file.
    pub skill: Option<String>,
    pub messages: usize,
    pub tokens: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Kind {
    Request {
        turn: Option<TurnId>,
        by_person: bool,
    },
    /// A reply, its calls and their results.
    Step,
    /// What there was of an interrupted reply.
    Cut,
    /// A change of the instructions or the situation, which the next epoch takes into its system prompt.
    Instructions,
    /// Tells the model of files that were restored.
    Note,
    Summary,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ResultMark {
    pub sequence: Sequence,
    pub is_trimmed: bool,
}

impl Entry {
    pub fn new(kind: Kind, id: Sequence) -> Self {
        Self {
            kind,
            id,
            entered: id,
            events: vec![id],
            source: None,
            results: Vec::new(),
            skill: None,
            messages: 0,
            tokens: 0,
        }
    }

    pub fn add_result(&mut self, sequence: Sequence) {
        self.events.push(sequence);
        self.results.push(ResultMark { sequence, is_trimmed: false });
    }
}
