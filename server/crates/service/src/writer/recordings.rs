//! Puts in the journal what commands in the background have changed.

use sidekeep_engine::Chore;
use sidekeep_protocol::facts::SessionEvent;
use sidekeep_protocol::{ErrorCode, Fact, SessionId};
use sidekeep_recorder::{Batch, Recording};
use tracing::warn;

use super::context::Context;
use super::sessions::{Committed, Sessions};
use crate::executor::Errand;

/// Has the session's background commands list their changes where a turn starts or ends.
pub fn cut_at_turns(commit: &Committed, context: &Context) {
    let is_an_edge = |fact: &Fact| {
        matches!(fact, Fact::SessionEvent(SessionEvent::TurnStarted { .. } | SessionEvent::TurnEnded(_)))
    };
    let Some(edge) = commit.records.iter().find(|record| is_an_edge(&record.fact)) else { return };
    let folder = context.recordings(commit.session.id());
    if !folder.exists() {
        return;
    }
    for (id, recording) in Recording::all_in(&folder) {
        let asked = recording.ask_for_cut(Some(edge.sequence));
        asked.unwrap_or_else(|error| warn!(%id, %error, "cannot ask for a command's changes"));
    }
    context.executor.run_errand(Errand::AwaitCuts(folder));
}

/// Commits every batch that is ready. One that the journal refuses stays for the next time.
pub fn collect(sessions: &mut Sessions, context: &Context) {
    for entry in context.store.recordings().read_dir().into_iter().flatten().flatten() {
        let session = SessionId(entry.file_name().to_string_lossy().into_owned());
        for (id, recording) in Recording::all_in(&entry.path()) {
            // The call that started the command takes its changes itself if the command ends at once.
            let is_starting = |sessions: &Sessions| {
                let call = sessions.session(&session).and_then(|session| session.started_call());
                call.is_some_and(|call| sidekeep_engine::background_id(call) == id)
            };
            match sessions.load(&session).map(drop) {
                Err(refusal) if refusal.code == ErrorCode::SessionNotFound => recording.discard(),
                Ok(()) if !is_starting(sessions) => commit_batches(&session, &id, &recording, sessions),
                _ => {}
            }
        }
        // A runner that is starting must not lose the folder under it.
        if sessions.session(&session).is_none_or(|session| session.started_call().is_none()) {
            std::fs::remove_dir(entry.path()).ok();
        }
    }
}

fn commit_batches(session: &SessionId, id: &str, recording: &Recording, sessions: &mut Sessions) {
    for Batch { number, before, changes } in recording.batches() {
        let chore = Chore::BackgroundChanged { id: id.to_owned(), batch: number, before, changes };
        if sessions.record(session, chore, None).is_err() {
            return;
        }
        recording.discard_batch(number);
    }
    recording.discard_if_spent();
}
