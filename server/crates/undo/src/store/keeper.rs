//! Puts many versions in the store with few transactions, and lists the changes that name them.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};
use sidekeep_files::open;
use sidekeep_protocol::facts::{Area, Changes, PathChange};
use sidekeep_protocol::{Digest, SessionId, TurnId};

use super::loose::Staged;
use super::rows::{self, Packed};
use super::{Versions, quota};
use crate::witness::Witness;
use crate::{content, limits};

/// A transaction ends after this many versions or bytes, so that memory stays small and others get their turn.
const BATCH_VERSIONS: usize = 4000;
const BATCH_BYTES: usize = 4 << 20;

/// Whom a version is kept for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Holder {
    pub session: SessionId,
    /// Until this ends, or its session begins another, nothing that is kept in it is evicted.
    pub turn: Option<OpenTurn>,
}

/// The turn of a tree's root, which its subsessions share.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenTurn {
    pub root: SessionId,
    pub id: TurnId,
}

impl Holder {
    pub fn outside_turns(session: &SessionId) -> Self {
        Self { session: session.clone(), turn: None }
    }
}

/// How a file gets into the store.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Keep {
    Copy,
    /// By a hard link, for a file that is being deleted. It costs no quota while its turn is open.
    Link,
    /// By a hard link, for a copy that was made for the purpose.
    Adopt,
}

enum Body {
    Row(Packed),
    Loose(Staged),
    /// It is in the store already, if at all.
    Stored,
}

struct Kept {
    digest: Digest,
    area: Area,
    is_free: bool,
    body: Body,
}

/// What it was given is durable only after `flush` or `finish`.
pub struct Keeper<'a> {
    versions: &'a Versions,
    holder: &'a Holder,
    batch: Vec<Kept>,
    batch_bytes: usize,
    has_written: bool,
    /// A batch was lost, so an earlier call that succeeded may have kept nothing.
    has_failed: bool,
    needs_witness: bool,
    changes: Changes,
    /// The changes that are in neither `changes.files` nor a stored list yet.
    unlisted: Vec<PathChange>,
}

impl Versions {
    pub fn keeper<'a>(&'a self, holder: &'a Holder) -> Keeper<'a> {
        Keeper {
            versions: self,
            holder,
            batch: Vec::new(),
            batch_bytes: 0,
            has_written: false,
            has_failed: false,
            needs_witness: false,
            changes: Changes::default(),
            unlisted: Vec::new(),
        }
    }

    /// Visits all the changes in order. The error says why those that are not in the event cannot be had.
    pub fn each_change(&self, changes: &Changes, mut visit: impl FnMut(PathChange)) -> Result<(), String> {
        changes.files.iter().cloned().for_each(&mut visit);
        let mut read = |list: &Digest| {
            let listed: Vec<PathChange> =
                serde_json::from_slice(&self.require(list)?).map_err(|error| error.to_string())?;
            listed.into_iter().for_each(&mut visit);
            Ok::<_, String>(())
        };
        let failures: Vec<_> = changes.more.iter().filter_map(|list| read(list).err()).collect();
        failures
            .first()
            .map_or(Ok(()), |cause| Err(format!("a list of changed files cannot be read ({cause})")))
    }
}

impl Keeper<'_> {
    pub fn keep_bytes(&mut self, bytes: &[u8], area: Area) -> io::Result<Digest> {
        self.add_row(bytes, area, false)
    }

    /// Keeps the regular file at `path`.
    pub fn keep_file(&mut self, path: &Path, area: Area, how: Keep) -> io::Result<Digest> {
        let (file, metadata) = open::regular(path)?;
        if metadata.len() <= limits::ROW
            && let Some(bytes) = open::whole(&file, &metadata)?
        {
            return self.add_row(&bytes, area, how == Keep::Link);
        }
        let staged = Staged::new(self.versions.folder())?;
        let is_linked = how != Keep::Copy && fs::hard_link(path, staged.path()).is_ok();
        if !is_linked {
            staged.copy_from(&file)?;
        }
        let digest = content::digest_of(&File::open(staged.path())?)?;
        self.add(Kept { digest, area, is_free: is_linked && how == Keep::Link, body: Body::Loose(staged) })
    }

    /// Keeps a version for this holder too, if the store has it.
    pub fn keep_stored(&mut self, digest: &Digest, area: Area) -> io::Result<()> {
        self.add(Kept { digest: digest.clone(), area, is_free: false, body: Body::Stored }).map(drop)
    }

    /// Adds a change to those that `finish` gives.
    pub fn list(&mut self, change: PathChange) -> io::Result<()> {
        self.needs_witness |= Witness::is_needed_for(&change);
        let counts = &mut self.changes.counts;
        let count = match change.area {
            Area::Source => &mut counts.source,
            Area::Ignored => &mut counts.ignored,
            Area::Git => &mut counts.git,
        };
        *count += u64::from(!change.is_of_a_folder());
        if self.changes.files.len() < limits::CHANGES_IN_AN_EVENT {
            self.changes.files.push(change);
            return Ok(());
        }
        self.unlisted.push(change);
        if self.unlisted.len() >= limits::CHANGES_IN_A_LIST { self.store_list() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        let batch = std::mem::take(&mut self.batch);
        self.batch_bytes = 0;
        if batch.is_empty() {
            return Ok(());
        }
        self.has_written = true;
        let (folder, holder) = (self.versions.folder(), self.holder);
        let written = self.versions.write(|db| {
            quota::open_turn(db, holder)?;
            for Kept { digest, area, is_free, body } in batch {
                match body {
                    Body::Row(version) => rows::store(db, &version)?,
                    Body::Loose(staged) => staged.store(db, folder, &digest)?,
                    Body::Stored => {}
                }
                rows::hold(db, holder, &digest, area, is_free)?;
            }
            Ok(())
        });
        self.has_failed |= written.is_err();
        written
    }

    /// As `flush`, but it also fails if any earlier batch did.
    pub(crate) fn flush_all(&mut self) -> io::Result<()> {
        self.flush()?;
        if self.has_failed { Err(io::Error::other("the undo store cannot be written")) } else { Ok(()) }
    }

    /// Stores the rest and a witness of it. It makes no room, which could drop a version that the revert needs.
    pub(crate) fn finish_for_a_revert(mut self) -> io::Result<Changes> {
        self.needs_witness = true;
        self.store_the_rest().map(|()| self.changes)
    }

    /// Stores the rest, and makes room for it all.
    pub fn finish(mut self) -> io::Result<Changes> {
        self.store_the_rest()?;
        if self.has_written {
            self.changes.evicted_bytes = self.versions.enforce_quota()?;
        }
        Ok(self.changes)
    }

    fn store_the_rest(&mut self) -> io::Result<()> {
        self.store_list()?;
        if self.needs_witness {
            self.keep_bytes(Witness::of_changes(&self.changes)?.bytes(), Witness::AREA)?;
        }
        self.flush()
    }

    fn store_list(&mut self) -> io::Result<()> {
        let unlisted = std::mem::take(&mut self.unlisted);
        if !unlisted.is_empty() {
            let list = self.keep_bytes(&serde_json::to_vec(&unlisted)?, Area::Source)?;
            self.changes.more.push(list);
        }
        Ok(())
    }

    fn add_row(&mut self, bytes: &[u8], area: Area, is_free: bool) -> io::Result<Digest> {
        let version = Packed::new(bytes);
        self.batch_bytes += bytes.len();
        self.add(Kept { digest: version.digest.clone(), area, is_free, body: Body::Row(version) })
    }

    fn add(&mut self, kept: Kept) -> io::Result<Digest> {
        let digest = kept.digest.clone();
        self.batch.push(kept);
        if self.batch.len() >= BATCH_VERSIONS || self.batch_bytes >= BATCH_BYTES {
            self.flush()?;
        }
        Ok(digest)
    }
}
