//! Rebuilds a session as it was after any event: from a checkpoint, and the events that followed it.

use std::path::Path;

use sidekeep_engine::{Conversation, History, SNAPSHOT_VERSION, Session};
use sidekeep_journal::{Error, Journal};
use sidekeep_protocol::{ErrorCode, Record, Refusal, Sequence, SessionId};

/// The writer folds so many events itself, which takes about 10 ms. After a crash it has half as many to fold.
const QUICK_TO_FOLD: u64 = 1000;
/// The writer reads the conversation of a session itself if that has no more events than this.
const QUICK_CONVERSATION: u64 = 40;

/// One session's events, as the engine reads them.
pub struct Stored<'a>(pub &'a Journal, pub &'a SessionId);

impl History for Stored<'_> {
    type Error = Error;

    fn each(&self, after: Sequence, through: Sequence, visit: impl FnMut(&Record)) -> Result<(), Error> {
        self.0.each(self.1, after, through, visit)
    }

    fn last(&self, event_type: &str, through: Sequence) -> Result<Option<Record>, Error> {
        Ok(self.0.latest(self.1, &[event_type], through, 1)?.pop())
    }
}

pub struct Loaded {
    pub session: Session,
    /// This says that a checkpoint had to be passed over, if one had.
    pub warning: Option<String>,
    /// New snapshots, each with its base, for the checkpoints that another release took.
    pub renewed: Vec<(Sequence, Vec<u8>)>,
}

enum Unusable {
    Damaged,
    OfVersion(String),
}

pub fn load(journal: &Journal, id: &SessionId, through: Sequence) -> Result<Loaded, Error> {
    let bases = journal.checkpoints(id)?.into_iter().map(|checkpoint| checkpoint.base_sequence);
    let (mut session, mut passed_over) = (Session::new(id.clone()), Vec::new());
    for base in bases.rev().filter(|base| *base <= through) {
        match restore(journal, id, base)? {
            Ok(restored) => {
                session = restored;
                break;
            }
            Err(unusable) => passed_over.push((base, unusable)),
        }
    }
    let warning = passed_over.first().map(|(base, why)| warning(*base, why, session.sequence()));

    let mut renewed = Vec::new();
    for (base, _) in passed_over.iter().rev().filter(|(_, why)| matches!(why, Unusable::OfVersion(_))) {
        journal.each(id, session.sequence(), *base, |record| session.apply(record))?;
        renewed.push((*base, session.snapshot()));
    }
    journal.each(id, session.sequence(), through, |record| session.apply(record))?;
    Ok(Loaded { session, warning, renewed })
}

/// Whether [`load`] has many events to fold, as for an old point, or for any after an upgrade.
pub fn is_slow_to_load(journal: &Journal, id: &SessionId, through: Sequence) -> bool {
    journal.events_since_snapshot(id, SNAPSHOT_VERSION, through).is_ok_and(|events| events > QUICK_TO_FOLD)
}

pub fn conversation(journal: &Journal, id: &SessionId, through: Sequence) -> Result<Conversation, Error> {
    Conversation::load(&Stored(journal, id), through)
}

/// A conversation can begin anywhere before its last compaction or revert, and one event can hold megabytes. So only
/// a short session is sure to be quick.
pub fn is_conversation_slow_to_load(journal: &Journal, id: &SessionId) -> bool {
    journal.last_sequence(id).is_ok_and(|last| last.0 > QUICK_CONVERSATION)
}

/// Refuses a sequence that the session has not reached.
pub fn check_reached(field: &str, wanted: Sequence, last: Sequence) -> Result<(), Refusal> {
    if wanted <= last {
        return Ok(());
    }
    let message = format!("{field} is {wanted}, but the session's last event is {last}");
    Err(Refusal::new(ErrorCode::InvalidParams, message).with("field", field).with("sequence", last.0))
}

/// Words an error from reading the journal for a client.
pub fn unreadable(journal: &Path, error: Error) -> Refusal {
    match error {
        Error::NoSession(SessionId(mut id)) => {
            id.truncate(id.floor_char_boundary(100));
            let message = format!("this workspace has no session {id:?}; `sidekeep ps` lists them");
            Refusal::new(ErrorCode::SessionNotFound, message).with("sessionId", id)
        }
        error => {
            let message = format!("cannot read the journal {}: {error}", journal.display());
            Refusal::new(ErrorCode::JournalUnreadable, message)
        }
    }
}

fn restore(journal: &Journal, id: &SessionId, base: Sequence) -> Result<Result<Session, Unusable>, Error> {
    let stored = match journal.snapshot(id, base) {
        Err(Error::Damaged(_)) => return Ok(Err(Unusable::Damaged)),
        stored => stored?,
    };
    if stored.version != SNAPSHOT_VERSION {
        return Ok(Err(Unusable::OfVersion(stored.version)));
    }
    let session = Session::from_snapshot(id.clone(), &stored.bytes).ok();
    Ok(session.filter(|session| session.sequence() == base).ok_or(Unusable::Damaged))
}

fn warning(base: Sequence, why: &Unusable, fallback: Sequence) -> String {
    let why = match why {
        Unusable::Damaged => "is damaged".to_owned(),
        Unusable::OfVersion(version) => format!("is from another version ({version})"),
    };
    let source = match fallback {
        Sequence(0) => "its first event".to_owned(),
        earlier => format!("the checkpoint at event {earlier}"),
    };
    format!("the checkpoint at event {base} {why}, so the session was rebuilt from {source}. Nothing is lost")
}
