//! Which items a revert has taken out of the conversation.

use sidekeep_protocol::transcript::{Item, Topic};
use sidekeep_protocol::{Fact, Sequence};

use crate::events::{Events, Order, go_on_if};
use crate::view::View;

/// The events after `after` and before `revert`, which is the revert that took them back.
pub(crate) struct TakenBack {
    pub after: Sequence,
    pub revert: Sequence,
}

impl TakenBack {
    pub fn holds(&self, sequence: Sequence) -> bool {
        self.after < sequence && sequence < self.revert
    }
}

impl<E: Events> View<'_, E> {
    /// The stretches that are taken back, as far as they reach past `floor`. A revert that is itself taken back
    /// counts for nothing, which is how a revert is undone.
    pub(crate) fn taken_back(&self, floor: Sequence) -> Result<Vec<TakenBack>, E::Error> {
        let mut stretches: Vec<TakenBack> = Vec::new();
        self.events.scan(&["Reverted"], floor, self.through, Order::NewestFirst, &mut |record| {
            if let Fact::Reverted(reverted) = &record.fact
                && reverted.conversation
                && !stretches.last().is_some_and(|later| later.holds(record.sequence))
            {
                stretches.push(TakenBack { after: reverted.to_sequence, revert: record.sequence });
            }
            go_on_if(stretches.last().is_none_or(|stretch| stretch.after > floor))
        })?;
        Ok(stretches)
    }

    /// `items` are in the order of their positions.
    pub(crate) fn mark_reverted(&self, items: &mut [Item]) -> Result<(), E::Error> {
        let Some(first) = items.first() else { return Ok(()) };
        let stretches = self.taken_back(first.position.previous())?;
        items.iter_mut().for_each(|item| mark_if_reverted(item, &stretches));
        Ok(())
    }
}

/// A revert leaves settings as they are, and a checkpoint can be reverted to from anywhere.
pub(crate) fn mark_if_reverted(item: &mut Item, stretches: &[TakenBack]) {
    let outlasts_reverts = matches!(item.topic, Topic::Setting | Topic::Checkpoint);
    if !outlasts_reverts && stretches.iter().any(|stretch| stretch.holds(item.position)) {
        item.reverted = true;
        item.revert_point = None;
        item.actions.clear();
    }
}
