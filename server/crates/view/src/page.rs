//! Gathers items: a page of them for a client that reads, and those that changed for one that follows.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use sidekeep_protocol::facts::SessionEvent;
use sidekeep_protocol::methods::TranscriptPage;
use sidekeep_protocol::transcript::Item;
use sidekeep_protocol::{Fact, Record, Sequence, limits};

use crate::events::{Events, Order, go_on_if};
use crate::view::View;

/// No item stands at an event of these types, so a page does not read them. Results are most of a journal.
const NEVER_AN_ITEM: [&str; 4] = ["ToolResult", "ToolStarted", "ModelReply", "ContextEpoch"];

/// The events that a page reads at a time.
const EVENTS_AT_ONCE: usize = 32;

/// What some events did to the transcript.
#[derive(Debug, Default)]
pub struct Changes {
    /// The new and the changed items, in the order of their positions.
    pub items: Vec<Item>,
    /// A revert changed earlier items that are not listed.
    pub earlier_changed: bool,
}

impl<E: Events> View<'_, E> {
    /// The last `limit` items that stand before `before`. The page ends early once it is large.
    pub fn page(&mut self, before: Option<Sequence>, limit: usize) -> Result<TranscriptPage, E::Error> {
        let types: Vec<_> =
            Fact::TYPES.iter().copied().filter(|name| !NEVER_AN_ITEM.contains(name)).collect();
        let mut end = before.map_or(self.through, |before| before.previous().min(self.through));
        let (mut items, mut bytes, mut has_more) = (Vec::new(), 0, false);
        'reading: loop {
            let records = self.last_events(&types, end)?;
            let Some(earliest) = records.last() else { break };
            end = earliest.sequence.previous();
            for record in &records {
                let Some(item) = self.item_standing_at(record)? else { continue };
                if items.len() >= limit || bytes > limits::PAGE_BYTES {
                    has_more = true;
                    break 'reading;
                }
                bytes += size(&item);
                items.push(item);
            }
        }
        items.reverse();
        self.mark_reverted(&mut items)?;
        Ok(TranscriptPage { items, has_more, sequence: self.through })
    }

    /// `records` are the latest events, in order, and end with the one that this view stands at.
    pub fn changes(&mut self, records: &[Record]) -> Result<Changes, E::Error> {
        let Some(first) = records.first() else { return Ok(Changes::default()) };
        let mut earlier = BTreeMap::new();
        for record in records {
            let touched = self.earlier_items_touched_by(record)?.into_iter();
            earlier
                .extend(touched.filter(|one| one.sequence < first.sequence).map(|one| (one.sequence, one)));
        }
        let mut items = Vec::new();
        for record in earlier.values().chain(records) {
            items.extend(self.item_begun_by(record)?.filter(|item| item.revision >= first.sequence));
        }
        items.sort_by_key(|item| item.position);
        self.mark_reverted(&mut items)?;
        let takes_back =
            |record: &Record| matches!(&record.fact, Fact::Reverted(revert) if revert.conversation);
        Ok(Changes { items, earlier_changed: records.iter().any(takes_back) })
    }

    /// Only a prompt that had to wait stands anywhere but at the event that began it.
    pub(crate) fn item_standing_at(&mut self, record: &Record) -> Result<Option<Item>, E::Error> {
        let mut item = self.item_begun_by(record)?;
        let may_place_a_prompt =
            matches!(record.fact, Fact::InputDelivered(_) | Fact::SessionEvent(SessionEvent::TurnEnded(_)));
        if item.is_none()
            && may_place_a_prompt
            && let Some(source) = self.source(record)?
        {
            item = self.item_begun_by(&source)?;
        }
        Ok(item.filter(|item| item.position == record.sequence))
    }

    /// A few events up to `end`, the newest first.
    pub(crate) fn last_events(&self, types: &[&str], end: Sequence) -> Result<Vec<Record>, E::Error> {
        let mut records = Vec::new();
        self.events.scan(types, Sequence(0), end, Order::NewestFirst, &mut |record| -> ControlFlow<()> {
            // A prompt can take megabytes, so no more than one is held at a time.
            let may_be_large = matches!(record.fact, Fact::UserInput(_) | Fact::Reverted(_));
            records.push(record);
            go_on_if(records.len() < EVENTS_AT_ONCE && !may_be_large)
        })?;
        Ok(records)
    }
}

/// About how many bytes the item takes in a message.
fn size(item: &Item) -> usize {
    let question = item.question.iter().flat_map(|question| &question.body);
    let blocks: usize = item.body.iter().chain(question).map(|block| block.text.len()).sum();
    let quotes = item.attachments.iter().filter_map(|shown| shown.attachment.quote.as_ref());
    let files: usize = item.files.iter().map(|file| file.path.len()).sum();
    item.subject.len() + blocks + quotes.map(String::len).sum::<usize>() + files
}
