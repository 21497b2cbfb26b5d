//! What the sessions of a tree say to each other, within one commit.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sidekeep_protocol::facts::{
    Briefed, NodeCheckpointed, NodeClosed, NodeReported, NodeStatus, Reason, SessionEvent, TurnOptions,
};
use sidekeep_protocol::{CallId, Refusal, SessionId};

use super::{Decider, Input};
use crate::subsession::Node;

/// A message from one session of a tree to another. Only a decision can make one.
#[derive(Clone, Debug)]
pub struct Mail(pub(super) Letter);

#[derive(Clone, Debug)]
pub(super) enum Letter {
    // These letters go to a root.
    Spawn {
        parent: SessionId,
        call: CallId,
        request: SpawnRequest,
    },
    Reported(NodeReported),
    Checkpointed(NodeCheckpointed),
    Closed(NodeClosed),
    /// A child cannot go on unasked, so the root asks for the whole tree.
    Pause {
        reason: Reason,
        message: String,
    },
    /// It holds a `NodeDelayed`.
    Delayed(SessionId, SessionEvent),

    // This letter goes to a parent.
    Report(String),

    // These letters go to a child.
    /// The child adds its checkpoint to this start, and sends it on to its successor.
    HandOver(Box<(Node, Start)>),
    Start(Box<Start>),
    /// Its parent has more to say.
    Steer(String),
    Stop {
        status: NodeStatus,
        why: String,
    },
    /// A person wants no more waiting. A child with the first of these models is to take the second.
    Hurry(Option<(String, String)>),
}

/// A request for a child that has yet to go through the gates.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SpawnRequest {
    Brief(Value),
    Successor { of: SessionId, patch: Value },
}

#[derive(Clone, Debug)]
pub(super) struct Start {
    pub briefed: Briefed,
    pub options: TurnOptions,
    pub seed: Option<String>,
}

impl Input {
    /// Whether it is for a session that has no events yet.
    pub fn begins_a_session(&self) -> bool {
        matches!(self, Self::Mail(Mail(Letter::Start(_))))
    }
}

impl Decider<'_> {
    pub(super) fn send(&mut self, to: &SessionId, letter: Letter) {
        self.mail.push((to.clone(), Input::Mail(Mail(letter))));
    }

    pub(super) fn tell_root(&mut self, letter: Letter) {
        let root = self.progress.member.as_ref().map_or(self.id, |member| &member.briefed.root_id).clone();
        self.send(&root, letter);
    }

    pub(super) fn receive(&mut self, Mail(letter): &Mail) -> Result<(), Refusal> {
        match letter {
            Letter::Spawn { parent, call, request } => self.spawn_for_call(parent, call, request),
            Letter::Reported(reported) => self.emit_for_node(&reported.node_id, reported.clone()),
            Letter::Checkpointed(pointer) => self.emit_for_node(&pointer.node_id, pointer.clone()),
            Letter::Closed(closed) => self.node_closed(closed),
            Letter::Pause { reason, message } => self.pause_tree(*reason, message),
            Letter::Delayed(node, event) => self.emit_for_node(node, event.clone()),
            Letter::Hurry(change) => self.hurry(change.as_ref()),
            Letter::Report(text) => self.take_report(text),
            Letter::Steer(text) => self.take_steer(text),
            Letter::HandOver(both) => self.hand_over(&both.0, &both.1),
            Letter::Start(start) => self.start_as_child(start)?,
            Letter::Stop { status, why } => self.stop_as_child(*status, why),
        }
        Ok(())
    }
}
