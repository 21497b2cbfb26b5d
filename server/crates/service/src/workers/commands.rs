//! Decides how a command is confined, runs it so, and watches those in the background.

use std::path::Path;
use std::time::Duration;

use sidekeep_domain::{Intent, Shell, ToolOutcome};
use sidekeep_engine::{Job, background_id};
use sidekeep_protocol::facts::{Access, Confinement};
use sidekeep_protocol::{SessionId, limits};
use sidekeep_runner::{BackgroundCommand, Surroundings};
use sidekeep_sandbox::{self as sandbox, Sandbox};
use tokio_util::sync::CancellationToken;
use tracing::warn;

use super::{Assignment, Workers};
use crate::inbox::Message;

impl Assignment {
    /// Works out how a command would be confined.
    pub(super) fn plan_command(&self, shell: &Shell) -> Intent {
        let settings = &self.config.settings.sandbox;
        let works = || sandbox::probe(&self.root, self.environment.get("PATH")).is_ok();
        let confinement = match (shell.unsandboxed, shell.network) {
            _ if !settings.enabled || !works() => Confinement::Unavailable,
            (Some(true), _) => Confinement::Unsandboxed,
            (_, Some(true)) if !settings.network => Confinement::Networked,
            _ => Confinement::Sandboxed,
        };
        let mut intent = Intent::of(Access::Command { command: shell.command.clone(), confinement });
        let limit = limits::BACKGROUND_COMMANDS;
        if shell.runs_in_background() && self.commands.in_background >= limit {
            intent.problem = Some(format!("{limit} commands already run in the background. Stop one first"));
        }
        intent
    }
}

impl Workers {
    /// `access` is what was allowed, whatever the settings say by now.
    pub(super) async fn run_command(
        &self,
        assignment: &Assignment,
        job: &Job,
        shell: &Shell,
        access: &Access,
        spool: &Path,
    ) -> ToolOutcome {
        let Access::Command { confinement, .. } = access else {
            return ToolOutcome::error("the journal does not say how this command was to run");
        };
        self.take_baseline(assignment).await;
        let Assignment { root, config, environment, commands, stop, .. } = assignment;
        let surroundings = Surroundings {
            root: root.clone(),
            environment: self.secrets_of(assignment).withhold(config, environment),
            sandbox: self.sandbox(assignment, *confinement),
            deadline: commands.deadline.filter(|_| !shell.runs_in_background()),
        };
        if shell.runs_in_background() {
            commands.scratch.command(&background_id(job.sequence)).start(shell, &surroundings, stop).await
        } else {
            sidekeep_runner::run_command(shell, &surroundings, spool, stop).await
        }
    }

    /// After `pause`, waits for its end and reports that.
    pub fn watch_command(
        &self,
        (session, id): (SessionId, String),
        command: BackgroundCommand,
        pause: Duration,
        stop: CancellationToken,
    ) {
        let inbox = self.inbox.clone();
        self.runtime.spawn(async move {
            stop.run_until_cancelled(tokio::time::sleep(pause)).await;
            let message = command.watch(&stop).await;
            inbox.send(Message::CommandEnded { session, id, message });
        });
    }

    fn sandbox(&self, assignment: &Assignment, confinement: Confinement) -> Option<Sandbox> {
        let settings = &assignment.config.settings.sandbox;
        let network = match confinement {
            Confinement::Sandboxed => settings.network,
            Confinement::Networked => true,
            Confinement::Unsandboxed | Confinement::Unavailable => return None,
        };
        Some(Sandbox {
            network,
            writable: settings.writable.clone(),
            scope: assignment.commands.scope.clone(),
            temporary: assignment.commands.scratch.temporary(),
            config_file: self.folders.config_file.clone(),
            state: self.folders.state.clone(),
        })
    }

    pub(super) async fn take_baseline(&self, assignment: &Assignment) {
        let Assignment { ticket, turn: Some(turn), root, stop, .. } = assignment.clone() else { return };
        let versions = self.reader.versions.clone();
        let baseline =
            self.runtime.spawn_blocking(move || versions.take_baseline(&ticket.session, &turn, &root, &stop));
        // The survey at the turn's end tells the user that undo lacks these changes.
        if let Ok(Err(error)) = baseline.await {
            warn!(%error, "cannot take a baseline");
        }
    }
}
