//! Writes a tree of sessions to a new file, as it was at one moment.

use std::collections::{BTreeSet, VecDeque};
use std::io;
use std::path::Path;

use sidekeep_export::{NewFile, Writer};
use sidekeep_journal::{Error, Journal};
use sidekeep_protocol::methods::{ExportSession, Exported};
use sidekeep_protocol::{Digest, ErrorCode, Event, Refusal, Sequence, SessionId};
use sidekeep_undo::Versions;

use crate::past::{self, unreadable};

/// The events of one session that are in memory at a time.
const PAGE: u64 = 32;

#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error(transparent)]
    Journal(#[from] Error),
    #[error(transparent)]
    File(#[from] io::Error),
}

pub fn export(journal: &Journal, versions: &Versions, request: &ExportSession) -> Result<Exported, Refusal> {
    let ExportSession { session_id, path } = request;
    super::check_absolute(path)?;
    match journal.read_consistently(|journal| write(journal, versions, &tree_of(journal, session_id)?, path))
    {
        Ok(events) => Ok(Exported { events }),
        Err(Fault::Journal(error)) => Err(unreadable(journal.path(), error)),
        Err(Fault::File(error)) => Err(Refusal::new(
            ErrorCode::ExportFailed,
            format!("cannot export to {}: {error}", path.display()),
        )),
    }
}

/// The root, and then its nodes in the order of their spawns.
fn tree_of(journal: &Journal, id: &SessionId) -> Result<Vec<SessionId>, Error> {
    let root = journal.summary(id)?.root().clone();
    let session = past::load(journal, &root, journal.last_sequence(&root)?)?.session;
    Ok([root].into_iter().chain(session.tree().nodes().map(|node| node.id().clone())).collect())
}

fn write(journal: &Journal, versions: &Versions, tree: &[SessionId], path: &Path) -> Result<u64, Fault> {
    let mut cursors: Vec<_> =
        tree.iter().map(|id| Cursor::new(journal, versions, id)).collect::<Result<_, _>>()?;
    let mut writer = Writer::new(NewFile::create(path)?, tree)?;
    let mut due: BTreeSet<_> = cursors
        .iter()
        .enumerate()
        .filter_map(|(place, cursor)| Some((cursor.next_commit()?, place)))
        .collect();
    let mut events = Vec::new();
    while let Some((number, place)) = due.pop_first() {
        let cursor = &mut cursors[place];
        while let Some(event) = cursor.take(number)? {
            for blob in cursor.note_content(&event) {
                writer.blob(cursor.id, &journal.blob(&blob)?)?;
            }
            events.push(event);
        }
        due.extend(cursor.next_commit().map(|next| (next, place)));
        if due.first().is_none_or(|(next, _)| *next != number) {
            events.drain(..).try_for_each(|event| writer.event(number, &event))?;
        }
    }
    for cursor in &cursors {
        for digest in &cursor.named_files {
            // The quota may have taken it meanwhile.
            if let Some(bytes) = versions.get(digest)? {
                writer.file(cursor.id, &bytes)?;
            }
        }
    }
    let (file, events) = writer.finish()?;
    file.publish()?;
    Ok(events)
}

/// A place in one session's events.
struct Cursor<'a> {
    journal: &'a Journal,
    id: &'a SessionId,
    last: Sequence,
    /// Each with its commit's number. Empty only at the end.
    ahead: VecDeque<(u64, Event)>,
    /// What the session keeps and no event so far has named.
    blobs: BTreeSet<Digest>,
    files: BTreeSet<Digest>,
    named_files: Vec<Digest>,
}

impl<'a> Cursor<'a> {
    fn new(journal: &'a Journal, versions: &Versions, id: &'a SessionId) -> Result<Self, Fault> {
        let mut cursor = Self {
            journal,
            id,
            last: journal.last_sequence(id)?,
            ahead: VecDeque::new(),
            blobs: journal.blobs(id)?.into_iter().collect(),
            files: versions.digests(id)?.into_iter().collect(),
            named_files: Vec::new(),
        };
        // Most of a tree's sessions wait for their turn, so each begins with little.
        cursor.read(Sequence(0), 1)?;
        Ok(cursor)
    }

    fn next_commit(&self) -> Option<u64> {
        self.ahead.front().map(|(number, _)| *number)
    }

    /// The next event, if it is of this commit.
    fn take(&mut self, commit: u64) -> Result<Option<Event>, Error> {
        let Some((_, event)) = self.ahead.pop_front_if(|(number, _)| *number == commit) else {
            return Ok(None);
        };
        if self.ahead.is_empty() {
            self.read(event.sequence, PAGE)?;
        }
        Ok(Some(event))
    }

    fn read(&mut self, after: Sequence, count: u64) -> Result<(), Error> {
        self.journal.each_stored(self.id, after, self.last.min(Sequence(after.0 + count)), |number, event| {
            self.ahead.push_back((number, event));
            Ok(())
        })
    }

    /// Gives the blobs that `event` is the first to name. Only what is named leaves the machine: a fork also
    /// keeps what its original did later. Any string counts, so that unknown types travel whole too.
    fn note_content(&mut self, event: &Event) -> Vec<Digest> {
        let strings = || event.payload.get().split('"').filter(|text| text.len() == 32).map(Digest::from);
        self.named_files.extend(strings().filter(|digest| self.files.remove(digest)));
        strings().filter(|digest| self.blobs.remove(digest)).collect()
    }
}
