//! What should be running.
//!
//! This is a function of state, not of the last event. The service starts what is wanted and drops what
//! is not, so recovery after a crash is no special case.

use std::sync::Arc;

use serde_json::Value;
use sidekeep_domain::{Tool, ToolCall};
use sidekeep_protocol::facts::ToolStarted;
use sidekeep_protocol::{CallId, Sequence, TurnId};

use crate::state::PendingCall;
use crate::{Clearance, Session};

/// Reads that run side by side in one session.
const PARALLEL_READS: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub enum Work {
    /// Ask the model. Ends in `Input::Replied` or `Input::ModelFailed`.
    Reply { turn: TurnId },
    /// Find out what a call would do. A read that `clearance` allows is done at once, and ends in
    /// `Input::Finished`; anything else ends in `Input::Examined`.
    Examine { job: Job, clearance: Clearance },
    /// Carry out an announced call, at most once however often this is asked. It always ends in
    /// `Input::Finished`: `stop` hurries it, and never abandons it.
    Perform { job: Job, started: Arc<ToolStarted>, stop: bool },
}

/// A tool call, as a worker needs it.
#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    pub call_id: CallId,
    /// Of its `AgentAction`. Unlike a model's id, it is safe in a file's name.
    pub sequence: Sequence,
    name: String,
    params: Arc<Value>,
}

impl Job {
    fn of(call: &PendingCall) -> Self {
        let PendingCall { id, sequence, name, params, .. } = call.clone();
        Self { call_id: id, sequence, name, params }
    }

    /// Fails only for a call that another release accepted.
    pub fn call(&self) -> Result<ToolCall, String> {
        Tool::named(&self.name)
            .ok_or_else(|| format!("there is no tool {:?}", self.name))?
            .parse(&self.params)
    }
}

impl Work {
    pub fn should_stop(&self) -> bool {
        matches!(self, Self::Perform { stop: true, .. })
    }

    /// Whether both name one piece of work, whatever has changed about it.
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Reply { turn: a }, Self::Reply { turn: b }) => a == b,
            (Self::Examine { job: a, .. }, Self::Examine { job: b, .. })
            | (Self::Perform { job: a, .. }, Self::Perform { job: b, .. }) => a.sequence == b.sequence,
            _ => false,
        }
    }
}

impl Session {
    /// Calls run in their order, but for neighbouring reads, which run together.
    pub fn work(&self) -> Vec<Work> {
        let Some(turn) = &self.progress.turn else { return Vec::new() };
        let stop = turn.is_ending();
        if turn.question.is_some() || (turn.hold.is_some() && !stop) {
            return Vec::new();
        }
        if let Some(call @ PendingCall { started: Some(started), .. }) = turn.started_call() {
            return vec![Work::Perform { job: Job::of(call), started: started.clone(), stop }];
        }
        if turn.calls.is_empty() {
            return vec![Work::Reply { turn: turn.id.clone() }];
        }
        let reads = turn.calls.iter().take_while(|call| call.only_reads()).count();
        let examine =
            |call| Work::Examine { job: Job::of(call), clearance: Clearance::of(&self.progress, turn, call) };
        turn.calls[..reads.clamp(1, PARALLEL_READS)].iter().map(examine).collect()
    }

    /// The call whose spool must be kept: it has started, and its result is not yet an event.
    pub fn started_call(&self) -> Option<Sequence> {
        Some(self.progress.turn.as_ref()?.started_call()?.sequence)
    }
}
