//! Earlier versions of files, each stored once, by its content.

mod database;
mod holds;
mod keeper;
pub mod loose;
mod quota;
pub mod rows;

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub use database::Result;
pub use keeper::{Holder, Keep, Keeper, OpenTurn};
use parking_lot::{Mutex, MutexGuard};
use rusqlite::{Connection, TransactionBehavior, params};
use sidekeep_domain::digest;
use sidekeep_files::areas::Areas;
use sidekeep_files::location::Protected;
use sidekeep_files::open;
use sidekeep_protocol::facts::{Area, FileChange};
use sidekeep_protocol::{Digest, SessionId};

use crate::content;
use crate::witness::Witness;

pub const GONE: &str =
    "that version is not kept: it was dropped to stay within journal.undo_quota, or never stored";

/// One workspace's store. It creates nothing until it must write.
#[derive(Clone)]
pub struct Versions(Arc<Shared>);

struct Shared {
    folder: PathBuf,
    quota: AtomicU64,
    connection: Mutex<Option<Connection>>,
    scanning: Mutex<()>,
}

impl Versions {
    /// It has no quota until it is given one.
    pub fn new(folder: PathBuf) -> Self {
        let quota = AtomicU64::new(u64::MAX);
        Self(Arc::new(Shared { folder, quota, connection: Mutex::default(), scanning: Mutex::default() }))
    }

    /// It applies from the next write on.
    pub fn set_quota(&self, bytes: u64) {
        self.0.quota.store(bytes, Ordering::Relaxed);
    }

    /// Keeps the file as it is now, durably, if that is `change.before` or `change.after`. It is called
    /// before a `write` or an `edit`, and again after it. It gives the size of what had to make room, if any.
    pub fn keep_change(&self, holder: &Holder, root: &Path, change: &FileChange) -> io::Result<Option<u64>> {
        let (path, mut keeper) = (root.join(&change.path), self.keeper(holder));
        if Protected::of(root).covers(&path) {
            keeper.keep_bytes(Witness::of_edit(change)?.bytes(), Witness::AREA)?;
            keeper.flush()?;
        }
        // A file that cannot be read is the edit's to report.
        let Ok(found) = content::read(&path) else {
            return self.note_missing_folders(&holder.session, root, &path).map(|()| None);
        };
        let version = digest(&found.bytes);
        if [&change.before, &change.after].contains(&&Some(version)) {
            let area = path.strip_prefix(root).map_or(Area::Source, |name| Areas::new(root).of(name, false));
            keeper.keep_bytes(&found.bytes, area)?;
        }
        Ok(keeper.finish()?.evicted_bytes)
    }

    pub fn put(&self, session: &SessionId, bytes: &[u8]) -> io::Result<Digest> {
        let holder = Holder::outside_turns(session);
        let mut keeper = self.keeper(&holder);
        let digest = keeper.keep_bytes(bytes, Area::Source)?;
        keeper.finish().map(|_| digest)
    }

    /// Whether the store has a version. It may yet prove to be damaged.
    pub fn has(&self, digest: &Digest) -> io::Result<bool> {
        let select = "SELECT 1 FROM versions WHERE digest = ? AND packed < 2";
        Ok(self.read(|db| Ok(db.prepare_cached(select)?.exists([&digest.0])?))?
            || self.loose(digest)?.is_some())
    }

    /// A version that is damaged is an error. So is one that is too large to hold, of the kind `FileTooLarge`.
    pub fn get(&self, wanted: &Digest) -> io::Result<Option<Vec<u8>>> {
        if let Some(row) = self.read(|db| rows::find(db, wanted))? {
            return row.unpack().ok_or_else(damaged).map(Some);
        }
        let Some(file) = self.loose(wanted)? else { return Ok(None) };
        let bytes = open::whole(&file, &file.metadata()?)?.ok_or_else(content::too_large)?;
        if digest(&bytes) == *wanted { Ok(Some(bytes)) } else { Err(damaged()) }
    }

    /// Writes a version of any size into `target`, a new file that is open for reading too.
    pub fn write_to(&self, digest: &Digest, mut target: &File) -> io::Result<()> {
        let Some(file) = self.loose(digest)? else {
            return target.write_all(&self.require(digest).map_err(io::Error::other)?);
        };
        content::copy(&file, target)?;
        if content::digest_of(target)? == *digest { Ok(()) } else { Err(damaged()) }
    }

    /// The versions of source files that are kept for `session`. The oldest comes first.
    pub fn source_digests(&self, session: &SessionId) -> io::Result<Vec<Digest>> {
        self.read(|db| {
            // Format 1 kept nothing but the source, and has no column for the area.
            let mut select = db
                .prepare("SELECT digest FROM holds WHERE session = ? AND area = 0 ORDER BY used, digest")
                .or_else(|_| {
                    db.prepare("SELECT digest FROM holds WHERE session = ? ORDER BY used, digest")
                })?;
            Ok(select
                .query_map([&session.0], |row| row.get(0).map(Digest))?
                .collect::<rusqlite::Result<_>>()?)
        })
    }

    /// The version, or why it cannot be had.
    pub(crate) fn require(&self, digest: &Digest) -> std::result::Result<Vec<u8>, String> {
        self.get(digest).map_err(|error| error.to_string())?.ok_or_else(|| GONE.to_owned())
    }

    /// Notes the folders that must be made for a file at `path`.
    pub(crate) fn note_missing_folders(
        &self,
        session: &SessionId,
        root: &Path,
        path: &Path,
    ) -> io::Result<()> {
        let missing = path.ancestors().skip(1).take_while(|folder| !folder.exists());
        let missing: Vec<_> = missing.filter_map(|folder| folder.strip_prefix(root).ok()).collect();
        if missing.is_empty() {
            return Ok(());
        }
        self.write(|db| {
            missing
                .iter()
                .try_for_each(|folder| rows::note_folder(db, session, folder.as_os_str().as_encoded_bytes()))
        })
    }

    pub(crate) fn made_folder(&self, session: &SessionId, folder: &[u8]) -> bool {
        let select = "SELECT 1 FROM folders WHERE session = ? AND path = ?";
        self.read(|db| Ok(db.prepare_cached(select)?.exists(params![session.0, folder])?)).unwrap_or(false)
    }

    /// If Sidekeep's state lies inside `root`, the folder of the root that holds it.
    pub(crate) fn top_folder_in(&self, root: &Path) -> Option<PathBuf> {
        let existing = self.0.folder.ancestors().find_map(|folder| folder.canonicalize().ok())?;
        Some(root.join(existing.strip_prefix(root).ok()?.iter().next()?))
    }

    pub fn folder(&self) -> &Path {
        &self.0.folder
    }

    pub fn quota(&self) -> u64 {
        self.0.quota.load(Ordering::Relaxed)
    }

    /// Scans take turns, as they share the tree.
    pub(crate) fn scanning(&self) -> &Mutex<()> {
        &self.0.scanning
    }

    /// A store that does not exist gives the default.
    pub(crate) fn read<T: Default>(&self, read: impl Fn(&Connection) -> Result<T>) -> io::Result<T> {
        let file = self.file();
        if !file.exists() {
            return Ok(T::default());
        }
        let is_open = self.0.connection.lock().is_some();
        if !is_open && let Some(found) = database::open_unmigrated(&file).and_then(|db| read(&db).ok()) {
            return Ok(found);
        }
        let frozen = || read(&database::open_frozen(&file)?).ok();
        self.connect(|db| read(db)).or_else(|error| frozen().ok_or(error))
    }

    /// One durable transaction.
    pub(crate) fn write<T>(&self, write: impl FnOnce(&Connection) -> Result<T>) -> io::Result<T> {
        self.connect(|db| {
            let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            transaction.execute("UPDATE totals SET clock = clock + 1", [])?;
            let written = write(&transaction)?;
            loose::remove_dropped(&transaction, self.folder())?;
            transaction.commit()?;
            Ok(written)
        })
    }

    /// As `write`, for what has no effect on an empty store.
    pub(crate) fn update(&self, write: impl FnOnce(&Connection) -> Result<()>) -> io::Result<()> {
        if self.file().exists() { self.write(write) } else { Ok(()) }
    }

    fn connect<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T>) -> io::Result<T> {
        let file = self.file();
        let mut slot = self.0.connection.lock();
        let attempt = || {
            // A person may delete the folder at any time, to free its space.
            if !file.exists() {
                *slot = None;
                database::create(&file)?;
            }
            let connection = slot.take().map_or_else(|| database::open(&file), Ok)?;
            work(slot.insert(connection))
        };
        let outcome = { attempt }();
        // The lock is handed over fairly, or a scan's batches would starve an edit.
        MutexGuard::unlock_fair(slot);
        outcome.map_err(|error| io::Error::other(format!("cannot use {}: {error}", file.display())))
    }

    fn file(&self) -> PathBuf {
        self.0.folder.join("versions.db")
    }

    fn loose(&self, digest: &Digest) -> io::Result<Option<File>> {
        match loose::path(self.folder(), digest).map(File::open).transpose() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            opened => opened,
        }
    }
}

fn damaged() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "the stored version is damaged")
}
