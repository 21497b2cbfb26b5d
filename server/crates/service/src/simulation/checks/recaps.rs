//! What must hold of Session Assist.

use sidekeep_protocol::facts::{Outcome, SessionEvent};
use sidekeep_protocol::{EventId, Fact, Record};

use crate::simulation::history::History;

impl History {
    /// This holds after each commit, in sessions that have had no revert and are no forks.
    pub fn check_recaps(&self) {
        for (id, stream) in &self.streams {
            let session = stream.session();
            let standing = standing_answer(&stream.records).filter(|_| session.root() == id);
            assert_eq!(session.assistable(), standing);
            if let Some(assist) = session.assist() {
                assert_eq!(Some(&assist.for_message_id), standing, "a stale recap is shown");
                assert!(session.tree().running().next().is_none(), "a recap is shown while a child runs");
            }
        }
    }
}

/// The answer that a recap may speak of, worked out from the events alone: no turn is open, and the last one,
/// compactions aside, succeeded with it.
fn standing_answer(records: &[Record]) -> Option<&EventId> {
    let find = |start: &Record, is_it: fn(&Fact) -> bool| {
        records.iter().rfind(|record| record.turn == start.turn && is_it(&record.fact))
    };
    let is_start =
        |record: &&Record| matches!(record.fact, Fact::SessionEvent(SessionEvent::TurnStarted { .. }));
    for start in records.iter().rev().filter(is_start) {
        let end = find(start, |fact| matches!(fact, Fact::SessionEvent(SessionEvent::TurnEnded(_))))?;
        if find(start, |fact| matches!(fact, Fact::CompactionRequested(_))).is_none() {
            let words =
                find(start, |fact| matches!(fact, Fact::AgentAction(action) if action.text().is_some()))?;
            let has_succeeded = matches!(&end.fact, Fact::SessionEvent(SessionEvent::TurnEnded(ending)) if ending.outcome == Outcome::Succeeded);
            return (has_succeeded && end.source.as_ref() == Some(&words.id)).then_some(&words.id);
        }
    }
    None
}
