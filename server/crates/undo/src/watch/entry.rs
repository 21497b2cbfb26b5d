//! What a scan knows of one name, and its row in the tree.

use std::fs::Metadata;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::time::SystemTime;

use rusqlite::{Connection, OptionalExtension, Row, params};
use sidekeep_protocol::{Digest, SessionId};

use crate::content;
use crate::store::{Result, rows};

/// The coarsest timestamps in use, in seconds: FAT's.
const GRANULARITY: i64 = 2;

#[derive(Clone, Debug, PartialEq)]
pub enum Entry {
    Folder,
    /// It exists, and nothing is known of it or of what is under it: it is ignored, unreadable, special,
    /// or past a limit. Without this, a file that ceased to be ignored would pass for new, and a revert
    /// would delete it.
    Unlisted,
    /// Or a symbolic link.
    File(FileEntry),
}

#[derive(Clone, Debug, PartialEq)]
pub struct FileEntry {
    /// A hash of its inode, size and times.
    pub stamp: i64,
    /// Whether it was old when it was read. A young file can change again and keep its stamp.
    pub is_settled: bool,
    pub mode: Option<u32>,
    /// Absent unless its content is stored.
    pub digest: Option<Digest>,
}

impl FileEntry {
    /// `now` is from before the content was read.
    pub fn new(metadata: &Metadata, now: SystemTime) -> Self {
        let mut stamp = DefaultHasher::new();
        let times = [metadata.mtime(), metadata.mtime_nsec(), metadata.ctime(), metadata.ctime_nsec()];
        (metadata.ino(), metadata.len(), metadata.mode(), times).hash(&mut stamp);
        let now = now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs().cast_signed();
        Self {
            stamp: stamp.finish().cast_signed(),
            is_settled: metadata.ctime().saturating_add(GRANULARITY) < now,
            mode: content::mode(metadata),
            digest: None,
        }
    }
}

impl Entry {
    /// From the columns `path, kind, stamp, settled, mode, digest`.
    pub fn from_row(row: &Row) -> rusqlite::Result<Option<Self>> {
        Ok(match row.get::<_, Option<u8>>(1)? {
            None => None,
            Some(0) => Some(Self::Folder),
            Some(1) => Some(Self::Unlisted),
            Some(_) => Some(Self::File(FileEntry {
                stamp: row.get(2)?,
                is_settled: row.get(3)?,
                mode: row.get(4)?,
                digest: row.get::<_, Option<String>>(5)?.map(Digest),
            })),
        })
    }

    pub fn now(db: &Connection, path: &[u8]) -> Result<Option<Self>> {
        let mut select = db.prepare_cached("SELECT * FROM tree WHERE path = ?")?;
        Ok(select.query_row([path], Self::from_row).optional()?.flatten())
    }

    pub fn at_baseline(db: &Connection, session: &SessionId, path: &[u8]) -> Result<Option<Self>> {
        let mut select = db.prepare_cached(
            "SELECT path, kind, stamp, settled, mode, digest FROM earlier WHERE session = ? AND path = ?",
        )?;
        let earlier = select.query_row(params![session.0, path], Self::from_row).optional()?;
        earlier.map_or_else(|| Self::now(db, path), Ok)
    }

    /// Puts `entry` in the tree, and what it replaces in each baseline.
    pub fn store(db: &Connection, path: &[u8], entry: Option<&Self>) -> Result<()> {
        let replaced = Self::now(db, path)?;
        db.prepare_cached(
            "INSERT OR IGNORE INTO earlier SELECT session, ?1, kind, stamp, settled, mode, digest
             FROM watchers LEFT JOIN tree ON path = ?1 WHERE turn IS NOT NULL",
        )?
        .execute([path])?;
        let mut replace = db.prepare_cached("REPLACE INTO tree VALUES (?, ?, ?, ?, ?, ?)")?;
        let null = rusqlite::types::Null;
        match entry {
            None => db.prepare_cached("DELETE FROM tree WHERE path = ?")?.execute([path])?,
            Some(Self::Folder) => replace.execute(params![path, 0, null, null, null, null])?,
            Some(Self::Unlisted) => replace.execute(params![path, 1, null, null, null, null])?,
            Some(Self::File(FileEntry { stamp, is_settled, mode, digest })) => replace.execute(params![
                path,
                2,
                stamp,
                is_settled,
                mode,
                digest.as_ref().map(|digest| &digest.0)
            ])?,
        };
        match replaced {
            Some(Self::File(FileEntry { digest: Some(digest), .. })) => rows::release(db, &digest.0),
            _ => Ok(()),
        }
    }
}
