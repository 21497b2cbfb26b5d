//! Writes sessions to a new file, as they were at one moment.

use std::collections::{BTreeSet, VecDeque};
use std::io;
use std::path::Path;

use sidekeep_export::{NewFile, Writer};
use sidekeep_journal::{Error, Journal};
use sidekeep_protocol::methods::{ExportSession, Exported};
use sidekeep_protocol::{Digest, ErrorCode, Event, Refusal, Sequence, SessionId};
use sidekeep_undo::Versions;

use crate::reader::unreadable;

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
    let tree = std::slice::from_ref(session_id);
    match journal.read_consistently(|journal| write(journal, versions, tree, path)) {
        Ok(events) => Ok(Exported { events }),
        Err(Fault::Journal(error)) => Err(unreadable(journal.path(), error)),
        Err(Fault::File(error)) => Err(Refusal::new(
            ErrorCode::ExportFailed,
            format!("cannot export to {}: {error}", path.display()),
        )),
    }
}

fn write(journal: &Journal, versions: &Versions, tree: &[SessionId], path: &Path) -> Result<u64, Fault> {
    let mut cursors: Vec<_> =
        tree.iter().map(|id| Cursor::new(journal, versions, id)).collect::<Result<_, _>>()?;
    let mut writer = Writer::new(NewFile::create(path)?, tree)?;
    while let Some(number) = cursors.iter().filter_map(Cursor::next_commit).min() {
        let mut events = Vec::new();
        for cursor in &mut cursors {
            while let Some(event) = cursor.take(number)? {
                for blob in cursor.note_content(&event) {
                    writer.blob(cursor.id, &journal.blob(&blob)?)?;
                }
                events.push(event);
            }
        }
        events.iter().try_for_each(|event| writer.event(number, event))?;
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
        cursor.read_after(Sequence(0))?;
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
            self.read_after(event.sequence)?;
        }
        Ok(Some(event))
    }

    fn read_after(&mut self, after: Sequence) -> Result<(), Error> {
        self.journal.each_stored(self.id, after, self.last.min(Sequence(after.0 + PAGE)), |number, event| {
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
