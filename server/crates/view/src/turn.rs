//! The end of a turn: how it went, what it cost and what it changed.

use std::ops::ControlFlow;

use sidekeep_protocol::facts::{Ending, Finish, NodeStatus, Outcome, Reason, SessionEvent};
use sidekeep_protocol::transcript::{
    Action, Block, BlockKind, Item, ItemKind, ItemStatus, Tone, Topic, TurnResult,
};
use sidekeep_protocol::{ErrorCode, EventId, Fact, Record, SessionId, Timestamp, TokenTotals};

use crate::events::{Events, Order, source_of};
use crate::files::ChangedFiles;
use crate::note::action;
use crate::view::{View, new_item};
use crate::words;

/// The events that a turn's summary is made of. A result is read only if its call could change a file.
const TALLIED: [&str; 10] = [
    "SystemError",
    "SessionEvent",
    "CompactionRequested",
    "ModelReply",
    "ReplyCut",
    "Compacted",
    "NodeSpawned",
    "NodeClosed",
    "ToolStarted",
    "FilesChanged",
];

#[derive(Default)]
struct Tally {
    /// A turn that was dropped from the queue never started.
    started_at: Option<Timestamp>,
    is_compaction: bool,
    usage: TokenTotals,
    last_reply: Option<Record>,
    finish: Option<Finish>,
    last_error: Option<ErrorCode>,
    /// The subsessions that ended blocked, and have no successor.
    blocked: Vec<SessionId>,
    /// The events that tell of changes to files, in order.
    changes: Vec<Record>,
}

impl<E: Events> View<'_, E> {
    /// A turn that never started has no item: its prompt says that it was dropped.
    pub(crate) fn turn(&self, record: &Record, ending: &Ending) -> Result<Option<Item>, E::Error> {
        let tally = self.tally(record)?;
        let Some(started_at) = tally.started_at else { return Ok(None) };
        let is_subsession = self.is_subsession()?;
        let (verb, status, tone) = match ending.outcome {
            Outcome::Succeeded if !tally.blocked.is_empty() => ("Ended", ItemStatus::Done, Tone::Warning),
            Outcome::Succeeded if ending.reason == Some(Reason::Verified) => {
                ("Done and verified", ItemStatus::Done, Tone::Good)
            }
            Outcome::Succeeded => ("Done", ItemStatus::Done, Tone::Good),
            Outcome::Failed => ("Failed", ItemStatus::Failed, Tone::Bad),
            Outcome::Interrupted | Outcome::Waiting => {
                ("Interrupted", ItemStatus::Interrupted, Tone::Warning)
            }
        };
        let succeeded = status == ItemStatus::Done;
        let time = words::elapsed(record.timestamp.since(started_at));
        let mut item = Item {
            subject: match (succeeded, tally.blocked.len()) {
                (true, 0) => format!("in {time}"),
                (true, blocked) => {
                    format!("after {time} with {} blocked", words::count(blocked, "subsession"))
                }
                (false, _) => format!("after {time}"),
            },
            status,
            tone,
            error_code: tally.last_error.filter(|_| status == ItemStatus::Failed),
            ..new_item(record, ItemKind::Turn, Topic::Other, verb)
        };
        if tally.usage != TokenTotals::default() {
            item.detail = words::usage(tally.usage);
        }
        // A person who interrupts knows why.
        let message = ending.message.as_deref().filter(|_| ending.reason != Some(Reason::User));
        item.body.extend(message.map(|message| Block::new(BlockKind::Error, words::sentence(message))));
        if !succeeded && !is_subsession {
            item.actions.push(way_forward(&item));
        }
        self.files_changed(&tally.changes)?.show_on(&mut item);
        let closed_as_planned =
            is_subsession && (status != ItemStatus::Failed || ending.reason == Some(Reason::Tree));
        item.turn = Some(TurnResult {
            outcome: ending.outcome,
            reason: ending.reason,
            started_at,
            usage: tally.usage,
            finish: tally.finish,
            answer_id: self.answer(tally.last_reply.as_ref().filter(|_| succeeded))?,
            is_quiet: (tally.is_compaction && succeeded)
                || closed_as_planned
                || ending.reason == Some(Reason::Copied),
        });
        Ok(Some(item))
    }

    fn tally(&self, end: &Record) -> Result<Tally, E::Error> {
        let mut tally = Tally::default();
        let asked_at = end.turn.as_ref().and_then(|turn| turn.input()).unwrap_or(end.sequence);
        self.events.scan(&TALLIED, asked_at.previous(), end.sequence, Order::OldestFirst, &mut |record| {
            if record.turn == end.turn {
                tally.add(record);
            }
            ControlFlow::Continue(())
        })?;
        Ok(tally)
    }

    fn answer(&self, reply: Option<&Record>) -> Result<Option<EventId>, E::Error> {
        let Some(reply) = reply else { return Ok(None) };
        let next = self.events.record(reply.sequence.next())?;
        let is_text =
            |record: &Record| matches!(&record.fact, Fact::AgentAction(action) if action.text().is_some());
        Ok(next.filter(is_text).map(|record| record.id))
    }

    fn files_changed(&self, events: &[Record]) -> Result<ChangedFiles, E::Error> {
        let mut files = ChangedFiles::default();
        // Format 1 lists a command's change at the turn's end, with the point at which it was made.
        let surveyed = events.iter().filter_map(|record| match &record.fact {
            Fact::FilesChanged(changed) => Some(&changed.files),
            _ => None,
        });
        let mut surveyed: Vec<_> = surveyed.flatten().collect();
        surveyed.sort_by_key(|file| file.at);
        let mut surveyed = surveyed.into_iter().peekable();
        for record in events {
            while let Some(file) = surveyed.next_if(|file| file.at < record.sequence) {
                files.add_delta(&file.delta);
            }
            if let Fact::NodeClosed(closed) = &record.fact {
                for pair in self.events.calls_of_node(&closed.node_id, record.sequence)?.windows(2) {
                    if let (Fact::ToolStarted(started), Fact::ToolResult(result)) =
                        (&pair[0].fact, &pair[1].fact)
                    {
                        files.add_call(started, result);
                    }
                }
            }
            let Fact::ToolStarted(started) = &record.fact else { continue };
            let result =
                self.first_after(record, &["ToolResult"], |later| source_of(later) == source_of(record))?;
            let Some(Record { fact: Fact::ToolResult(result), .. }) = result else { continue };
            files.add_call(started, &result);
        }
        Ok(files)
    }
}

/// Trying again cannot mend a conversation that does not fit the model's window.
fn way_forward(turn: &Item) -> Action {
    match (turn.error_code, turn.status) {
        (Some(ErrorCode::ContextOverflow), _) => action("Take back your last prompt", "/undo"),
        (Some(ErrorCode::SpendingLimit), _) => action("Allow as much again", "/resume"),
        (_, ItemStatus::Failed) => action("Try again", "/resume"),
        _ => action("Continue", "/resume"),
    }
}

impl Tally {
    fn add(&mut self, record: Record) {
        match &record.fact {
            Fact::SessionEvent(SessionEvent::TurnStarted { .. }) => self.started_at = Some(record.timestamp),
            Fact::CompactionRequested(_) => self.is_compaction = true,
            Fact::ModelReply(reply) => {
                self.usage.add(reply.usage.unwrap_or_default());
                self.finish = Some(reply.finish);
                self.last_reply = Some(record);
            }
            Fact::ReplyCut(cut) => self.usage.add(cut.usage.unwrap_or_default()),
            Fact::SystemError(error) => self.last_error = Some(error.error_code),
            Fact::Compacted(compacted) => {
                self.usage
                    .add(compacted.summary.as_ref().and_then(|summary| summary.usage).unwrap_or_default());
            }
            Fact::NodeSpawned(spawned) => {
                self.blocked.retain(|blocked| Some(blocked) != spawned.brief.continues.as_ref());
            }
            Fact::NodeClosed(closed) => {
                self.blocked.extend((closed.status == NodeStatus::Blocked).then(|| closed.node_id.clone()));
                self.usage.add(closed.usage);
                self.changes.push(record);
            }
            Fact::ToolStarted(_) | Fact::FilesChanged(_) => self.changes.push(record),
            _ => {}
        }
    }
}
