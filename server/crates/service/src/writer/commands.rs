//! Keeps the commands in the background equal to those that the sessions list, and clears up after commands.

use std::collections::BTreeMap;
use std::fs;
use std::time::{Duration, SystemTime};

use sidekeep_domain::PathGlob;
use sidekeep_engine::{Chore, Session, background_id};
use sidekeep_protocol::{SessionId, SessionSummary, Status, Timestamp};
use sidekeep_runner::Scratch;
use tokio_util::sync::CancellationToken;

use super::Writer;
use crate::workers::CommandContext;

/// Lets a living service end an overdue turn before its runner ends the command.
const DEADLINE_SLACK: Duration = Duration::from_millis(250);
/// Before another attempt to record a command's end.
const RETRY: Duration = Duration::from_secs(1);

/// The background commands that have not been seen to end, each with the means to stop it.
pub type Watched = BTreeMap<(SessionId, String), CancellationToken>;

impl Writer {
    pub(super) fn command_context(&self, session: &Session) -> CommandContext {
        let prefixes = |glob: &String| PathGlob::new(glob).map(|glob| glob.prefixes()).unwrap_or_default();
        let root = self.sessions.get(session.root()).and_then(|root| root.session.turn_deadline());
        let deadline = session.turn_deadline().into_iter().chain(root).min();
        CommandContext {
            scratch: self.scratch(session.id()),
            scope: session
                .briefed()
                .map(|briefed| briefed.node.brief.scope.iter().flat_map(prefixes).collect()),
            deadline: deadline
                .and_then(|at| SystemTime::UNIX_EPOCH.checked_add(at.since(Timestamp(0)) + DEADLINE_SLACK)),
            in_background: session.background().len(),
        }
    }

    /// Watches the commands that the session lists, and stops those that it lists no longer.
    pub(super) fn reconcile_commands(&mut self, id: &SessionId) {
        let listed = self.sessions.get(id).map(|live| live.session.background().to_vec()).unwrap_or_default();
        let is_dropped = |(of, name): &(SessionId, String)| of == id && !listed.iter().any(|c| c.id == *name);
        self.watched.iter().filter(|(key, _)| is_dropped(key)).for_each(|(_, stop)| stop.cancel());
        for command in listed {
            self.watch((id.clone(), command.id), Duration::ZERO);
        }
        // A child can close in the very decision that lists its command, which is then never watched.
        let ended = |session: &&Session| session.briefed().is_some() && !session.is_busy();
        self.sessions
            .get(id)
            .map(|live| &live.session)
            .filter(ended)
            .into_iter()
            .for_each(|s| self.stop_unlisted(s));
    }

    pub(super) fn command_ended(&mut self, session: SessionId, id: String, message: String) {
        let key = (session.clone(), id.clone());
        self.watched.remove(&key);
        let is_listed = self.sessions.get(&session).is_some_and(|live| live.session.runs_in_background(&id));
        if is_listed && self.keep_house(&session, Chore::EndCommand { id, message }, None).is_err() {
            self.watch(key, RETRY);
        }
    }

    /// Takes up what the last service left running, and stops what it had no time to stop.
    pub(super) fn adopt_commands(&mut self) {
        let Ok(summaries) = self.journal.sessions() else { return };
        // A paused turn may be in the middle of a call.
        let is_in_use = |summary: &SessionSummary| {
            let may_be_paused = summary.status == Status::Interrupted;
            !summary.background.is_empty() || (may_be_paused && self.scratch(&summary.session_id).exists())
        };
        for summary in summaries.into_iter().filter(is_in_use).collect::<Vec<_>>() {
            if self.live(&summary.session_id).is_ok() {
                self.reconcile_commands(&summary.session_id);
            }
        }
        for entry in fs::read_dir(self.store.scratch()).into_iter().flatten().flatten() {
            let id = SessionId(entry.file_name().to_string_lossy().into_owned());
            match self.sessions.get(&id).map(|live| &live.session) {
                Some(session) => self.stop_unlisted(session),
                None => self.clear_scratch(&id),
            }
        }
    }

    /// For a session that is no longer loaded.
    pub(super) fn clear_scratch(&mut self, id: &SessionId) {
        self.scratch(id).retire().into_iter().for_each(|folder| self.workers.discard(folder));
        self.reconcile_commands(id);
    }

    fn stop_unlisted(&self, session: &Session) {
        let starting = session.started_call().map(background_id);
        let is_wanted = |id: &str| session.runs_in_background(id) || starting.as_deref() == Some(id);
        self.scratch(session.id()).stop_all_but(is_wanted);
    }

    fn watch(&mut self, key: (SessionId, String), pause: Duration) {
        if !self.watched.contains_key(&key) {
            let (command, stop) = (self.scratch(&key.0).command(&key.1), CancellationToken::new());
            self.watched.insert(key.clone(), stop.clone());
            self.workers.watch_command(key, command, pause, stop);
        }
    }

    fn scratch(&self, id: &SessionId) -> Scratch {
        Scratch::at(self.store.scratch().join(&id.0))
    }
}
