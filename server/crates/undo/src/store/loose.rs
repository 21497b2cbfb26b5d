//! Versions that are plain files, so that a large one is kept by a link and never passes through memory.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rusqlite::{Connection, params};
use sidekeep_files::durable;
use sidekeep_host::random_id;
use sidekeep_protocol::Digest;

use super::Result;
use crate::content;

/// A staged file that is older than this was left by a crash.
const ABANDONED: Duration = Duration::from_hours(24);

/// Where the version would be. `None` for a digest that could lead elsewhere, as an imported one might.
pub fn path(store: &Path, digest: &Digest) -> Option<PathBuf> {
    let is_hex = digest.0.len() == 32 && digest.0.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_hex.then(|| store.join("files").join(&digest.0[..2]).join(&digest.0))
}

/// A file on its way into the store. It removes itself unless it gets there.
pub struct Staged(PathBuf);

impl Staged {
    /// Only the name is chosen. Nothing has it yet.
    pub fn new(store: &Path) -> io::Result<Self> {
        let folder = store.join("staged");
        if !folder.exists() {
            durable::create_folder(&folder, 0o700)?;
        }
        Ok(Self(folder.join(random_id(20))))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn copy_from(&self, file: &File) -> io::Result<()> {
        let copy = File::options().write(true).create_new(true).mode(0o600).open(&self.0)?;
        content::copy(file, &copy)?;
        copy.sync_all()
    }

    /// A copy that the store has already gives way, as it may be damaged.
    pub fn store(self, db: &Connection, store: &Path, digest: &Digest) -> Result<()> {
        let place = path(store, digest).ok_or("its digest is malformed")?;
        let size = self.0.metadata()?.len().cast_signed();
        db.prepare_cached("DELETE FROM versions WHERE digest = ?")?.execute([&digest.0])?;
        db.prepare_cached("INSERT INTO versions VALUES (?, 2, x'')")?.execute([&digest.0])?;
        db.prepare_cached("INSERT INTO loose VALUES (?, ?)")?.execute(params![digest.0, size])?;
        if let Some(folder) = place.parent().filter(|folder| !folder.exists()) {
            durable::create_folder(folder, 0o700)?;
        }
        Ok(fs::rename(&self.0, place)?)
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        fs::remove_file(&self.0).ok();
    }
}

/// Removes the files of the versions that this transaction deleted. Its lock keeps others from adding them anew.
pub fn remove_dropped(db: &Connection, store: &Path) -> Result<()> {
    let mut delete = db.prepare_cached("DELETE FROM dropped RETURNING digest")?;
    for digest in delete.query_map([], |row| row.get(0).map(Digest))? {
        match path(store, &digest?).map(fs::remove_file) {
            Some(Err(error)) if error.kind() != ErrorKind::NotFound => return Err(error.into()),
            _ => {}
        }
    }
    Ok(())
}

pub fn remove_abandoned(store: &Path) {
    let now = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    let limit = now.saturating_sub(ABANDONED).as_secs().cast_signed();
    for file in store.join("staged").read_dir().into_iter().flatten().flatten() {
        if file.metadata().is_ok_and(|found| found.ctime() < limit) {
            fs::remove_file(file.path()).ok();
        }
    }
}
