//! How the view reads a session's events.

use std::ops::ControlFlow;

use sidekeep_protocol::{EventId, Record, Sequence, SessionId};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    OldestFirst,
    NewestFirst,
}

pub trait Events {
    type Error;

    /// Visits the events of these types that come after `after` and up to `through`, until `visit` breaks.
    fn scan(
        &self,
        types: &[&str],
        after: Sequence,
        through: Sequence,
        order: Order,
        visit: &mut dyn FnMut(Record) -> ControlFlow<()>,
    ) -> Result<(), Self::Error>;

    /// Gives `None` if the session has no such event.
    fn record(&self, sequence: Sequence) -> Result<Option<Record>, Self::Error>;

    /// Each `ToolStarted` of a subsession and its `ToolResult`, as far as they had come by this session's event `at`.
    /// There are none if that subsession is gone, as a fork's may be.
    fn calls_of_node(&self, node: &SessionId, at: Sequence) -> Result<Vec<Record>, Self::Error>;
}

/// The sequence of the event that caused this one. An imported event may name any source, so one that does not
/// come earlier is ignored.
pub(crate) fn source_of(record: &Record) -> Option<Sequence> {
    record.source.as_ref().and_then(EventId::sequence).filter(|source| *source < record.sequence)
}

pub(crate) fn go_on_if(condition: bool) -> ControlFlow<()> {
    if condition { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
}
