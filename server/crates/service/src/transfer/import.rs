//! Reads a file into a scratch journal, so that the workspace's own gets all of it or nothing.

use std::collections::BTreeMap;
use std::error::Error;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use sidekeep_engine::Session;
use sidekeep_export::{Entry, Item, Reader};
use sidekeep_host::{Store, random_id};
use sidekeep_journal::{Commit, Journal};
use sidekeep_protocol::{ErrorCode, Event, Refusal, SessionId};
use sidekeep_undo::Versions;

/// A file's sessions, checked and ready to be copied into the workspace's journal.
pub struct Staged {
    pub journal: Journal,
    /// The root comes first.
    pub sessions: Vec<Session>,
    /// From each session's id in the file to its place in `sessions`.
    places: BTreeMap<SessionId, usize>,
}

/// A session whose id `is_taken` gets a new one.
pub fn stage(
    path: &Path,
    _store: &Store,
    versions: &Versions,
    is_taken: &dyn Fn(&SessionId) -> bool,
) -> Result<Staged, Refusal> {
    super::check_absolute(path)?;
    read(path, versions, is_taken).map_err(|error| {
        Refusal::new(ErrorCode::ImportInvalid, format!("cannot import {}: {error}", path.display()))
    })
}

fn read(
    path: &Path,
    versions: &Versions,
    is_taken: &dyn Fn(&SessionId) -> bool,
) -> Result<Staged, Box<dyn Error>> {
    // Opening a pipe could wait for ever.
    if !path.metadata()?.is_file() {
        return Err("it is not a regular file".into());
    }
    let mut reader = Reader::new(BufReader::new(File::open(path)?))?;
    let free = |id: &SessionId| if is_taken(id) { SessionId(random_id(10)) } else { id.clone() };
    let mut staged = Staged {
        // With no name, SQLite keeps it in a file that is unlinked from birth and never waits for the disk.
        journal: Journal::open(Path::new(""))?,
        sessions: reader.sessions().iter().map(free).map(Session::new).collect(),
        places: reader.sessions().iter().cloned().zip(0..).collect(),
    };
    staged.fill(&mut reader, versions).inspect_err(|_| {
        staged.sessions.iter().for_each(|session| drop(versions.forget(session.id())));
    })?;
    Ok(staged)
}

impl Staged {
    fn fill(&mut self, reader: &mut Reader<impl BufRead>, versions: &Versions) -> Result<(), Box<dyn Error>> {
        while let Some(item) = reader.next_item()? {
            match item {
                Item::Blob(id, blob) => {
                    let summary = self.session(&id).summary();
                    self.journal.commit(&Commit { blobs: &[blob], ..Commit::new(&summary, &[]) })?;
                }
                Item::Commit(entries) => self.commit(entries)?,
                Item::File(id, file) => drop(versions.put(self.session(&id).id(), &file.bytes)?),
            }
        }
        Ok(())
    }

    fn commit(&mut self, entries: Vec<Entry>) -> sidekeep_journal::Result<()> {
        let mut parts: BTreeMap<SessionId, Vec<Event>> = BTreeMap::new();
        for Entry { event, record } in entries {
            self.session(&event.session_id).apply(&record);
            parts.entry(event.session_id.clone()).or_default().push(event);
        }
        // The journal files events under their commit's session, whatever id they came with.
        let parts: Vec<_> =
            parts.into_iter().map(|(id, events)| (self.session(&id).summary(), events)).collect();
        let commits: Vec<_> = parts.iter().map(|(summary, events)| Commit::new(summary, events)).collect();
        self.journal.commit_all(&commits)
    }

    /// The reader lets through only the sessions that its header names.
    fn session(&mut self, id_in_file: &SessionId) -> &mut Session {
        &mut self.sessions[self.places[id_in_file]]
    }
}
