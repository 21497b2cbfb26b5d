//! Examines and performs tool calls.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use sidekeep_domain::{ToolCall, ToolOutcome};
use sidekeep_engine::{Clearance, Input, Job};
use sidekeep_protocol::facts::{Access, FileChange, Place, ToolStarted};
use tracing::warn;

use super::{Assignment, Report, Workers};

impl Workers {
    pub fn examine(&self, assignment: Assignment, job: Job, clearance: Clearance) {
        self.on_a_thread(assignment, move |workers, assignment| {
            workers
                .look_into(assignment, &job, &clearance)
                .unwrap_or_else(|outcome| workers.finished(assignment, job, outcome))
        });
    }

    pub fn perform(&self, assignment: Assignment, job: Job, started: Arc<ToolStarted>, spool: PathBuf) {
        if let Ok(ToolCall::Shell(shell)) = job.call() {
            let workers = self.clone();
            self.runtime.spawn(async move {
                let outcome = workers.run_command(&assignment, &job, &shell, &started.access, &spool).await;
                workers.report(&assignment, Report::Done(workers.finished(&assignment, job, outcome)));
            });
            return;
        }
        self.on_a_thread(assignment, move |workers, assignment| {
            let outcome = match (job.call(), &started.change) {
                (Ok(call), Some(change)) => workers.change_file(assignment, &call, change, &spool),
                (Ok(_), None) => ToolOutcome::error("the journal does not say what this call was to change"),
                (Err(error), _) => ToolOutcome::error(error),
            };
            workers.finished(assignment, job, outcome)
        });
    }

    pub fn discard(&self, spool: PathBuf) {
        self.runtime.spawn_blocking(move || sidekeep_files::discard_spool(&spool));
    }

    pub(super) fn finished(&self, assignment: &Assignment, job: Job, mut outcome: ToolOutcome) -> Input {
        self.secrets_of(assignment).redact_outcome(&mut outcome);
        Input::Finished { call: job.call_id, outcome }
    }

    /// Ends in an outcome if the call needs no decision.
    fn look_into(
        &self,
        assignment: &Assignment,
        job: &Job,
        clearance: &Clearance,
    ) -> Result<Input, ToolOutcome> {
        let Assignment { ticket, root, stop, .. } = assignment;
        let call = job.call().map_err(ToolOutcome::error)?;
        if let ToolCall::Recall(recall) = &call {
            return Err(self.reader.recall(&ticket.session, job.sequence, recall));
        }
        if let ToolCall::Background(call) = &call {
            let command = assignment.commands.scratch.command(&call.id);
            return Err(self.runtime.block_on(command.inspect(call.stop == Some(true))));
        }
        let mut intent = self.buffers.examine(assignment.scene(), &call)?;
        self.guard_own_files(root, &mut intent.access);
        if let ToolCall::Shell(shell) = &call {
            assignment.confine(shell, &mut intent);
        }
        let is_free_read = matches!(intent.access, Access::Read { .. }) && clearance.allows(&intent.access);
        if is_free_read && intent.problem.is_none() {
            return Err(self.buffers.look(assignment.scene(), &call, &clearance.lets_search(), stop));
        }
        self.secrets_of(assignment).redact_intent(&call, &mut intent);
        Ok(Input::Examined { call: job.call_id.clone(), intent })
    }

    /// A workspace can hold the user's settings and state, as a home folder does.
    fn guard_own_files(&self, root: &Path, access: &mut Access) {
        let (Access::Read { path, place } | Access::Write { path, place }) = access else { return };
        if *place == Place::Workspace && self.folders.hold(&root.join(path)) {
            *place = Place::Protected;
        }
    }

    fn change_file(
        &self,
        assignment: &Assignment,
        call: &ToolCall,
        change: &FileChange,
        spool: &Path,
    ) -> ToolOutcome {
        let Assignment { ticket, root, stop, .. } = assignment;
        let holder = sidekeep_undo::Holder::outside_turns(&ticket.session);
        let keep = || self.reader.versions.keep_change(&holder, root, change).map(drop);
        let kept = keep();
        // Even then, a change that was made before a crash must be found and reported.
        let stopping = stop.is_cancelled() || kept.is_err();
        let outcome = self.buffers.change_file(assignment.scene(), call, change, spool, stopping);
        if let (Err(error), None) = (kept, &outcome.seen) {
            let path = &change.path;
            return ToolOutcome::error(format!(
                "cannot keep {path} for undo, so it was not changed: {error}"
            ));
        }
        keep().unwrap_or_else(|error| warn!(%error, "cannot keep a file's new version"));
        outcome
    }
}
