//! Keeps what runs equal to what the engine wants to run.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use sidekeep_domain::Environment;
use sidekeep_engine::{Input, Work};

use sidekeep_models::Progress;
use sidekeep_protocol::facts::SystemError;
use sidekeep_protocol::{ErrorCode, Refusal, Sequence, SessionId};
use tokio_util::sync::CancellationToken;
use tracing::info;

use super::Writer;
use super::live::Live;

use crate::workers::{Assignment, Report, Ticket};

/// It stays listed until its result is committed, so a failed commit cannot make it run again.
pub struct RunningJob {
    number: u64,
    work: Work,
    stop: CancellationToken,
    result: Option<Input>,
}

impl Live {
    /// The first result that is not yet committed.
    pub fn take_result(&mut self) -> Option<(u64, Input)> {
        self.abandon_unwanted_jobs();
        self.jobs.iter_mut().find_map(|job| Some((job.number, job.result.take()?)))
    }

    pub fn keep_result(&mut self, number: u64, result: Input) {
        if let Some(job) = self.jobs.iter_mut().find(|job| job.number == number) {
            job.result = Some(result);
        }
    }

    pub fn retire(&mut self, number: u64) {
        self.jobs.retain(|job| job.number != number);
    }

    /// Returns the work that is wanted.
    fn abandon_unwanted_jobs(&mut self) -> Vec<Work> {
        let wanted = self.work();
        let unwanted = self.jobs.extract_if(.., |job| !wanted.iter().any(|work| work.is_same(&job.work)));
        unwanted.for_each(|job| job.stop.cancel());
        wanted
    }
}

impl Writer {
    pub(super) fn reconcile(&mut self, id: &SessionId) {
        let Some(live) = self.sessions.get_mut(id).filter(|live| !live.needs_recovery) else { return };
        let mut missing = Vec::new();
        for work in live.abandon_unwanted_jobs() {
            match live.jobs.iter().find(|job| job.work.is_same(&work)) {
                Some(job) if work.should_stop() => job.stop.cancel(),
                Some(_) => {}
                None => missing.push(work),
            }
        }
        if !live.jobs.iter().any(|job| matches!(job.work, Work::Reply { .. })) {
            live.drafting.end();
        }
        for work in missing {
            self.start(id, work);
        }
    }

    fn start(&mut self, id: &SessionId, work: Work) {
        let Some(live) = self.sessions.get_mut(id) else { return };
        self.jobs_started += 1;
        let (number, stop) = (self.jobs_started, CancellationToken::new());
        if work.should_stop() {
            stop.cancel();
        }
        live.jobs.push(RunningJob { number, work: work.clone(), stop: stop.clone(), result: None });
        let ticket = Ticket { session: id.clone(), number };
        let assignment = self.assignment(ticket.clone(), self.environment(&self.sessions[id]).clone(), stop);
        let Some(assignment) = self.start_mcp_work(assignment, &work) else { return };
        match work {
            Work::Reply { .. } => match self.next_request(id) {
                Ok((model, request)) => self.workers.reply(assignment, model, request),
                Err(refusal) => self.take_report(&ticket, cannot_ask(refusal)),
            },
            Work::Compact { needs_summary: true, .. } => match self.summary_request(id) {
                Ok((model, request)) => self.workers.summarise(assignment, model, request),
                Err(refusal) => self.take_report(&ticket, cannot_ask(refusal)),
            },
            Work::Compact { needs_summary: false, .. } => {
                self.take_report(
                    &ticket,
                    Report::Done(Input::Compacted { summary: String::new(), usage: None }),
                );
            }
            Work::Examine { job, clearance } => self.workers.examine(assignment, job, clearance),
            Work::Perform { job, started, .. } => {
                let spool = self.spool(id, job.sequence);
                self.workers.perform(assignment, job, started, spool);
            }
            Work::ActOnTheTree { job, spawns } => {
                // If the journal refuses the sweep, it refuses the call too, and that is tried again.
                spawns.then(|| self.sweep(id));
                self.take_report(&ticket, Report::Done(Input::ActOnTheTree(job.call_id)));
            }
            Work::Survey { turn, watch } => self.workers.survey(assignment, turn, watch),
            Work::Restore { files, .. } => self.workers.restore(assignment, files),
        }
    }

    pub(super) fn assignment(
        &self,
        ticket: Ticket,
        environment: Arc<Environment>,
        stop: CancellationToken,
    ) -> Assignment {
        let session = &self.sessions[&ticket.session].session;
        Assignment {
            ticket,
            turn: session.open_turn().cloned(),
            root: self.root.clone(),
            config: self.settings.config.clone(),
            environment,
            commands: self.command_context(session),
            stop,
        }
    }

    pub(super) fn take_report(&mut self, Ticket { session: id, number }: &Ticket, report: Report) {
        let Some(live) = self.sessions.get_mut(id) else { return };
        if !live.jobs.iter().any(|job| job.number == *number) {
            return;
        }
        if !matches!(report, Report::Progress(Progress::Retrying { .. })) {
            live.heard_at = Some(Instant::now());
        }
        let result = match report {
            Report::Progress(Progress::Delta { kind, text }) => {
                live.drafting.extend(kind, &text);
                self.save_draft_if_due(id);
                return self.publish(id);
            }
            Report::Progress(Progress::Alive) => return,
            Report::Progress(Progress::Retrying { message }) => return self.retry_reply(id, &message),
            Report::Replied { request_hash, reply } => {
                Input::Replied { id: live.drafting.id(), request_hash, reply }
            }
            Report::Done(result) => result,
        };
        live.keep_result(*number, result);
        self.commit_pending(id);
    }

    fn retry_reply(&mut self, id: &SessionId, message: &str) {
        info!(session = %id, "retrying: {message}");
        // Only the record of a broken attempt is at stake, so a failure here holds nothing up.
        self.decide(id, &Input::Retrying, None).ok();
        if let Some(live) = self.sessions.get_mut(id) {
            live.drafting.end();
        }
        self.publish(id);
        self.tell_audience(id, ErrorCode::ModelUnavailable, message);
    }

    /// Where a started call keeps what must survive the service.
    pub(super) fn spool(&self, id: &SessionId, call: Sequence) -> PathBuf {
        self.store.spool().join(format!("{id}-{call}"))
    }

    /// A crash can fall between a result's commit and the removal of its spool.
    pub(super) fn sweep_spool(&mut self) {
        for entry in fs::read_dir(self.store.spool()).into_iter().flatten().flatten() {
            let name = entry.file_name();
            let Some((id, call)) = name.to_str().and_then(|name| name.rsplit_once('-')) else { continue };
            let (Ok(call), Ok(live)) = (call.parse(), self.live(&id.into())) else { continue };
            if live.session.started_call() != Some(Sequence(call)) {
                self.workers.discard(entry.path());
            }
        }
    }
}

fn cannot_ask(Refusal { code: error_code, message, .. }: Refusal) -> Report {
    Report::Done(Input::ModelFailed(SystemError { error_code, message }))
}
