//! Decides how a command is confined, runs it so, and watches those in the background.

use std::path::Path;
use std::time::Duration;

use sidekeep_domain::{Intent, Shell, ToolOutcome};
use sidekeep_engine::{Job, background_id};
use sidekeep_files::text::add_note;
use sidekeep_permissions::{can_check_out, place_read_by};
use sidekeep_protocol::facts::{Access, Confinement, ToolStatus};
use sidekeep_protocol::{SessionId, limits};
use sidekeep_recorder::{BackEnd, Recording, Watch};
use sidekeep_runner::{BackgroundCommand, Surroundings};
use sidekeep_sandbox::{self as sandbox, Reach, Sandbox};
use sidekeep_tools::note_on_kept_output;
use tokio_util::sync::CancellationToken;
use tracing::warn;

use super::asker::Asker;
use super::broker::{self, Broker};
use super::{Assignment, Workers};
use crate::inbox::Message;
use crate::secrets::note_on_withheld;

impl Assignment {
    pub(super) fn has_a_sandbox(&self) -> bool {
        self.config.settings.sandbox.enabled
            && sandbox::probe(&self.root, self.reach().trusted_path(&self.environment).as_deref()).is_ok()
    }

    pub(super) fn reach(&self) -> Reach {
        Reach::of(&self.root, &self.config.settings.sandbox.writable, &self.environment)
    }

    /// Works out how a command would be confined.
    pub(super) fn plan_command(&self, shell: &Shell) -> Intent {
        let settings = &self.config.settings.sandbox;
        let confinement = match (shell.unsandboxed, shell.network) {
            _ if !self.has_a_sandbox() => Confinement::Unavailable,
            (Some(true), _) => Confinement::Unsandboxed,
            (_, Some(true)) if !settings.network => Confinement::Networked,
            _ => Confinement::Sandboxed,
        };
        let mut intent = Intent::of(Access::Command { command: shell.command.clone(), confinement });
        if matches!(confinement, Confinement::Sandboxed | Confinement::Networked) {
            intent.problem = self.refuse_unsigned(&shell.command);
        }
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
        asker: &Asker,
    ) -> ToolOutcome {
        let Access::Command { confinement, .. } = access else {
            return ToolOutcome::error("the journal does not say how this command was to run");
        };
        let Assignment { root, config, environment, commands, stop, .. } = assignment;
        let (sandbox, is_background) = (self.sandbox(assignment, *confinement), shell.runs_in_background());
        // Nobody would be there to serve a command in the background.
        let listener = (sandbox.is_some() && !is_background)
            .then(|| broker::listen(&commands.scratch.broker()))
            .flatten();
        let sandbox = sandbox.map(|sandbox| Sandbox {
            // A person has let this very command run, and within the scope it could not, say, write git's folder.
            scope: sandbox.scope.filter(|_| !asker.was_granted(access)),
            checks_out: can_check_out(&shell.command),
            logins: assignment.has_logins(asker),
            broker: listener.as_ref().map(|_| commands.scratch.broker()),
            ..sandbox
        });
        if let Some(sandbox) = &sandbox {
            self.layer.hold.take(&sandbox.layer);
        }
        let id = background_id(job.sequence);
        let back_end = self.back_end(assignment, sandbox.is_some()).await;
        // A command in the background is recorded for longer than its call's spool lasts.
        let lasting = Recording::at(commands.recordings.join(&id));
        let is_lasting = is_background && (back_end == BackEnd::Recording || lasting.has_begun());
        let recording = if is_lasting { lasting } else { Self::recording_in(spool) };
        let may_have_started =
            spool.exists() || (is_background && commands.scratch.command(&id).has_started());
        if back_end == BackEnd::Comparing
            && !may_have_started
            && let Err(reason) = self.permit_deletions(assignment, &shell.command, asker).await
        {
            let status = if stop.is_cancelled() { ToolStatus::NotStarted } else { ToolStatus::Denied };
            return ToolOutcome::not_ok(status, reason);
        }

        let consent = config.consent(root);
        let may_change_settings = sandbox.as_ref().is_none_or(|sandbox| sandbox.checks_out);
        let held = match (may_change_settings, is_background) {
            (false, _) => Ok(()),
            (true, false) => consent.hold_settings(spool),
            (true, true) => consent.hold_settings_for_good(),
        };
        if let (Err(refusal), false) = (held, may_have_started) {
            return ToolOutcome::error(format!("the command could not be started: {}", refusal.message));
        }

        let watch = self.watch(assignment, job.sequence, recording.clone());
        let has_a_proxy = sandbox.as_ref().is_some_and(|sandbox| !sandbox.network);
        let network = if has_a_proxy { self.network_order(assignment, &id).await } else { None };
        let surroundings = Surroundings {
            root: root.clone(),
            environment: self.secrets_of(assignment).withhold_credentials(
                config,
                environment,
                &assignment.passed_variables(sandbox.as_ref()),
            ),
            sandbox,
            network,
            deadline: commands.deadline.filter(|_| !is_background),
            recording: self.begin_watch(assignment, &watch, back_end, is_background).await,
        };
        let mut outcome = if is_background {
            commands.scratch.command(&id).start(shell, &surroundings, stop).await
        } else {
            let environment = self.secrets_of(assignment).withhold(config, environment);
            let writable = &config.settings.sandbox.writable;
            tokio::select! {
                never = Broker { root, environment, writable, spool, asker }.serve(listener) => match never {},
                outcome = sidekeep_runner::run_command(shell, &surroundings, spool, stop) => outcome,
                outcome = Self::relay_question(&recording, asker) => outcome,
            }
        };
        if may_change_settings && let Err(refusal) = consent.release_settings(spool) {
            warn!(error = %refusal.message, "cannot release the copy of the workspace's settings");
        }
        if surroundings.sandbox.is_some() {
            self.trim_layer(assignment);
        }
        let is_kept = match is_background {
            true => commands.scratch.command(&id).is_shown_in_part(),
            false => self.keep_output(assignment, &id, spool).await,
        };
        if is_kept {
            add_note(&mut outcome.output, &note_on_kept_output(&id));
        }
        if let Some(note) = note_on_withheld(environment, &surroundings.environment, &shell.command, &outcome)
        {
            add_note(&mut outcome.output, &note);
        }
        let temporary = commands.scratch.temporary();
        let missed_a_file = outcome.error.is_some() && shell.command.contains("/tmp/") && temporary.exists();
        if *confinement == Confinement::Unsandboxed && missed_a_file {
            let note = "Outside the sandbox, /tmp is the machine's. The session's own is";
            add_note(&mut outcome.output, &format!("{note} {}", temporary.display()));
        }
        let runs_on = is_background && outcome.runs_on();
        if is_lasting && runs_on {
            return outcome;
        }
        let watch = Watch { recording: recording.move_to(Self::recording_in(spool)), ..watch };
        let could_not_start =
            back_end == BackEnd::Recording && !watch.recording.has_begun() && outcome.exit_code.is_none();
        if outcome.status != ToolStatus::NotStarted && !could_not_start {
            self.finish_watch(watch, &mut outcome).await;
        }
        if let Some(sandbox) = surroundings.sandbox.as_ref().filter(|_| !runs_on) {
            assignment.offer_logins(sandbox, asker, &mut outcome).await;
        }
        if runs_on {
            let why = "it runs on in the background, where only a recorded command's changes are seen";
            outcome.changes.get_or_insert_default().incomplete.get_or_insert_with(|| why.to_owned());
        }
        outcome
    }

    /// Moves output that was cut out of the call's spool, which goes with its result. Says whether any is kept.
    async fn keep_output(&self, assignment: &Assignment, id: &str, spool: &Path) -> bool {
        let (scratch, secrets) = (assignment.commands.scratch.clone(), self.secrets_of(assignment));
        let (id, spool) = (id.to_owned(), spool.to_owned());
        let keep = move || {
            let Some(mut text) = sidekeep_runner::output_if_cut(&spool) else { return false };
            secrets.redact(&mut text);
            scratch
                .keep_output(&id, &text)
                .inspect_err(|error| warn!(%error, "cannot keep a command's output"))
                .is_ok()
        };
        self.runtime.spawn_blocking(keep).await.unwrap_or(false)
    }

    /// After `pause`, waits for its end and reports that.
    pub fn watch_command(
        &self,
        (session, id): (SessionId, String),
        (command, recording): (BackgroundCommand, Recording),
        pause: Duration,
        stop: CancellationToken,
    ) {
        let inbox = self.inbox.clone();
        self.runtime.spawn(async move {
            stop.run_until_cancelled(tokio::time::sleep(pause)).await;
            let message = command.watch(&stop).await;
            tokio::task::spawn_blocking(move || recording.recover()).await.ok();
            inbox.send(Message::CommandEnded { session, id, message });
        });
    }

    pub(super) fn sandbox(&self, assignment: &Assignment, confinement: Confinement) -> Option<Sandbox> {
        let settings = &assignment.config.settings.sandbox;
        let network = match confinement {
            Confinement::Sandboxed => settings.network,
            Confinement::Networked => true,
            Confinement::Unsandboxed | Confinement::Unavailable => return None,
        };
        let opened =
            assignment.config.settings.permissions.allow.iter().filter_map(|rule| place_read_by(rule));
        Some(Sandbox {
            network,
            writable: settings.writable.clone(),
            readable: assignment.config.readable_places().into_iter().chain(opened).collect(),
            checks_out: false,
            logins: false,
            broker: None,
            layer: self.layer(),
            scope: assignment.commands.scope.clone(),
            temporary: assignment.commands.scratch.temporary(),
            config_file: self.folders.config_file.clone(),
            state: self.folders.state.clone(),
        })
    }
}
