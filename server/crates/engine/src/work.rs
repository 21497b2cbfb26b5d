//! What should be running.
//!
//! This is a function of state, not of the last event. The service starts what is wanted and drops what
//! is not, so recovery after a crash is no special case.

use std::sync::Arc;

use serde_json::Value;
use sidekeep_domain::{Answers, Catalog, Effect};
use sidekeep_protocol::facts::{Reverted, ToolStarted};
use sidekeep_protocol::{CallId, EventId, Sequence, TurnId};

use crate::clearance::{Standing, clearance_for};
use crate::compaction::Pressure;
use crate::state::{PendingCall, Turn};
use crate::{Clearance, Conversation, Session};

/// The most reads that run side by side in one session.
const PARALLEL_READS: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub enum Work {
    /// Ask the model. Ends in `Input::Replied` or `Input::ModelFailed`, or unasked in `Input::ToolsListed`.
    Reply { turn: TurnId },
    /// Make room first, with the answer to `summary_request` if it `needs_summary`. Ends in
    /// `Input::Compacted` or `Input::ModelFailed`.
    Compact { turn: TurnId, needs_summary: bool },
    /// Find out what a call would do. A read that `clearance` allows is done at once, and ends in
    /// `Input::Finished`; anything else ends in `Input::Examined` or `Input::Ask`.
    Examine { job: Job, clearance: Clearance },
    /// Carry out an announced call, at most once however often this is asked. It always ends in
    /// `Input::Finished`: `stop` hurries it, and never abandons it. On the way it may send `Input::Ask`.
    Perform { job: Job, started: Arc<ToolStarted>, standing: Standing, stop: bool },
    /// Ends at once, in `Input::ActOnTheTree`. Before one that `spawns`, send the root `Input::Sweep`.
    ActOnTheTree { job: Job, spawns: bool },
    /// Carry out a revert's changes to files, which may be partly made. Ends in `Input::Restored`.
    Restore { revert: EventId, reverted: Arc<Reverted> },
}

/// A tool call, as a worker needs it.
#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    pub call_id: CallId,
    /// The sequence of the call's `AgentAction`. Unlike a model's id, it is safe in a file's name.
    pub sequence: Sequence,
    pub name: String,
    pub params: Arc<Value>,
    pub answers: Arc<Answers>,
    /// A later call of the same reply writes or edits a file.
    pub edits_follow: bool,
}

impl Job {
    fn of(call: &PendingCall, turn: &Turn, tools: Catalog) -> Self {
        let PendingCall { id, sequence, name, params, answers, .. } = call.clone();
        let edits = |call: &PendingCall| {
            matches!(tools.effect_of(&call.name), Effect::EditsFile | Effect::ReplacesFile)
        };
        let edits_follow = turn.calls.iter().any(|later| later.sequence > sequence && edits(later));
        Self { call_id: id, sequence, name, params, answers, edits_follow }
    }
}

impl Work {
    pub fn should_stop(&self) -> bool {
        matches!(self, Self::Perform { stop: true, .. })
    }

    /// Whether both name one piece of work, whatever has changed about it.
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Reply { turn: a }, Self::Reply { turn: b })
            | (Self::Compact { turn: a, .. }, Self::Compact { turn: b, .. }) => a == b,
            (Self::Restore { revert: a, .. }, Self::Restore { revert: b, .. }) => a == b,
            (Self::Examine { job: a, .. }, Self::Examine { job: b, .. })
            | (Self::ActOnTheTree { job: a, .. }, Self::ActOnTheTree { job: b, .. })
            | (Self::Perform { job: a, .. }, Self::Perform { job: b, .. }) => a.sequence == b.sequence,
            _ => false,
        }
    }
}

impl Session {
    /// Calls run in their order, but for neighbouring reads, which run together.
    pub fn work(&self, conversation: &Conversation, tools: Catalog) -> Vec<Work> {
        if let Some((revert, reverted)) = self.progress.restoring.clone() {
            return vec![Work::Restore { revert, reverted }];
        }
        let Some(turn) = &self.progress.turn else { return Vec::new() };
        let stop = turn.is_ending();
        if turn.hold.is_some() && !stop {
            return Vec::new();
        }
        if let Some(call @ PendingCall { started: Some(started), .. }) = turn.started_call() {
            let standing = Standing::of(&self.progress, turn, call);
            return vec![Work::Perform {
                job: Job::of(call, turn, tools),
                started: started.clone(),
                standing,
                stop,
            }];
        }
        if stop || turn.is_awaiting || turn.question.is_some() || turn.is_delayed() {
            return Vec::new();
        }
        if let Some(call) = turn.calls.first()
            && let effect @ (Effect::Delegates | Effect::Reports) = tools.effect_of(&call.name)
        {
            return vec![Work::ActOnTheTree {
                job: Job::of(call, turn, tools),
                spawns: effect == Effect::Delegates,
            }];
        }
        if turn.calls.is_empty() {
            let turn = turn.id.clone();
            return vec![match Pressure::plan(&self.progress, conversation) {
                Some(plan) => Work::Compact { turn, needs_summary: plan.needs_summary() },
                None => Work::Reply { turn },
            }];
        }
        let reads = turn.calls.iter().take_while(|call| tools.effect_of(&call.name) == Effect::Reads).count();
        let examine = |call| Work::Examine {
            job: Job::of(call, turn, tools),
            clearance: clearance_for(&self.progress, turn, call),
        };
        turn.calls[..reads.clamp(1, PARALLEL_READS)].iter().map(examine).collect()
    }

    /// The call whose spool must be kept: it has started, and its result is not yet an event.
    pub fn started_call(&self) -> Option<Sequence> {
        Some(self.progress.turn.as_ref()?.started_call()?.sequence)
    }
}
