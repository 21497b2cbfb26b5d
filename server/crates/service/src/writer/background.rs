//! Keeps the commands in the background equal to those that the sessions list, and clears up after commands.

use std::collections::BTreeMap;
use std::fs;
use std::sync::Arc;
use std::time::Duration;

use sidekeep_domain::Environment;
use sidekeep_engine::{Chore, Session, background_id};
use sidekeep_protocol::{SessionId, SessionSummary, Status};
use sidekeep_recorder::Recording;
use tokio_util::sync::CancellationToken;

use super::context::Context;
use super::recordings;
use super::sessions::Sessions;
use crate::executor::{CommandWatch, Errand};

/// The pause before another attempt to record a command's end.
const RETRY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct BackgroundCommands {
    /// The commands that have not been seen to end, each with the means to stop it.
    watched: BTreeMap<(SessionId, String), CancellationToken>,
}

impl BackgroundCommands {
    pub fn is_empty(&self) -> bool {
        self.watched.is_empty()
    }

    /// Watches the commands that the session lists, and stops those that it lists no longer.
    pub fn reconcile(&mut self, id: &SessionId, sessions: &Sessions, context: &Context) {
        let session = sessions.session(id);
        let listed = session.map(Session::background).unwrap_or_default();
        for ((owner, name), stop) in &self.watched {
            if owner == id && !listed.iter().any(|command| command.id == *name) {
                stop.cancel();
            }
        }
        for command in listed {
            self.watch(id.clone(), command.id.clone(), Duration::ZERO, sessions.environment(id), context);
        }
        // A child can close in the very decision that lists its command, which is then never watched.
        if let Some(closed_child) =
            session.filter(|session| session.briefed().is_some() && !session.is_busy())
        {
            stop_unlisted(closed_child, context);
        }
    }

    pub fn record_end(
        &mut self,
        session: SessionId,
        id: String,
        message: String,
        sessions: &mut Sessions,
        context: &Context,
    ) {
        self.watched.remove(&(session.clone(), id.clone()));
        recordings::collect(sessions, context);
        let is_listed = sessions.session(&session).is_some_and(|session| session.runs_in_background(&id));
        let end = Chore::EndCommand { id: id.clone(), message };
        if is_listed && sessions.record(&session, end, None).is_err() {
            self.watch(session, id, RETRY, &Arc::default(), context);
        }
    }

    /// Takes up what the last service left running, and stops what it had no time to stop. The user's programs for
    /// signing and SSH get the `environment` of the client that has woken this one.
    pub fn adopt(&mut self, environment: &Arc<Environment>, sessions: &mut Sessions, context: &Context) {
        let Ok(summaries) = sessions.journal().sessions() else { return };
        // A paused turn may be in the middle of a call.
        let is_in_use = |summary: &SessionSummary| {
            let may_be_paused = summary.status == Status::Interrupted;
            !summary.background.is_empty() || (may_be_paused && context.scratch(&summary.session_id).exists())
        };
        for summary in summaries.into_iter().filter(is_in_use) {
            if let Ok(loaded) = sessions.load(&summary.session_id) {
                for command in loaded.session().background() {
                    self.watch(
                        summary.session_id.clone(),
                        command.id.clone(),
                        Duration::ZERO,
                        environment,
                        context,
                    );
                }
                self.reconcile(&summary.session_id, sessions, context);
            }
        }
        for entry in fs::read_dir(context.store.scratch()).into_iter().flatten().flatten() {
            let id = SessionId(entry.file_name().to_string_lossy().into_owned());
            match sessions.session(&id) {
                Some(session) => stop_unlisted(session, context),
                None => self.clear_scratch(&id, sessions, context),
            }
        }
        for entry in fs::read_dir(context.store.recordings()).into_iter().flatten().flatten() {
            context.executor.run_errand(Errand::AwaitCuts(entry.path()));
        }
    }

    /// Stops the commands of a session that is no longer loaded, and removes their files.
    pub fn clear_scratch(&mut self, id: &SessionId, sessions: &Sessions, context: &Context) {
        if let Some(folder) = context.scratch(id).retire() {
            context.executor.run_errand(Errand::Discard(folder));
        }
        self.reconcile(id, sessions, context);
    }

    fn watch(
        &mut self,
        session: SessionId,
        id: String,
        pause: Duration,
        environment: &Arc<Environment>,
        context: &Context,
    ) {
        self.watched.entry((session.clone(), id.clone())).or_insert_with(|| {
            let (command, stop) = (context.scratch(&session).command(&id), CancellationToken::new());
            let recording = Recording::at(context.recordings(&session).join(&id));
            context.executor.run_errand(Errand::WatchCommand(CommandWatch {
                recording,
                session,
                id,
                command,
                pause,
                stop: stop.clone(),
                root: context.root.clone(),
                config: context.config().clone(),
                environment: environment.clone(),
                mailbox: context.loopbacks.mailbox(),
            }));
            stop
        });
    }
}

fn stop_unlisted(session: &Session, context: &Context) {
    let starting = session.started_call().map(background_id);
    let is_wanted = |id: &str| session.runs_in_background(id) || starting.as_deref() == Some(id);
    context.scratch(session.id()).stop_all_but(is_wanted);
}
