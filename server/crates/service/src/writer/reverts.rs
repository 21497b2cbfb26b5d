//! Commits a planned revert. Its answer waits until the files are back.

use sidekeep_engine::Input;
use sidekeep_journal::Error;
use sidekeep_protocol::methods::{Events, Restoration};
use sidekeep_protocol::rpc::{Answer, to_raw};
use sidekeep_protocol::{EventId, Fact, SessionId};

use super::Writer;
use super::clients::Caller;

use crate::reader::PlannedRevert;

pub struct HeldRevert {
    caller: Caller,
    planned: Restoration,
}

impl Writer {
    pub(super) fn revert(&mut self, planned: PlannedRevert, receipt: Option<&str>) -> Answer {
        let PlannedRevert { session, reverted, planned_at, mut restoration } = planned;
        self.try_pending(&session)?;
        let decisions = self.consider(&session, &Input::Revert { reverted, planned_at })?;
        restoration.undo_sequence = decisions[0].records.first().map(|reverted| reverted.sequence.previous());
        let result = to_raw(&restoration);
        self.commit_round(&decisions, receipt, &result).map(|()| result)
    }

    /// A repeated request comes this way too, so it gets the same answer.
    pub(super) fn hold_revert(&mut self, id: &SessionId, caller: Caller, answer: Answer) {
        let planned = answer.as_ref().ok().and_then(|result| serde_json::from_str(result.get()).ok());
        match (planned, self.live(id)) {
            (Some(planned), Ok(live)) => {
                live.reverts.push(HeldRevert { caller, planned });
                self.changed.insert(id.clone());
            }
            _ => caller.answer(&answer),
        }
    }

    pub(super) fn answer_reverts(&mut self, id: &SessionId) {
        let Some(live) = self.sessions.get_mut(id).filter(|live| !live.session.is_restoring()) else {
            return;
        };
        for HeldRevert { caller, planned } in std::mem::take(&mut live.reverts) {
            let restoration = self.as_it_went(id, planned).map_err(|error| self.unreadable(error));
            caller.answer(&restoration.map(|restoration| to_raw(&restoration)));
        }
    }

    /// A file can change, or prove unwritable, between the plan and its turn.
    fn as_it_went(&self, id: &SessionId, mut restoration: Restoration) -> Result<Restoration, Error> {
        let Some(revert) = restoration.undo_sequence.map(|before| before.next()) else {
            return Ok(restoration);
        };
        let types = Some(vec!["FilesRestored".to_owned()]);
        let next =
            self.journal.events(&Events { types, limit: Some(1), ..Events::after(id.clone(), revert) })?;
        let own = next
            .events
            .first()
            .filter(|e| e.source_event_id.as_ref().and_then(EventId::sequence) == Some(revert));
        if let Some(Fact::FilesRestored(restored)) = own.map(|event| event.fact()).transpose()? {
            for failure in restored.failed {
                restoration.restored.retain(|path| *path != failure.path);
                restoration.warnings.push(format!("{}: {}", failure.path, failure.reason));
                restoration.conflicts.push(failure.path);
            }
        }
        Ok(restoration)
    }
}
