//! A session's state: a fold of its events, small enough to copy for each decision and to checkpoint often.

mod attention;
mod background;
pub(crate) mod check;
mod density;
pub(crate) mod hosts;
mod outage;
mod progress;
mod question;
mod recap;
mod repairs;
mod repetition;
pub(crate) mod reports;
mod spending;
mod turn;

pub use background::background_id;
pub use hosts::HostVerdict;
pub(crate) use outage::Outage;
pub(crate) use progress::{Person, Progress, Queued};
pub(crate) use question::{Asked, OpenQuestion};
pub(crate) use repairs::Refusals;
use serde::{Deserialize, Serialize};
use sidekeep_protocol::facts::{Briefed, ContextEpoch, SubsessionCheckpoint};
use sidekeep_protocol::{EventId, Record, Sequence, SessionId, Timestamp, TurnId};
pub use spending::Spending;
pub(crate) use turn::{Hold, PendingCall, Turn};

use crate::Tree;

/// Names the shape and the meaning of a snapshot. A snapshot is only a cache, so each release makes its own.
pub const SNAPSHOT_VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "+8");

#[derive(Clone, Debug, PartialEq)]
pub struct Session {
    pub(crate) id: SessionId,
    pub(crate) progress: Progress,
}

/// The last checkpoint, and what has happened since.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Unsaved {
    pub base: Sequence,
    /// The time of the first change since. Attaching and detaching are no change.
    pub since: Option<Timestamp>,
}

impl Session {
    /// The state before the first event.
    pub fn new(id: SessionId) -> Self {
        Self { id, progress: Progress::default() }
    }

    /// A snapshot does not hold the id, so it serves a fork too.
    pub fn snapshot(&self) -> Vec<u8> {
        serde_json::to_vec(&self.progress).expect("state is plain JSON")
    }

    pub fn from_snapshot(id: SessionId, snapshot: &[u8]) -> serde_json::Result<Self> {
        Ok(Self { id, progress: serde_json::from_slice(snapshot)? })
    }

    /// The same state, for a copy of its events.
    pub fn copied_as(self, id: SessionId) -> Self {
        Self { id, ..self }
    }

    pub fn apply(&mut self, record: &Record) {
        self.progress.apply(record);
    }

    pub fn id(&self) -> &SessionId {
        &self.id
    }

    pub fn sequence(&self) -> Sequence {
        self.progress.sequence
    }

    /// The last event that bore on the conversation or on files.
    pub fn last_activity(&self) -> Sequence {
        self.progress.last_activity
    }

    /// What its open turn, or else its last, has spent with its closed subsessions.
    pub fn turn_spending(&self) -> Spending {
        self.progress.turn_spending
    }

    pub fn unsaved(&self) -> Unsaved {
        self.progress.unsaved
    }

    /// The current epoch, and the event that began it.
    pub fn epoch(&self) -> Option<(Sequence, &ContextEpoch)> {
        self.progress.epoch.as_ref().map(|(sequence, epoch)| (*sequence, epoch))
    }

    pub fn open_turn(&self) -> Option<&TurnId> {
        self.progress.turn.as_ref().map(|turn| &turn.id)
    }

    /// The open turn, then the queued ones.
    pub fn unfinished_turns(&self) -> impl Iterator<Item = &TurnId> {
        self.open_turn().into_iter().chain(self.progress.queue.iter().map(|queued| &queued.turn))
    }

    /// The id that a prompt would get now, if it made a turn of its own.
    pub fn next_turn(&self) -> TurnId {
        TurnId::new(&self.id, self.sequence().next())
    }

    /// Whether a turn is open or a revert is under way.
    pub fn is_busy(&self) -> bool {
        self.progress.is_busy()
    }

    pub fn is_restoring(&self) -> bool {
        self.progress.restoring.is_some()
    }

    pub fn is_paused(&self) -> bool {
        self.progress.turn.as_ref().is_some_and(Turn::is_paused)
    }

    /// The tree is empty for a child, since its root keeps it.
    pub fn tree(&self) -> &Tree {
        &self.progress.tree
    }

    /// The event that started the session, if it is a child.
    pub fn briefed(&self) -> Option<&Briefed> {
        self.progress.member.as_ref().map(|member| member.briefed.as_ref())
    }

    /// The id of the session's root, which is its own unless it is a child.
    pub fn root(&self) -> &SessionId {
        self.briefed().map_or(&self.id, |briefed| &briefed.root_id)
    }

    pub fn subsession_checkpoint(&self) -> Option<&SubsessionCheckpoint> {
        self.progress.member.as_ref()?.checkpoint.as_deref()
    }

    /// Whether it is a running child that waits for nothing but its model or a read. Its runner vouches for
    /// a command, and its children for a wait. An outage of its provider has a limit of its own.
    pub fn can_fall_silent(&self) -> bool {
        let waits = |turn: &Turn| turn.is_awaiting || turn.started_call().is_some() || turn.outage.is_some();
        self.progress.is_running_child() && !self.progress.turn.as_ref().is_some_and(waits)
    }

    /// Whether `Chore::Silent` has come since its last sign of life.
    pub fn is_marked_silent(&self) -> bool {
        self.progress.member.as_ref().is_some_and(|member| member.is_silent)
    }

    /// The answer that Session Assist may speak of now.
    pub fn assistable(&self) -> Option<&EventId> {
        let Progress { recap, member, archived, .. } = &self.progress;
        recap.answer.as_ref().filter(|_| member.is_none() && !archived)
    }

    /// When the open turn runs out of time.
    pub fn turn_deadline(&self) -> Option<Timestamp> {
        self.progress.turn.as_ref().and_then(Turn::live_deadline)
    }

    /// When `Input::Deadline` is next due.
    pub fn deadline(&self) -> Option<Timestamp> {
        let of_queued_turns = self.progress.queue.iter().filter_map(|queued| queued.deadline);
        of_queued_turns
            .chain(self.turn_deadline())
            .chain(self.question_deadline())
            .chain(self.retry_at())
            .min()
    }

    /// When a turn that waits for its model asks again. The service must still be there.
    pub fn retry_at(&self) -> Option<Timestamp> {
        self.progress.turn.as_ref().and_then(Turn::retry_at)
    }

    /// Whether its request has been cut short, to find out if the whole one is too long.
    pub fn is_abridged(&self) -> bool {
        self.progress.is_abridged()
    }

    /// When the open question expires. The turn then goes on, so the service must still be there.
    pub fn question_deadline(&self) -> Option<Timestamp> {
        self.progress.turn.as_ref().and_then(Turn::question_deadline)
    }

    /// Whether a service that finds the session like this must send `Input::Recover` before any work.
    pub fn needs_recovery(&self) -> bool {
        let stands_still = |turn: &Turn| turn.is_paused() || (turn.question.is_some() && turn.is_at_rest());
        self.is_busy() && !self.progress.turn.as_ref().is_some_and(stands_still)
    }
}
