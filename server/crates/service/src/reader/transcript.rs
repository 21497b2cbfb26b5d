//! Serves the view from the journal.

use std::ops::ControlFlow;

use sidekeep_journal::{Error, Journal};
use sidekeep_protocol::methods::{RevertPointList, Transcript, TranscriptPage};
use sidekeep_protocol::notifications::Items;
use sidekeep_protocol::{Event, Record, Refusal, Sequence, SessionId, limits};
use sidekeep_view::{Events, Order, View};

use super::Reader;
use crate::past::Stored;

impl Events for Stored<'_> {
    type Error = Error;

    fn scan(
        &self,
        types: &[&str],
        after: Sequence,
        through: Sequence,
        order: Order,
        visit: &mut dyn FnMut(Record) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        let order = match order {
            Order::OldestFirst => sidekeep_journal::Order::OldestFirst,
            Order::NewestFirst => sidekeep_journal::Order::NewestFirst,
        };
        self.0.scan_types(self.1, types, (after, through), order, visit)
    }

    fn record(&self, sequence: Sequence) -> Result<Option<Record>, Error> {
        self.0.record(self.1, sequence)
    }

    fn calls_of_node(&self, node: &SessionId, at: Sequence) -> Result<Vec<Record>, Error> {
        let (mut last_commit, mut calls) = (0, Vec::new());
        self.0.each_stored(self.1, at.previous(), at, |commit, _| {
            last_commit = commit;
            Ok::<(), Error>(())
        })?;
        let read =
            self.0.each_sparsely(node, &["ToolStarted"], ["ToolStarted", "ToolResult"], |commit, record| {
                calls.extend((commit <= last_commit).then(|| record.clone()));
            });
        match read {
            // A subsession that cannot be read must not hide its root's transcript.
            Ok(()) | Err(Error::NoSession(_) | Error::Damaged(_)) => Ok(calls),
            Err(error) => Err(error),
        }
    }
}

impl Reader {
    pub(super) fn transcript(&self, query: &Transcript) -> Result<TranscriptPage, Refusal> {
        let through = self.point("atSequence", &query.session_id, query.at_sequence)?;
        let limit = query.limit.unwrap_or(limits::USUAL_PAGE_ITEMS).min(limits::PAGE_ITEMS);
        self.read(|journal| {
            with_view(journal, &query.session_id, through, |view| view.page(query.before_position, limit))
        })
    }

    pub(super) fn revert_points(&self, id: &SessionId) -> Result<RevertPointList, Refusal> {
        let points = self.read(|journal| {
            with_view(journal, id, journal.last_sequence(id)?, |view| view.revert_points())
        })?;
        Ok(RevertPointList { points })
    }
}

/// The notification that goes before these events, which follow each other in one session. It has no state.
pub fn items_of(journal: &Journal, id: &SessionId, events: &[Event]) -> Result<Items, Error> {
    let parse =
        |event: &Event| event.to_record().map_err(|error| Error::unreadable(id, event.sequence, error));
    let records = events.iter().map(parse).collect::<Result<Vec<_>, _>>()?;
    let sequence = records.last().map(|record| record.sequence).unwrap_or_default();
    let changes = with_view(journal, id, sequence, |view| view.changes(&records))?;
    Ok(Items {
        session_id: id.clone(),
        sequence,
        items: changes.items,
        earlier_changed: changes.earlier_changed,
        state: None,
    })
}

fn with_view<T>(
    journal: &Journal,
    id: &SessionId,
    through: Sequence,
    read: impl FnOnce(&mut View<Stored>) -> Result<T, Error>,
) -> Result<T, Error> {
    journal.read_consistently(|journal| {
        read(&mut View::new(&Stored(journal, id), through, sidekeep_tools::describe))
    })
}
