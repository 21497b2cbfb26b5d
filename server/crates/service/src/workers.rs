//! Carries out the work that the engine wants, off the writer's thread, and reports back to it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use sidekeep_config::Config;
use sidekeep_domain::{Endpoint, Environment, Reply, ToolCall, ToolOutcome};
use sidekeep_engine::{Clearance, Input, Job};
use sidekeep_models::{Models, Progress, Request};
use sidekeep_protocol::facts::{Access, FileChange, SystemError};
use sidekeep_protocol::{Digest, SessionId};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use crate::secrets::Secrets;
use crate::writer::{Inbox, Message};

/// Names one start of one piece of work, so that a late report of abandoned work is known for what it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ticket {
    pub session: SessionId,
    pub number: u64,
}

pub enum Report {
    Progress(Progress),
    Replied { request_hash: Digest, reply: Reply },
    Done(Input),
}

/// What a piece of work may use.
pub struct Assignment {
    pub ticket: Ticket,
    pub root: PathBuf,
    pub config: Arc<Config>,
    /// That of the client that asked for the turn.
    pub environment: Arc<Environment>,
    pub stop: CancellationToken,
}

impl Assignment {
    fn secrets(&self) -> Secrets {
        Secrets::of(&self.config, &self.environment)
    }

    fn finished(&self, job: Job, mut outcome: ToolOutcome) -> Input {
        self.secrets().redact_outcome(&mut outcome);
        Input::Finished { call: job.call_id, outcome }
    }
}

pub struct Workers {
    runtime: Handle,
    inbox: Inbox,
    models: Models,
}

impl Workers {
    pub fn new(runtime: Handle, inbox: Inbox) -> Self {
        Self { runtime, inbox, models: Models::default() }
    }

    pub fn reply(&self, assignment: Assignment, endpoint: Endpoint, request: Request) {
        let (models, report) = (self.models.clone(), self.reporter(&assignment));
        self.runtime.spawn(async move {
            let secrets = assignment.secrets();
            let on_progress = |mut progress| {
                if let Progress::Retrying { message } = &mut progress {
                    secrets.redact(message);
                }
                report(Report::Progress(progress));
            };
            match assignment.stop.run_until_cancelled(models.complete(&endpoint, &request, on_progress)).await
            {
                Some(Ok(reply)) => report(Report::Replied { request_hash: request.hash, reply }),
                Some(Err(SystemError { error_code, mut message })) => {
                    secrets.redact(&mut message);
                    report(Report::Done(Input::ModelFailed(SystemError { error_code, message })));
                }
                None => {}
            }
        });
    }

    pub fn examine(&self, assignment: Assignment, job: Job, clearance: Clearance) {
        let report = self.reporter(&assignment);
        self.runtime.spawn_blocking(move || report(Report::Done(examine(&assignment, job, &clearance))));
    }

    pub fn perform(&self, assignment: Assignment, job: Job, change: Option<FileChange>, spool: PathBuf) {
        let report = self.reporter(&assignment);
        match job.call() {
            Ok(ToolCall::Shell(shell)) => drop(self.runtime.spawn(async move {
                let Assignment { root, config, environment, stop, .. } = &assignment;
                let environment = assignment.secrets().withhold(config, environment);
                let outcome =
                    sidekeep_tools::run_command(root, &shell, &environment, &spool, stop.clone()).await;
                report(Report::Done(assignment.finished(job, outcome)));
            })),
            call => drop(self.runtime.spawn_blocking(move || {
                let outcome = change_file(&assignment, call, change.as_ref(), &spool);
                report(Report::Done(assignment.finished(job, outcome)));
            })),
        }
    }

    pub fn discard(&self, spool: PathBuf) {
        self.runtime.spawn_blocking(move || sidekeep_tools::discard_spool(&spool));
    }

    fn reporter(&self, assignment: &Assignment) -> impl Fn(Report) + Send + Sync + use<> {
        let (inbox, ticket) = (self.inbox.clone(), assignment.ticket.clone());
        move |report| inbox.send(Message::Reported(ticket.clone(), Box::new(report)))
    }
}

fn examine(assignment: &Assignment, job: Job, clearance: &Clearance) -> Input {
    let Assignment { root, stop, .. } = assignment;
    let examined = job.call().map_err(ToolOutcome::error).and_then(|call| {
        let intent = sidekeep_tools::examine(root, &call)?;
        Ok((call, intent))
    });
    let (call, mut intent) = match examined {
        Ok(examined) => examined,
        Err(outcome) => return assignment.finished(job, outcome),
    };
    let is_free_read = matches!(intent.access, Access::Read { .. }) && clearance.allows(&intent.access);
    if is_free_read && intent.problem.is_none() {
        return assignment.finished(job, sidekeep_tools::look(root, &call, stop));
    }
    assignment.secrets().redact_intent(&call, &mut intent);
    Input::Examined { call: job.call_id, intent }
}

fn change_file(
    Assignment { root, stop, .. }: &Assignment,
    call: Result<ToolCall, String>,
    change: Option<&FileChange>,
    spool: &Path,
) -> ToolOutcome {
    match (call, change) {
        (Ok(call), Some(change)) => {
            sidekeep_tools::change_file(root, &call, change, spool, stop.is_cancelled())
        }
        (Ok(_), None) => ToolOutcome::error("the journal does not say what this call was to change"),
        (Err(error), _) => ToolOutcome::error(error),
    }
}
