//! What a session did to files, and what a revert would do to them.

use std::path::Path;

use sidekeep_host::git_branch;
use sidekeep_protocol::facts::Reverted;
use sidekeep_protocol::methods::{Diff, DiffPage, Events, Restoration, Revert};
use sidekeep_protocol::{Refusal, Sequence, SessionId};
use sidekeep_undo::{Ledger, Plan};

use super::{Reader, check_reached};

pub struct PlannedRevert {
    pub session: SessionId,
    pub reverted: Reverted,
    /// The last event that the plan knows of.
    pub planned_at: Sequence,
    pub restoration: Restoration,
}

impl Reader {
    pub(super) fn diff(&self, query: &Diff) -> Result<DiffPage, Refusal> {
        let last = self.point("sequence", &query.session_id, None)?;
        self.ledger(&query.session_id, last)?.diff(&self.versions, query)
    }

    pub(super) fn plan_revert(&self, revert: &Revert, root: &Path) -> Result<PlannedRevert, Refusal> {
        let (session, to_sequence) = (revert.session_id.clone(), revert.to_sequence);
        let planned_at = self.point("sequence", &session, None)?;
        check_reached("toSequence", to_sequence, planned_at)?;
        let Plan { files, restoration } = self.ledger(&session, planned_at)?.plan(
            &self.versions,
            root,
            git_branch(root).as_deref(),
            revert,
        )?;
        let reverted = Reverted { to_sequence, conversation: revert.takes_conversation(), files };
        Ok(PlannedRevert { session, reverted, planned_at, restoration })
    }

    fn ledger(&self, id: &SessionId, through: Sequence) -> Result<Ledger, Refusal> {
        let mut ledger = Ledger::default();
        let mut query = Events {
            types: Some(Ledger::TYPES.iter().map(|name| (*name).to_owned()).collect()),
            before_sequence: Some(through.next()),
            ..Events::after(id.clone(), Sequence(0))
        };
        self.read(|journal| {
            loop {
                let page = journal.events(&query)?;
                for event in &page.events {
                    ledger.add(&event.to_record()?);
                    query.after_sequence = Some(event.sequence);
                }
                if !page.has_more {
                    return Ok(());
                }
            }
        })?;
        Ok(ledger)
    }
}
