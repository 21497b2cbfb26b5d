//! Reads a conversation back, at any point of a session.

use std::convert::Infallible;

use sidekeep_protocol::{Fact, Record, Sequence};

use super::Conversation;

/// A session's stored events.
pub trait History {
    type Error;

    /// Visits the events after `after` and up to `through`, in order.
    fn each(&self, after: Sequence, through: Sequence, visit: impl FnMut(&Record))
    -> Result<(), Self::Error>;

    /// The last event of a type, up to `through`.
    fn last(&self, event_type: &str, through: Sequence) -> Result<Option<Record>, Self::Error>;
}

/// A slice is a history if it holds all the events, from the first on.
impl History for [Record] {
    type Error = Infallible;

    fn each(&self, after: Sequence, through: Sequence, visit: impl FnMut(&Record)) -> Result<(), Infallible> {
        let place = |sequence| self.partition_point(|record| record.sequence <= sequence);
        self.get(place(after)..place(through)).unwrap_or_default().iter().for_each(visit);
        Ok(())
    }

    fn last(&self, event_type: &str, through: Sequence) -> Result<Option<Record>, Infallible> {
        let is_it = |record: &&Record| record.sequence <= through && record.fact.event_type() == event_type;
        Ok(self.iter().rfind(is_it).cloned())
    }
}

/// The events up to `through` that no revert has taken back, as `(after, through)`, the newest first.
pub fn lineage<H: History + ?Sized>(
    history: &H,
    through: Sequence,
) -> Result<Vec<(Sequence, Sequence)>, H::Error> {
    let (mut spans, mut end, mut searched) = (Vec::new(), through, through);
    while let Some(Record { sequence, fact: Fact::Reverted(reverted), .. }) =
        history.last("Reverted", searched)?
    {
        searched = sequence.previous();
        if reverted.conversation {
            spans.push((searched, end));
            searched = searched.min(reverted.to_sequence);
            end = searched;
        }
    }
    spans.push((Sequence(0), end));
    Ok(spans)
}

impl Conversation {
    /// Loads the conversation as it was after the event `through`. It reads only what the last compaction kept, and
    /// what followed.
    pub fn load<H: History + ?Sized>(history: &H, through: Sequence) -> Result<Self, H::Error> {
        let mut needed = Vec::new();
        for (after, through) in lineage(history, through)? {
            match history.last("Compacted", through)? {
                Some(Record { sequence, fact: Fact::Compacted(compacted), .. }) if sequence > after => {
                    needed.push((sequence.previous(), through));
                    needed.extend(compacted.kept.iter().rev().map(|(first, last)| (first.previous(), *last)));
                    break;
                }
                _ => needed.push((after, through)),
            }
        }
        let mut conversation = Self::default();
        for (after, through) in needed.into_iter().rev() {
            history.each(after, through, |record| conversation.apply(record))?;
        }
        Ok(conversation)
    }
}
