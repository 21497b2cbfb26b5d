//! Holds back the answer to a revert until its files are back.

use std::collections::HashSet;

use sidekeep_journal::{Error, Journal};
use sidekeep_protocol::facts::FilesRestored;
use sidekeep_protocol::methods::{Events, MorePaths, Restoration};
use sidekeep_protocol::rpc::{Answer, to_raw};
use sidekeep_protocol::{EventId, Fact, SessionId};

use super::clients::Caller;
use super::sessions::Sessions;

#[derive(Default)]
pub struct Reverts {
    held: Vec<HeldRevert>,
}

struct HeldRevert {
    session: SessionId,
    caller: Caller,
    planned: Restoration,
}

impl Reverts {
    /// A repeated request comes this way too, so it gets the same answer.
    pub fn hold(&mut self, id: &SessionId, caller: Caller, answer: Answer, sessions: &mut Sessions) {
        let planned = answer.as_ref().ok().and_then(|result| serde_json::from_str(result.get()).ok());
        match (planned, sessions.load(id)) {
            (Some(planned), Ok(_)) => {
                self.held.push(HeldRevert { session: id.clone(), caller, planned });
                sessions.mark_changed(id);
            }
            _ => caller.answer(&answer),
        }
    }

    pub fn answer_finished(&mut self, id: &SessionId, sessions: &Sessions) {
        if sessions.session(id).is_some_and(|session| session.is_restoring()) {
            return;
        }
        for HeldRevert { caller, planned, .. } in self.held.extract_if(.., |held| held.session == *id) {
            let restoration =
                outcome(sessions.journal(), id, planned).map_err(|error| sessions.unreadable(error));
            caller.answer(&restoration.map(|restoration| to_raw(&restoration)));
        }
    }
}

/// A file can change, or prove unwritable, between the plan and its turn.
fn outcome(journal: &Journal, id: &SessionId, mut restoration: Restoration) -> Result<Restoration, Error> {
    let Some(revert) = restoration.undo_sequence.map(|before| before.next()) else {
        return Ok(restoration);
    };
    let types = Some(vec!["FilesRestored".to_owned()]);
    let next = journal.events(&Events { types, limit: Some(1), ..Events::after(id.clone(), revert) })?;
    let own = next
        .events
        .first()
        .filter(|e| e.source_event_id.as_ref().and_then(EventId::sequence) == Some(revert));
    if let Some(Fact::FilesRestored(restored)) = own.map(|event| event.fact()).transpose()? {
        note_failures(&mut restoration, restored);
    }
    Ok(restoration)
}

fn note_failures(restoration: &mut Restoration, FilesRestored { failed, more_failed }: FilesRestored) {
    let paths: HashSet<_> = failed.iter().map(|failure| failure.path.as_str()).collect();
    let listed = restoration.restored.len();
    let Restoration { restored, deleted, merged, git, .. } = restoration;
    for list in [restored, deleted, merged, git] {
        list.retain(|path| !paths.contains(path.trim_end_matches('/')));
    }
    let mut more = restoration.more.unwrap_or_default();
    let unlisted = (failed.len() + more_failed).saturating_sub(listed - restoration.restored.len());
    more.restored = more.restored.saturating_sub(unlisted);
    more.conflicts += more_failed;
    restoration.more = (more != MorePaths::default()).then_some(more);
    restoration.incomplete |= !failed.is_empty();
    let causes = failed.iter().take(sidekeep_undo::limits::WARNINGS);
    restoration.warnings.extend(causes.map(|failure| format!("{}: {}", failure.path, failure.reason)));
    restoration.conflicts.extend(failed.into_iter().map(|failure| failure.path));
}
