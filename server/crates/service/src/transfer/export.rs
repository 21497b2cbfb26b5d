//! Writes a tree of sessions to a new file, as it was at one moment.

use std::collections::{BTreeSet, VecDeque};
use std::io;
use std::path::Path;

use sidekeep_export::{NewFile, Writer};
use sidekeep_journal::{Error, Inputs, Journal};
use sidekeep_protocol::facts::PathChange;
use sidekeep_protocol::methods::{ExportSession, Exported};
use sidekeep_protocol::{Digest, ErrorCode, Event, Refusal, Sequence, SessionId};
use sidekeep_undo::Versions;

use super::withheld::Withheld;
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
    let (mut events, mut withheld) = (Vec::new(), Withheld::new(journal));
    while let Some((number, place)) = due.pop_first() {
        let cursor = &mut cursors[place];
        while let Some(event) = cursor.take(number)? {
            let input = cursor.inputs.remove(&event.sequence);
            cursor.note_files(&event);
            withheld.notice(event.payload.get());
            for json in [&event.payload].into_iter().chain(&input) {
                cursor.write_blobs_named_in(json.get(), &mut writer)?;
            }
            events.push((event, input));
        }
        due.extend(cursor.next_commit().map(|next| (next, place)));
        if due.first().is_none_or(|(next, _)| *next != number) {
            events.drain(..).try_for_each(|(event, input)| writer.event(number, &event, input.as_deref()))?;
        }
    }
    for cursor in &mut cursors {
        while let Some(digest) = cursor.named_files.pop_front() {
            // The quota may have taken it meanwhile, and an export has no room for a very large one.
            let bytes = match versions.get(&digest) {
                Ok(Some(bytes)) => bytes,
                Err(error) if error.kind() != io::ErrorKind::FileTooLarge => return Err(error.into()),
                _ => continue,
            };
            // A long list of changes is itself a version, and names more.
            if let Ok(list) = serde_json::from_slice::<Vec<PathChange>>(&bytes) {
                let named = list.into_iter().flat_map(|change| [change.before, change.after]);
                let named = named.filter_map(|entry| entry?.version);
                cursor.named_files.extend(named.filter(|digest| cursor.files.remove(digest)));
                withheld.notice(&String::from_utf8_lossy(&bytes));
            } else if withheld.covers(&digest, &bytes) {
                continue;
            }
            writer.file(cursor.id, &bytes)?;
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
    /// The next events, each with its commit's number. This is empty only at the session's end.
    ahead: VecDeque<(u64, Event)>,
    /// These are the inputs of the events that have been read and not yet written.
    inputs: Inputs,
    /// What the session keeps and no event so far has named.
    blobs: BTreeSet<Digest>,
    files: BTreeSet<Digest>,
    named_files: VecDeque<Digest>,
}

impl<'a> Cursor<'a> {
    fn new(journal: &'a Journal, versions: &Versions, id: &'a SessionId) -> Result<Self, Fault> {
        let mut cursor = Self {
            journal,
            id,
            last: journal.last_sequence(id)?,
            ahead: VecDeque::new(),
            inputs: Inputs::new(),
            blobs: journal.blobs(id)?.into_iter().collect(),
            files: versions.source_digests(id)?.into_iter().collect(),
            named_files: VecDeque::new(),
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
        let through = self.last.min(Sequence(after.0 + count));
        self.inputs.extend(self.journal.inputs(self.id, after, through)?);
        self.journal.each_stored(self.id, after, through, |number, event| {
            self.ahead.push_back((number, event));
            Ok(())
        })
    }

    fn note_files(&mut self, event: &Event) {
        self.named_files.extend(digests_in(event.payload.get()).filter(|digest| self.files.remove(digest)));
    }

    /// Writes the blobs that `json` is the first to name, and those that they name in turn.
    fn write_blobs_named_in(&mut self, json: &str, writer: &mut Writer<NewFile>) -> Result<(), Fault> {
        let mut due: VecDeque<_> = digests_in(json).filter(|digest| self.blobs.remove(digest)).collect();
        while let Some(digest) = due.pop_front() {
            let bytes = self.journal.blob(&digest)?;
            writer.blob(self.id, &bytes)?;
            due.extend(
                digests_in(&String::from_utf8_lossy(&bytes)).filter(|digest| self.blobs.remove(digest)),
            );
        }
        Ok(())
    }
}

/// Only what is named leaves the machine, since a fork also keeps what its original did later. Any string counts,
/// so that unknown types travel whole too.
fn digests_in(json: &str) -> impl Iterator<Item = Digest> {
    json.split('"').filter(|text| text.len() == 32).map(Digest::from)
}
