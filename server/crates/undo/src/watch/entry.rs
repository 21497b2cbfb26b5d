//! What a scan knows of one name, and its row in the tree.

use std::fs::Metadata;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::time::SystemTime;

use rusqlite::{Connection, OptionalExtension, Row, params};
use sidekeep_protocol::facts::Area;
use sidekeep_protocol::{Digest, SessionId};

use crate::content;
use crate::store::{Result, rows};

/// The coarsest timestamps in use, in seconds: FAT's.
const GRANULARITY: i64 = 2;
/// The bits of a stamp that come from the time of the last change, which a move sets.
const CHANGE_BITS: i64 = (1 << 20) - 1;

#[derive(Clone, Debug, PartialEq)]
pub enum Entry {
    Folder {
        mode: u32,
    },
    /// It exists, and nothing is known of it or of what is under it: it is a tool's output, unreadable,
    /// special, or past a limit. Without this, a file that comes into view would pass for new, and a revert
    /// would delete it.
    Unlisted,
    /// A regular file or a symbolic link.
    File(FileEntry),
}

#[derive(Clone, Debug, PartialEq)]
pub struct FileEntry {
    /// A hash of its inode, size and times.
    pub stamp: i64,
    /// Whether it was old when it was read. A young file can change again and keep its stamp.
    pub is_settled: bool,
    /// A link has no mode.
    pub mode: Option<u32>,
    pub area: Area,
    /// Absent unless its content is stored.
    pub digest: Option<Digest>,
}

impl FileEntry {
    /// `now` is from before the content was read.
    pub fn new(metadata: &Metadata, area: Area, now: SystemTime) -> Self {
        let now = now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs().cast_signed();
        Self {
            stamp: stamp(metadata, false),
            is_settled: metadata.ctime().saturating_add(GRANULARITY) < now,
            mode: content::mode(metadata),
            area,
            digest: None,
        }
    }
}

/// Linking a file changes the time of its last change, so that is left out for one that is kept by a link.
pub fn stamp(metadata: &Metadata, is_kept_by_link: bool) -> i64 {
    let changed = (!is_kept_by_link).then(|| [metadata.ctime(), metadata.ctime_nsec()]);
    let file = (metadata.ino(), metadata.len(), metadata.mode(), metadata.mtime(), metadata.mtime_nsec());
    identity(hashed(file)) | (hashed(changed) & CHANGE_BITS)
}

/// The part of a stamp that a file keeps when it is moved.
pub fn identity(stamp: i64) -> i64 {
    stamp & !CHANGE_BITS
}

fn hashed(value: impl Hash) -> i64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish().cast_signed()
}

impl Entry {
    /// From the columns `path, kind, stamp, settled, mode, digest`. The kind of a file is 2 plus its area.
    pub fn from_row(row: &Row) -> rusqlite::Result<Option<Self>> {
        Ok(match row.get::<_, Option<u8>>(1)? {
            None => None,
            Some(0) => Some(Self::Folder { mode: row.get(4)? }),
            Some(1) => Some(Self::Unlisted),
            Some(kind) => Some(Self::File(FileEntry {
                area: match kind {
                    2 => Area::Source,
                    3 => Area::Ignored,
                    _ => Area::Git,
                },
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
            Some(Self::Folder { mode }) => replace.execute(params![path, 0, null, null, mode, null])?,
            Some(Self::Unlisted) => replace.execute(params![path, 1, null, null, null, null])?,
            Some(Self::File(FileEntry { stamp, is_settled, mode, area, digest })) => {
                replace.execute(params![
                    path,
                    2 + rows::area_number(*area),
                    stamp,
                    is_settled,
                    mode,
                    digest.as_ref().map(|digest| &digest.0)
                ])?
            }
        };
        match replaced {
            Some(Self::File(FileEntry { digest: Some(digest), .. })) => rows::release(db, &digest.0),
            _ => Ok(()),
        }
    }
}
