//! Reads a file into a scratch journal, so that the workspace's own gets all of it or nothing.

use std::collections::BTreeMap;
use std::error::Error;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use sidekeep_domain::Blob;
use sidekeep_engine::{SNAPSHOT_VERSION, Session};
use sidekeep_export::{Entry, Item, Reader, copied_node_id, rename_sessions};
use sidekeep_host::random_id;
use sidekeep_journal::{Batch, Commit, Inputs, Journal, Snapshot};
use sidekeep_protocol::facts::{NodeStatus, Trigger};
use sidekeep_protocol::{ErrorCode, Fact, Record, Refusal, SessionId};

use super::claims::Claim;
use crate::reader::Reader as Workspace;

/// The bytes of payloads and blobs that wait in memory for one transaction.
const BATCH_BYTES: usize = 1 << 20;
/// This leaves room to spare, since a node begins with three blobs: a system prompt, instructions and tools.
const EARLY_BLOBS: usize = 8;

type Outcome<T> = Result<T, Box<dyn Error>>;

/// A file's tree, checked and ready to be copied into the workspace's journal.
pub struct Staged {
    pub journal: Journal,
    /// The root comes first.
    pub sessions: Vec<Session>,
    /// It has none if it was given new ids.
    claim: Option<Claim>,
}

struct Stager<'a> {
    staged: Staged,
    workspace: &'a Workspace,
    /// From each session's id in the file to its place in `staged.sessions`.
    places: BTreeMap<SessionId, usize>,
    is_renamed: bool,
    commits: u64,
    /// What is not yet stored of each session, under its place.
    batches: BTreeMap<usize, Batch>,
    batched_bytes: usize,
    /// A node's first blobs come before the event that gives it its id.
    early_blobs: Vec<(SessionId, Blob)>,
}

/// If the journal or another import has the id of any of its sessions, the whole tree gets new ones.
pub fn stage(path: &Path, workspace: &Workspace) -> Result<Staged, Refusal> {
    super::check_absolute(path)?;
    read(path, workspace).map_err(|error| {
        Refusal::new(ErrorCode::ImportInvalid, format!("cannot import {}: {error}", path.display()))
    })
}

fn read(path: &Path, workspace: &Workspace) -> Outcome<Staged> {
    // Opening a pipe could wait for ever.
    if !path.metadata()?.is_file() {
        return Err("it is not a regular file".into());
    }
    let mut reader = Reader::new(BufReader::new(File::open(path)?))?;
    // The claim comes first, since another import gives up its own only once the journal has its sessions.
    let is_taken = |id: &SessionId| workspace.read(|journal| journal.is_taken(id)).unwrap_or(false);
    let claim = workspace.imports.claim(reader.sessions()).filter(|ids| !ids.iter().any(is_taken));
    let root = reader.sessions()[0].clone();
    let is_renamed = claim.is_none();
    let staged = Staged { journal: Journal::open_scratch()?, sessions: Vec::new(), claim };
    let mut stager = Stager {
        staged,
        workspace,
        places: BTreeMap::new(),
        is_renamed,
        commits: 0,
        batches: BTreeMap::new(),
        batched_bytes: 0,
        early_blobs: Vec::new(),
    };
    stager.begin(&root, SessionId(random_id(10)))?;
    if let Err(error) = stager.fill(&mut reader) {
        stager.staged.close(workspace);
        return Err(error);
    }
    Ok(stager.staged)
}

impl Staged {
    /// Frees the scratch journal, and the file versions too unless the workspace's journal now has their sessions.
    pub fn close(self, workspace: &Workspace) {
        self.sessions.iter().for_each(|session| workspace.settle_copy(session.id()));
        drop(self.claim);
        self.journal.close_scratch();
    }
}

impl Stager<'_> {
    fn fill(&mut self, reader: &mut Reader<impl BufRead>) -> Outcome<()> {
        let in_file = reader.sessions().to_vec();
        while let Some(item) = reader.next_item()? {
            match item {
                Item::Blob(id, blob) => self.add_blob(&id, blob)?,
                Item::Commit(entries) => self.add_commit(entries, &in_file)?,
                Item::File(id, file) => self.add_file(&id, &file)?,
            }
            if self.batched_bytes >= BATCH_BYTES {
                self.store()?;
            }
        }
        self.store()?;
        self.check_turns()
    }

    fn begin(&mut self, id_in_file: &SessionId, new_id: SessionId) -> Outcome<()> {
        let session = Session::new(if self.is_renamed { new_id } else { id_in_file.clone() });
        self.staged.journal.commit(&Commit::new(&session.summary(), &[]))?;
        self.places.insert(id_in_file.clone(), self.staged.sessions.len());
        self.staged.sessions.push(session);
        std::mem::take(&mut self.early_blobs).into_iter().try_for_each(|(id, blob)| self.add_blob(&id, blob))
    }

    fn add_commit(&mut self, entries: Vec<Entry>, in_file: &[SessionId]) -> Outcome<()> {
        self.commits += 1;
        for Entry { mut event, mut record, input } in entries {
            if let Fact::NodeSpawned(spawned) = &record.fact
                && in_file.contains(&spawned.node_id)
            {
                self.begin(&spawned.node_id, copied_node_id(self.staged.sessions[0].id(), &record.id))?;
            }
            let new_id = |id: &SessionId| Some(self.staged.sessions[*self.places.get(id)?].id().clone());
            if self.is_renamed && rename_sessions(&mut event, new_id) {
                record = event.to_record()?;
            }
            // The reader lets through only the root's events, and those of the nodes that it has spawned.
            let (place, commit) = (self.places[&event.session_id], self.commits);
            self.keep_checkpoint(place, &record)?;
            self.staged.sessions[place].apply(&record);
            self.batched_bytes += event.payload.get().len() + size_of_val(&event);
            self.batched_bytes += input.as_ref().map_or(0, |input| input.get().len());
            self.batch(place).inputs.extend(input.map(|input| (event.sequence, input)));
            self.batch(place).events.push((commit, event));
        }
        Ok(())
    }

    /// A file has no snapshots, and a checkpoint that a person asked for is listed only with one.
    fn keep_checkpoint(&mut self, place: usize, record: &Record) -> Outcome<()> {
        let Fact::Checkpoint(checkpoint) = &record.fact else { return Ok(()) };
        if checkpoint.trigger != Trigger::Request
            || checkpoint.base_sequence != self.staged.sessions[place].sequence()
        {
            return Ok(());
        }
        self.store()?;
        let Staged { journal, sessions, .. } = &mut self.staged;
        let (summary, bytes) = (sessions[place].summary(), sessions[place].snapshot());
        let snapshot =
            Snapshot { checkpoint, created_at: record.timestamp, version: SNAPSHOT_VERSION, bytes: &bytes };
        Ok(journal.commit(&Commit { snapshot: Some(snapshot), ..Commit::new(&summary, &[]) })?)
    }

    fn add_blob(&mut self, id: &SessionId, blob: Blob) -> Outcome<()> {
        if let Some(place) = self.places.get(id).copied() {
            self.batched_bytes += blob.bytes.len();
            self.batch(place).blobs.push(blob);
            return Ok(());
        }
        self.early_blobs.push((id.clone(), blob));
        if self.early_blobs.len() > EARLY_BLOBS {
            return Err(format!("it has too many blobs of session {id} before its first event").into());
        }
        Ok(())
    }

    fn add_file(&self, id: &SessionId, file: &Blob) -> Outcome<()> {
        let place =
            self.places.get(id).ok_or_else(|| format!("a file of session {id} comes before its events"))?;
        let id = self.staged.sessions[*place].id();
        self.workspace.note_copy(id)?;
        Ok(self.workspace.versions.put(id, &file.bytes).map(drop)?)
    }

    fn store(&mut self) -> sidekeep_journal::Result<()> {
        self.batched_bytes = 0;
        self.staged.journal.store_batches(&Vec::from_iter(std::mem::take(&mut self.batches).into_values()))
    }

    /// An import retires a running node as it ends the turns, so a node with none would run for ever.
    fn check_turns(&self) -> Outcome<()> {
        let root = &self.staged.sessions[0];
        let is_running = |session: &&Session| {
            session.summary().node.is_some_and(|node| node.status == NodeStatus::Running)
        };
        let mut running = self.staged.sessions.iter().filter(is_running);
        match running.find(|node| node.open_turn().is_none() || root.open_turn().is_none()) {
            Some(node) => Err(format!("subsession {} is running outside any turn", node.id()).into()),
            None => Ok(()),
        }
    }

    fn batch(&mut self, place: usize) -> &mut Batch {
        let session = self.staged.sessions[place].id();
        self.batches.entry(place).or_insert_with(|| Batch {
            session: session.clone(),
            events: Vec::new(),
            inputs: Inputs::new(),
            blobs: Vec::new(),
        })
    }
}
