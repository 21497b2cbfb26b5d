//! Says which item each event stands for.

use sidekeep_domain::DescribeCall;
use sidekeep_protocol::facts::{Origin, SessionEvent, Trigger};
use sidekeep_protocol::transcript::{Item, ItemKind, Topic};
use sidekeep_protocol::{Fact, Record, Sequence};

use crate::events::{Events, Order, go_on_if, source_of};
use crate::note;
use crate::step::CallsOfReply;

/// A child's `Briefed` is its second event.
const BRIEFED_AT: Sequence = Sequence(2);

/// A session as it stood after one event.
pub struct View<'a, E> {
    pub(crate) events: &'a E,
    pub(crate) through: Sequence,
    pub(crate) describe: DescribeCall,
    /// Neighbouring steps come from one reply, so its calls' events are read once for all of them.
    pub(crate) last_reply: Option<CallsOfReply>,
}

impl<'a, E: Events> View<'a, E> {
    pub fn new(events: &'a E, through: Sequence, describe: DescribeCall) -> Self {
        Self { events, through, describe, last_reply: None }
    }

    /// The item that this event began, wherever it stands now.
    pub(crate) fn item_begun_by(&mut self, record: &Record) -> Result<Option<Item>, E::Error> {
        Ok(match &record.fact {
            Fact::UserInput(input) if input.origin == Origin::Person => Some(self.prompt(record, input)?),
            Fact::UserInput(input) => note::service_input(record, input, self.source(record)?.as_ref()),
            Fact::AgentAction(action) => Some(match action.text() {
                Some(text) => self.reply(record, text)?,
                None => self.step(record, action)?,
            }),
            Fact::ReplyCut(cut) => (!cut.text.is_empty()).then(|| crate::message::cut_reply(record, cut)),
            Fact::ApprovalRequested(asked) => Some(self.permission(record, asked)?),
            Fact::QuestionAsked(asked) => Some(self.inquiry(record, asked)?),
            Fact::NodeSpawned(spawned) => self.spawn_without_call(record, spawned)?,
            Fact::NodeClosed(closed) => Some(self.report(record, closed)?),
            Fact::Reverted(reverted) => Some(self.revert(record, reverted)?),
            Fact::SessionEvent(SessionEvent::TurnEnded(ending)) => self.turn(record, ending)?,
            Fact::SessionEvent(SessionEvent::BackgroundChanged { id, changes, .. }) => {
                crate::changes::of_a_background_command(record, id, changes)
            }
            Fact::SessionEvent(SessionEvent::Awaiting) => {
                note::error_while_awaiting(record, self.source(record)?.as_ref())
            }
            Fact::SessionEvent(SessionEvent::Delayed { .. } | SessionEvent::Repaired { .. })
                if self.is_subsession()? =>
            {
                note::of(record).map(|item| Item { actions: Vec::new(), ..item })
            }
            Fact::SessionEvent(SessionEvent::NodeDelayed { node_id, .. }) => {
                let mission = self.mission_of(&node_id.0, record)?;
                let verb = mission.map(|mission| format!("Subsession {mission} waits for"));
                note::of(record).map(|item| Item { verb: verb.unwrap_or(item.verb), ..item })
            }
            Fact::Checkpoint(checkpoint) if checkpoint.trigger == Trigger::Request => {
                Some(note::mark(record, checkpoint, self.checkpoint_name(record, checkpoint)?))
            }
            _ => note::of(record),
        })
    }

    /// The earlier events whose items this event may change or move.
    pub(crate) fn earlier_items_touched_by(&self, record: &Record) -> Result<Vec<Record>, E::Error> {
        let steps_back = match &record.fact {
            Fact::InputDelivered(_)
            | Fact::ApprovalRequested(_)
            | Fact::QuestionAsked(_)
            | Fact::ToolStarted(_)
            | Fact::ToolResult(_)
            | Fact::NodeSpawned(_)
            | Fact::FilesRestored(_) => 1,
            // An answer changes its question and that one's step. A node's news changes the call that spawned it.
            Fact::ApprovalResolved(_)
            | Fact::QuestionAnswered(_)
            | Fact::NodeReported(_)
            | Fact::NodeCheckpointed(_)
            | Fact::NodeClosed(_) => 2,
            Fact::SessionEvent(SessionEvent::TurnEnded(_)) => return self.prompts_that_waited_for(record),
            _ => 0,
        };
        let mut chain: Vec<Record> = Vec::new();
        for _ in 0..steps_back {
            chain.extend(self.source(chain.last().unwrap_or(record))?);
        }
        Ok(chain)
    }

    pub(crate) fn source(&self, record: &Record) -> Result<Option<Record>, E::Error> {
        source_of(record).map_or(Ok(None), |source| self.events.record(source))
    }

    /// The first event of these types that follows `record` and is `wanted`.
    pub(crate) fn first_after(
        &self,
        record: &Record,
        types: &[&str],
        wanted: impl Fn(&Record) -> bool,
    ) -> Result<Option<Record>, E::Error> {
        let mut found = None;
        self.events.scan(types, record.sequence, self.through, Order::OldestFirst, &mut |later| {
            found = Some(later).filter(&wanted);
            go_on_if(found.is_none())
        })?;
        Ok(found)
    }

    /// A person can only read or stop a child, so its items offer nothing else.
    pub(crate) fn is_subsession(&self) -> Result<bool, E::Error> {
        Ok(self.events.record(BRIEFED_AT)?.is_some_and(|record| matches!(record.fact, Fact::Briefed(_))))
    }
}

/// An item that this event begins, and that nothing has changed yet.
pub(crate) fn new_item(record: &Record, kind: ItemKind, topic: Topic, verb: &str) -> Item {
    Item {
        id: record.id.clone(),
        kind,
        topic,
        position: record.sequence,
        revision: record.sequence,
        time: record.timestamp,
        turn_id: record.turn.clone(),
        verb: verb.to_owned(),
        ..Item::default()
    }
}
