//! Earlier versions of files, diffs and reverts. Internal.
//!
//! It knows files and facts, and neither the journal nor the engine. Everything here blocks.
#![allow(unused_variables)]

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use sidekeep_protocol::facts::{FileChange, FileDelta, FilesRestored};
use sidekeep_protocol::methods::{Diff, DiffPage, Restoration, Revert};
use sidekeep_protocol::{Digest, Record, Refusal, SessionId, TurnId};
use tokio_util::sync::CancellationToken;

#[derive(Clone)]
pub struct Versions;

pub struct Survey {
    pub files: Vec<FileDelta>,
    pub incomplete: Option<String>,
}

impl Versions {
    pub fn new(folder: PathBuf) -> Self {
        Self
    }
    pub fn set_quota(&self, bytes: u64) {}
    pub fn keep_change(&self, session: &SessionId, root: &Path, change: &FileChange) -> io::Result<()> {
        Ok(())
    }
    pub fn take_baseline(&self, session: &SessionId, turn: &TurnId, root: &Path, cancel: &CancellationToken) -> io::Result<()> {
        Ok(())
    }
    pub fn survey(&self, session: &SessionId, turn: &TurnId, root: &Path, also: &BTreeSet<String>) -> Survey {
        Survey { files: Vec::new(), incomplete: None }
    }
    pub fn drop_baseline(&self, session: &SessionId, turn: &TurnId) {}
    pub fn restore(&self, session: &SessionId, root: &Path, files: &[FileDelta]) -> FilesRestored {
        todo!()
    }
    pub fn share(&self, from: &SessionId, to: &SessionId) -> io::Result<()> {
        Ok(())
    }
    pub fn forget(&self, session: &SessionId) -> io::Result<()> {
        Ok(())
    }
    pub fn digests(&self, session: &SessionId) -> io::Result<Vec<Digest>> {
        Ok(Vec::new())
    }
    pub fn get(&self, digest: &Digest) -> io::Result<Option<Vec<u8>>> {
        todo!()
    }
    pub fn put(&self, session: &SessionId, bytes: &[u8]) -> io::Result<Digest> {
        todo!()
    }
}

#[derive(Default)]
pub struct Ledger {}

pub struct Plan {
    pub files: Vec<FileDelta>,
    pub restoration: Restoration,
}

impl Ledger {
    pub const TYPES: &[&str] = &[];
    pub fn add(&mut self, record: &Record) {}
    pub fn diff(&self, versions: &Versions, request: &Diff) -> Result<DiffPage, Refusal> {
        todo!()
    }
    pub fn plan(&self, versions: &Versions, root: &Path, branch: Option<&str>, request: &Revert) -> Result<Plan, Refusal> {
        todo!()
    }
}
