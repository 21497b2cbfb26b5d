//! Examines and performs the calls of any tool.

use std::path::PathBuf;
use std::sync::Arc;

use sidekeep_domain::{Ask, Effect, ToolOutcome};
use sidekeep_engine::{Clearance, Input, Job, Standing};
use sidekeep_protocol::facts::{Access, ToolStarted, ToolStatus};
use sidekeep_tools::{Host, Step};
use tokio::sync::watch;

use super::asker::Asker;
use super::host::{CallHost, Phase};
use super::{Assignment, Report, Workers};
use crate::executor::McpTarget;

impl Workers {
    pub fn examine(&self, assignment: Assignment, job: Job, mcp: Option<McpTarget>, clearance: Clearance) {
        let job = with_home(job, &assignment);
        let phase = Phase::Examining(clearance);
        let host = CallHost { workers: self.clone(), assignment: assignment.clone(), job, mcp, phase };
        self.on_a_thread(assignment, move |workers, assignment| {
            let tool = host.tool().ok_or_else(|| "this tool is no longer on offer".to_owned());
            let step = tool.and_then(|tool| tool.examine(host.call()));
            let call = host.job.call_id.clone();
            let only_reads = sidekeep_tools::catalog().effect_of(&host.job.name) == Effect::Reads;
            match step.unwrap_or_else(|error| Step::Done(ToolOutcome::error(error))) {
                Step::Done(outcome) => workers.finished(assignment, &host.job, outcome),
                // The engine would only have such a call examined again, for ever.
                Step::Needs(intent)
                    if only_reads && intent.problem.is_none() && host.allows(&intent.access) =>
                {
                    let error = "this tool says that it only reads, so it cannot be started";
                    workers.finished(assignment, &host.job, ToolOutcome::error(error))
                }
                Step::Needs(mut intent) => {
                    // The engine ends such a call, and the reply's earlier edits have waited for this one.
                    let problem = std::iter::once(&mut intent.problem)
                        .chain(intent.others.iter_mut().map(|it| &mut it.problem));
                    if let Some(problem) = problem.flatten().last().filter(|_| !host.job.edits_follow) {
                        workers.buffers.tell_of_new_errors(assignment.scene(), problem);
                    }
                    intent.change_each_part(|part| {
                        part.access = host.guard_own_files(part.access.clone());
                        part.rules.extend(host.rule_to_open(&part.access));
                        let file = match &part.access {
                            Access::Read { path, .. } | Access::Write { path, .. } => Some(path.as_str()),
                            _ => None,
                        };
                        if file.is_some() || part.change.is_some() || part.problem.is_some() {
                            workers.guard(assignment, file).redact_intent(part);
                        }
                    });
                    Input::Examined { call, intent }
                }
                Step::Asks(inquiry) => Input::Ask { call, ask: Ask::Inquiry(inquiry) },
            }
        });
    }

    pub fn perform(
        &self,
        assignment: Assignment,
        job: Job,
        mcp: Option<McpTarget>,
        started: Arc<ToolStarted>,
        spool: PathBuf,
        standing: watch::Receiver<Standing>,
    ) {
        let job = with_home(job, &assignment);
        let raise = {
            let (workers, assignment, call) = (self.clone(), assignment.clone(), job.call_id.clone());
            move |ask| workers.report(&assignment, Report::Asks(Input::Ask { call: call.clone(), ask }))
        };
        let asker = Asker::new(standing, assignment.stop.clone(), raise);
        let phase = Phase::Performing { spool: spool.clone(), asker: asker.clone() };
        let host = CallHost { workers: self.clone(), assignment, job, mcp, phase };
        self.runtime.spawn(async move {
            let mut outcome = match host.tool() {
                Some(tool) if matches!(started.access, Access::Command { .. }) => tokio::select! {
                    outcome = tool.perform(host.call(), &started) => outcome,
                    never = host.workers.relay_output(&host.assignment, host.job.sequence, &spool) => match never {},
                },
                Some(tool) => tool.perform(host.call(), &started).await,
                None => ToolOutcome::not_ok(
                    ToolStatus::Unknown,
                    "the call may have started, but its tool is no longer on offer; check what came of it",
                ),
            };
            outcome.blocked_on = asker.blocked_on().map(Box::new);
            let CallHost { workers, assignment, job, .. } = host;
            workers.on_a_thread(assignment, move |workers, assignment| {
                workers.finished(assignment, &job, outcome)
            });
        });
    }

    pub fn discard(&self, spool: PathBuf) {
        self.runtime.spawn_blocking(move || {
            sidekeep_sandbox::delete_apples_folders(&spool);
            sidekeep_files::discard_spool(&spool);
        });
    }

    fn finished(&self, assignment: &Assignment, job: &Job, mut outcome: ToolOutcome) -> Input {
        if !job.edits_follow && !assignment.stop.is_cancelled() {
            self.buffers.tell_of_new_errors(assignment.scene(), &mut outcome.output);
        }
        let refused = assignment.commands.scratch.refused_credential();
        if let Some(name) = std::fs::read_to_string(&refused).ok().filter(|name| !name.is_empty()) {
            outcome.blocked_on.get_or_insert_with(|| Access::Credential { name }.into());
            std::fs::remove_file(refused).ok();
        }
        if let Some(command) = job.params["command"].as_str() {
            let folder = assignment.root.join(job.params["workdir"].as_str().unwrap_or_default());
            self.reader.secret_files.lock().learn_those_named(&folder, command);
        }
        self.reader.secret_files.lock().learn_those_quoted(&assignment.root, &outcome.output);
        let guard = self.guard(assignment, outcome.seen.as_ref().map(|seen| seen.path.as_str()));
        guard.redact_outcome(&mut outcome);
        Input::Finished { call: job.call_id.clone(), outcome }
    }
}

/// A `~` stands for the home folder of the client that prompted, as it does in that client's commands.
fn with_home(job: Job, assignment: &Assignment) -> Job {
    let home = assignment.environment.get("HOME");
    match home.and_then(|home| sidekeep_tools::with_home(&job.name, &job.params, home)) {
        Some(params) => Job { params: Arc::new(params), ..job },
        None => job,
    }
}
