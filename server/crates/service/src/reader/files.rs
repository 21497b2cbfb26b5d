//! What a session and its subsessions did to files, and what a revert would do to them.

use std::path::Path;

use sidekeep_host::git_branch;
use sidekeep_journal::{Error, Journal};
use sidekeep_protocol::methods::{Diff, DiffPage, Revert, RevertHunk};
use sidekeep_protocol::{ErrorCode, Record, Refusal, Sequence, SessionId};
use sidekeep_undo::{History, Ledger, Moment, Plan, Workspace};

use super::{Hidden, Reader, check_reached};
use crate::request::PlannedRevert;

/// The ledger of a diff that has more pages, so that they need not each read the session.
pub struct Paging {
    root: SessionId,
    read_at: Sequence,
    ledger: Ledger,
}

struct Stored<'a>(&'a Journal);

impl History for Stored<'_> {
    type Error = Error;

    fn each(&self, id: &SessionId, types: &[&str], visit: impl FnMut(u64, &Record)) -> Result<(), Error> {
        self.0.each_sparsely(id, types, ["ToolStarted", "ToolResult"], visit)
    }

    fn commit_of(&self, id: &SessionId, sequence: Sequence) -> Result<Option<u64>, Error> {
        let mut found = None;
        let note = |commit, _| {
            found = Some(commit);
            Ok(())
        };
        match self.0.each_stored(id, sequence.previous(), sequence, note) {
            Ok(()) | Err(Error::NoSession(_)) => Ok(found),
            Err(error) => Err(error),
        }
    }
}

impl Reader {
    /// A subsession's changes are told from its siblings' only in the ledger of the whole tree.
    pub(super) fn diff(&self, query: &Diff, workspace: &Path) -> Result<DiffPage, Refusal> {
        let id = &query.session_id;
        let root = self.root_id(id)?;
        let read_at = self.point("sequence", &root, None)?;
        let goes_on =
            |kept: &Paging| query.after_path.is_some() && kept.root == root && kept.read_at == read_at;
        let kept = self.paging.lock().take().filter(goes_on);
        let ledger = kept.map_or_else(|| self.ledger(&root), |kept| Ok(kept.ledger))?;
        let page =
            ledger.diff(&self.versions, workspace, query, query.turn_id.as_ref().or(ledger.turn_of(id)))?;
        *self.paging.lock() = page.has_more.then_some(Paging { root, read_at, ledger });
        Ok(page)
    }

    pub(super) fn plan_revert(&self, revert: &Revert, root: &Path) -> Result<PlannedRevert, Refusal> {
        let (session, to_sequence) = (&revert.session_id, revert.to_sequence);
        self.plan(session, revert.dry_run, |ledger, planned_at| {
            check_reached("toSequence", to_sequence, planned_at)?;
            let commit = self.read(|journal| Stored(journal).commit_of(session, to_sequence))?.unwrap_or(0);
            let back_to = Moment { commit, sequence: to_sequence };
            ledger.plan(&self.workspace(root), git_branch(root).as_deref(), revert, back_to)
        })
    }

    pub(super) fn plan_hunk(
        &self,
        revert: &RevertHunk,
        root: &Path,
        hidden: &Hidden,
    ) -> Result<PlannedRevert, Refusal> {
        self.plan(&revert.session_id, revert.dry_run, |ledger, planned_at| {
            let mut plan = ledger.plan_hunk(&self.workspace(root), revert)?;
            plan.reverted.to_sequence = planned_at;
            if let Some(hunk) = &mut plan.reverted.hunk {
                self.redactor_for(ledger, root, hidden, [hunk.path.as_str()]).redact(&mut hunk.diff);
            }
            Ok(plan)
        })
    }

    pub fn workspace<'a>(&'a self, root: &'a Path) -> Workspace<'a> {
        let held_open = self.store.as_ref().map(|store| sidekeep_runner::held_open(&store.scratch()));
        Workspace::new(root, &self.versions, held_open.unwrap_or_default())
    }

    /// `work_out` gets the session's ledger and its last event.
    pub(super) fn plan(
        &self,
        session: &SessionId,
        dry_run: Option<bool>,
        work_out: impl FnOnce(&Ledger, Sequence) -> Result<Plan, Refusal>,
    ) -> Result<PlannedRevert, Refusal> {
        if self.read(|journal| journal.summary(session))?.node.is_some() {
            self.session(session)?.check_root("reverted")?;
        }
        // The ledger of a large workspace should be in memory only once.
        self.paging.lock().take();
        let planned_at = self.point("sequence", session, None)?;
        let ledger = self.ledger(session)?;
        let Plan { reverted, mut restoration } = work_out(&ledger, planned_at)?;
        if dry_run != Some(true) {
            self.take_over_from_nodes(&ledger, session)?;
        } else if self.is_awake() {
            let busy = self.session(session)?.check_at_rest("reverted").err();
            restoration.warnings.extend(busy.map(|busy| busy.message));
        }
        Ok(PlannedRevert { session: session.clone(), reverted, planned_at, restoration })
    }

    /// The root is to restore their versions, and to remove the folders that they made.
    fn take_over_from_nodes(&self, ledger: &Ledger, root: &SessionId) -> Result<(), Refusal> {
        if ledger.is_settling() {
            let message = "a subsession is still noting what it changed; try again in a moment";
            return Err(Refusal::new(ErrorCode::ChildrenLive, message));
        }
        if ledger.nodes().next().is_none() {
            return Ok(());
        }
        let shared = self.versions.share(ledger.nodes(), root);
        shared.map_err(|error| Refusal::new(ErrorCode::UndoUnavailable, error.to_string()))
    }

    pub(super) fn ledger(&self, root: &SessionId) -> Result<Ledger, Refusal> {
        self.read(|journal| {
            journal.read_consistently(|journal| Ledger::of(&Stored(journal), &self.versions, root))
        })
    }
}
