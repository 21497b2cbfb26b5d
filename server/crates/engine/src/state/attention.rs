//! What a person who comes back should hear of: how the last turn halted, and whether files have changed.

use serde::{Deserialize, Serialize};
use sidekeep_protocol::facts::{Ending, NodeStatus, Outcome, Reason, SessionEvent};
use sidekeep_protocol::{Fact, Halt, HaltKind, Record, Sequence};

use super::{OpenQuestion, Turn};
use crate::Tree;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Attention {
    halt: Option<Halt>,
    /// When a subsession of the latest turn was last blocked.
    blocked_at: Option<Sequence>,
    pub changed_at: Option<Sequence>,
}

impl Attention {
    /// `turn` is the open one. A blocked subsession says more than the end of its root's turn.
    pub fn halt(
        &self,
        turn: Option<&Turn>,
        tree: &Tree,
        in_background: Option<&OpenQuestion>,
    ) -> Option<Halt> {
        let question = turn.filter(|turn| !turn.is_paused()).and_then(|turn| turn.question.as_ref());
        if let Some(sequence) = question.or(in_background).and_then(|question| question.event.sequence()) {
            return Some(Halt { kind: HaltKind::Asked, sequence });
        }
        let halt = self.halt.filter(|_| turn.is_none_or(Turn::is_paused));
        let Some(blocked_at) = self.blocked_at.filter(|_| tree.blocked().next().is_some()) else {
            return halt;
        };
        let sequence = halt.map_or(blocked_at, |halt| halt.sequence.max(blocked_at));
        Some(Halt { kind: HaltKind::Blocked, sequence })
    }

    /// `turn` is the open one, from before the event.
    pub fn apply(&mut self, record: &Record, turn: Option<&Turn>) {
        let (sequence, own_turn) =
            (record.sequence, turn.filter(|turn| record.turn.as_ref() == Some(&turn.id)));
        if changes_files(&record.fact, turn) {
            self.changed_at = Some(sequence);
        }
        match &record.fact {
            Fact::SessionEvent(SessionEvent::Forked { .. } | SessionEvent::Imported) => {
                *self = Self::default()
            }
            Fact::SessionEvent(SessionEvent::TurnStarted { .. }) | Fact::Reverted(_) => {
                self.halt = None;
                self.blocked_at = None;
            }
            Fact::SessionEvent(SessionEvent::Paused { .. }) => {
                self.halt = Some(Halt { kind: HaltKind::Stopped, sequence });
            }
            Fact::SessionEvent(SessionEvent::TurnEnded(ending)) => {
                let Some(turn) = own_turn else { return };
                self.halt = kind_of(ending, turn).map(|kind| Halt { kind, sequence });
            }
            Fact::NodeClosed(closed) if closed.status == NodeStatus::Blocked => {
                self.blocked_at = Some(sequence)
            }
            _ => {}
        }
    }
}

/// What the person did themselves is no news to them.
fn kind_of(ending: &Ending, turn: &Turn) -> Option<HaltKind> {
    match (ending.outcome, ending.reason) {
        (_, Some(Reason::User | Reason::Copied)) => None,
        (Outcome::Succeeded, _) => (!turn.is_compaction).then_some(HaltKind::Finished),
        (Outcome::Failed, _) => Some(HaltKind::Failed),
        _ => Some(HaltKind::Stopped),
    }
}

fn changes_files(fact: &Fact, turn: Option<&Turn>) -> bool {
    match fact {
        Fact::ToolResult(result) => {
            let call = turn.and_then(Turn::started_call).filter(|call| call.id == result.call_id);
            let is_edit = call.and_then(|call| call.started.as_ref()).is_some_and(|it| it.change.is_some());
            is_edit || result.changes.as_ref().is_some_and(|changes| changes.counts.source > 0)
        }
        Fact::SessionEvent(SessionEvent::BackgroundChanged { changes, .. }) => changes.counts.source > 0,
        Fact::FilesRestored(_) | Fact::Kept(_) => true,
        _ => false,
    }
}
