//! Reverts, and copies of a session.

use sidekeep_domain::ToolOutcome;
use sidekeep_protocol::facts::{
    Answer, Ending, FilesRestored, OnApproval, Reason, Reverted, SessionEvent, ToolStatus,
};
use sidekeep_protocol::{Refusal, Sequence};

use super::Decider;
use crate::state::{Hold, Progress};

impl Decider<'_> {
    /// The files were chosen as of `planned_at`.
    pub(super) fn revert(&mut self, reverted: &Reverted, planned_at: Sequence) -> Result<(), Refusal> {
        self.progress.check_root("reverted")?;
        if self.progress.is_busy() || self.progress.last_activity > planned_at {
            return Err(self.progress.busy("reverted"));
        }
        if reverted.conversation || reverted.changes_files() {
            self.push(None, None, reverted.clone().into());
        }
        Ok(())
    }

    pub(super) fn restored(&mut self, restored: &FilesRestored) {
        if let Some((revert, _)) = self.progress.restoring.clone() {
            self.push(None, Some(revert), restored.clone().into());
        }
    }

    /// Whatever the original was in the middle of, the copy is at rest: it must neither run the original's
    /// calls again nor act on a file that someone sent.
    pub(super) fn copied(&mut self, origin: &SessionEvent) {
        let Progress { queue, grants, last_options, background, verify, .. } = &self.progress;
        let runs_a_check = verify.is_some() || last_options.verify.is_some();
        let allows_anything =
            runs_a_check || !grants.is_empty() || last_options.on_approval == Some(OnApproval::Allow);
        let is_at_work = self.progress.is_busy() || !queue.is_empty() || !background.running().is_empty();
        if *origin == SessionEvent::Imported && !is_at_work && !allows_anything {
            return;
        }
        let mark = self.push(None, None, origin.clone().into());
        self.close_background_question(Answer::Withdrawn, None);
        self.drop_queued(Reason::Copied, |_| true);
        let Some(turn) = self.turn().cloned() else { return };
        self.withdraw_question();
        if let Some(call) = turn.started_call() {
            let error = "the session was copied while this ran; check what came of it";
            self.settle(&call.id, ToolOutcome::not_ok(ToolStatus::Unknown, error));
        }
        let interrupted = self.abandon_calls(Reason::Copied);
        let (source, ending) = match turn.hold {
            Some(Hold::Closing { source, ending }) => (source, ending),
            None if turn.is_answered && !turn.is_awaiting && self.progress.member.is_none() => {
                (turn.cause, Ending::SUCCESS)
            }
            _ => (mark, interrupted),
        };
        self.emit_from(&source, SessionEvent::TurnEnded(ending));
    }
}
