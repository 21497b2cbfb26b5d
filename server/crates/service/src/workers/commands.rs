//! Decides how a command is confined, runs it so, and watches those in the background.

use std::path::Path;
use std::time::Duration;

use sidekeep_config::Consent;
use sidekeep_domain::{Intent, Shell, ToolOutcome};
use sidekeep_engine::{Job, background_id};
use sidekeep_files::text::add_note;
use sidekeep_host::os::BackEnds;
use sidekeep_permissions::place_read_by;
use sidekeep_protocol::facts::{Access, Confinement, ToolStatus};
use sidekeep_protocol::limits;
use sidekeep_recorder::{BackEnd, Recording, Watch};
use sidekeep_runner::Surroundings;
use sidekeep_sandbox::{self as sandbox, Reach, Sandbox};
use sidekeep_tools::note_on_kept_output;
use tracing::warn;

use super::asker::Asker;
use super::broker::{self, Approver, Broker};
use super::watching::Means;
use super::{Assignment, Workers};
use crate::executor::{CommandWatch, Executor};
use crate::inbox::Message;
use crate::secrets::note_on_withheld;

/// A shorter command needs no socket for signing and SSH. A stand-in that comes sooner tries again.
const BEFORE_GIT_CAN_CALL: Duration = Duration::from_millis(10);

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
            // Under Seatbelt a server can listen only on the machine's network, and undo cannot follow a command
            // that runs on. Either is worth a question.
            _ if shell.runs_in_background() && BackEnds::current() == BackEnds::Portable => {
                Confinement::Networked
            }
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
        let sandbox = self.sandbox(assignment, *confinement);
        let is_background = shell.runs_in_background();
        let id = background_id(job.sequence);
        let in_background = commands.scratch.command(&id);
        let (own_folder, broker_folder) = match is_background {
            true => (in_background.folder(), in_background.broker()),
            false => (spool, commands.scratch.broker()),
        };
        let logins = sandbox.is_some() && assignment.has_logins(asker);
        let network = async {
            sandbox.as_ref().filter(|sandbox| !sandbox.network)?;
            self.network_order(assignment, &id, !logins).await
        };
        let (network, Means { trusted_path, confiner, back_end }) =
            tokio::join!(network, self.means(assignment, sandbox.is_some()));
        let consent = config.consent(root);
        let settings_are_tracked =
            sandbox.is_some() && self.tracks_settings(assignment, &consent.settings).await;
        let sandbox = sandbox.map(|sandbox| Sandbox {
            // A person has let this very command run, and within the scope it could not, say, write git's folder.
            scope: sandbox.scope.filter(|_| !asker.was_granted(access)),
            settings_are_tracked,
            is_recorded: back_end == BackEnd::Recording,
            logins,
            broker: sidekeep_host::create_private(&broker_folder).is_ok().then(|| broker_folder.clone()),
            ..sandbox
        });
        if let Some(sandbox) = &sandbox {
            self.layer.hold.take(&sandbox.layer);
        }
        // A command in the background is recorded for longer than its call's spool lasts.
        let lasting = Recording::at(commands.recordings.join(&id));
        let is_lasting = is_background && (back_end == BackEnd::Recording || lasting.has_begun());
        let recording = if is_lasting { lasting } else { Self::recording_in(spool) };
        let may_have_started = spool.exists() || (is_background && in_background.has_started());
        if back_end == BackEnd::Comparing
            && !may_have_started
            && let Err(reason) = self.permit_deletions(assignment, &shell.command, asker).await
        {
            return not_permitted(assignment, reason);
        }

        let may_change_settings = sandbox.is_none() || settings_are_tracked;
        let held = if may_change_settings { consent.hold_settings(own_folder) } else { Ok(()) };
        if let (Err(refusal), false) = (held, may_have_started) {
            return ToolOutcome::error(format!("the command could not be started: {}", refusal.message));
        }

        let watch = self.watch(assignment, job.sequence, recording.clone(), sandbox.as_ref());
        let order = self.begin_watch(assignment, &watch, back_end, is_background).await;
        let mut surroundings = Surroundings {
            root: root.clone(),
            environment: assignment.variables_for_a_command(&self.secrets_of(assignment), sandbox.as_ref()),
            sandbox,
            confiner,
            trusted_path,
            network,
            deadline: commands.deadline.filter(|_| !is_background),
            recording: order,
            tree: commands.roots_turn.as_ref().map_or(&assignment.ticket.session, |turn| &turn.root).clone(),
            idle: self.idle_runners.clone(),
        };
        if let Some(sandbox) = surroundings.sandbox.as_mut().filter(|_| !may_have_started) {
            match self.files_to_lock(assignment, &shell.command, asker).await {
                Ok(files) => sandbox.unkept = files,
                Err(refusal) => {
                    if may_change_settings {
                        release_settings(&consent, own_folder);
                    }
                    return not_permitted(assignment, refusal);
                }
            }
        }
        let mut outcome = if is_background {
            // It is served by whoever watches it, and its git waits until then.
            in_background.start(shell, &surroundings, stop).await
        } else {
            let environment = self.secrets_of(assignment).withhold(config, environment);
            let (writable, approver) = (&config.settings.sandbox.writable, Approver::ThroughItsCall(asker));
            let serve = async {
                tokio::time::sleep(BEFORE_GIT_CAN_CALL).await;
                let listener = surroundings.sandbox.as_ref().and_then(|_| broker::listen(&broker_folder));
                Broker { root, environment, writable, spool, approver }.serve(listener).await
            };
            tokio::select! {
                outcome = sidekeep_runner::run_command(shell, &surroundings, spool, stop) => outcome,
                never = serve => match never {},
                outcome = Self::relay_question(&recording, asker) => outcome,
            }
        };
        let runs_on = is_background && outcome.runs_on();
        if may_change_settings && !runs_on {
            release_settings(&consent, own_folder);
        }
        if surroundings.sandbox.is_some() {
            self.trim_layer(assignment);
        }
        let is_kept = match is_background {
            true => in_background.is_shown_in_part(),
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
            assignment.offer_to_unlock(sandbox, &shell.command, asker, &mut outcome).await;
        }
        if runs_on {
            let why = "it runs on in the background, where only a recorded command's changes are seen";
            outcome.changes.get_or_insert_default().incomplete.get_or_insert_with(|| why.to_owned());
        }
        outcome
    }

    /// Moves output that was cut out of the call's spool, which goes with its result. Says whether any is kept.
    async fn keep_output(&self, assignment: &Assignment, id: &str, spool: &Path) -> bool {
        let Some(read_output) = sidekeep_runner::output_if_cut(spool) else { return false };
        let (scratch, secrets) = (assignment.commands.scratch.clone(), self.secrets_of(assignment));
        let id = id.to_owned();
        let keep = move || {
            let mut text = read_output();
            secrets.redact(&mut text);
            scratch
                .keep_output(&id, &text)
                .inspect_err(|error| warn!(%error, "cannot keep a command's output"))
                .is_ok()
        };
        self.runtime.spawn_blocking(keep).await.unwrap_or(false)
    }

    async fn tracks_settings(&self, assignment: &Assignment, settings: &Path) -> bool {
        if !settings.exists() {
            return false;
        }
        let (assignment, settings) = (assignment.clone(), settings.to_owned());
        let ask = move || {
            let Assignment { root, environment, .. } = &assignment;
            sandbox::tracks_settings(root, &settings, || assignment.reach().git(root, environment))
        };
        self.runtime.spawn_blocking(ask).await.unwrap_or(false)
    }

    /// After the pause, serves its git until it ends, and reports that.
    pub fn watch_command(&self, watch: CommandWatch) {
        let CommandWatch { session, id, command, recording, pause, stop, root, config, environment, mailbox } =
            watch;
        let environment = self.secrets(&config, &environment).withhold(&config, &environment);
        let inbox = self.inbox.clone();
        self.runtime.spawn(async move {
            stop.run_until_cancelled(tokio::time::sleep(pause)).await;
            let listener = command.broker().exists().then(|| broker::listen(&command.broker())).flatten();
            let broker = Broker {
                root: &root,
                environment,
                writable: &config.settings.sandbox.writable,
                spool: command.folder(),
                approver: Approver::ByMailbox { mailbox, session: &session, id: &id },
            };
            let message = tokio::select! {
                never = broker.serve(listener) => match never {},
                message = command.watch(&stop) => message,
            };
            release_settings(&config.consent(&root), command.folder());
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
            settings_are_tracked: false,
            is_recorded: false,
            logins: false,
            unkept: Vec::new(),
            broker: None,
            layer: self.layer(),
            scope: assignment.commands.scope.clone(),
            temporary: assignment.commands.scratch.temporary(),
            config_file: self.folders.config_file.clone(),
            state: self.folders.state.clone(),
        })
    }
}

/// A call that was stopped while it waited for an answer has not been denied.
fn not_permitted(assignment: &Assignment, reason: String) -> ToolOutcome {
    let status = if assignment.stop.is_cancelled() { ToolStatus::NotStarted } else { ToolStatus::Denied };
    ToolOutcome::not_ok(status, reason)
}

fn release_settings(consent: &Consent, command: &Path) {
    if let Err(refusal) = consent.release_settings(command) {
        warn!(error = %refusal.message, "cannot release the copy of the workspace's settings");
    }
}
