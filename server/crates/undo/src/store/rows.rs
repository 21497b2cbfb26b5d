//! Versions in the database: how they are packed, and who holds them.

use rusqlite::{Connection, OptionalExtension, Params, params};
use sidekeep_domain::digest;
use sidekeep_files::limits::FILE as LARGEST_FILE;
use sidekeep_protocol::facts::Area;
use sidekeep_protocol::{Digest, SessionId};

use super::{Holder, Result};

/// Below this size, compression saves less than it costs.
const WORTH_PACKING: usize = 256;

/// A version, ready to be stored.
pub struct Packed {
    pub digest: Digest,
    is_compressed: bool,
    bytes: Vec<u8>,
}

impl Packed {
    pub fn new(bytes: &[u8]) -> Self {
        let compressed = (WORTH_PACKING..=LARGEST_FILE)
            .contains(&bytes.len())
            .then(|| zstd::bulk::compress(bytes, 1).ok())
            .flatten()
            .filter(|compressed| compressed.len() < bytes.len());
        Self {
            digest: digest(bytes),
            is_compressed: compressed.is_some(),
            bytes: compressed.unwrap_or_else(|| bytes.to_owned()),
        }
    }

    pub fn insert(&self, db: &Connection) -> Result<()> {
        db.prepare_cached("INSERT OR IGNORE INTO versions VALUES (?, ?, ?)")?.execute(params![
            self.digest.0,
            self.is_compressed,
            self.bytes
        ])?;
        Ok(())
    }

    /// `None` if it is damaged.
    pub fn unpack(self) -> Option<Vec<u8>> {
        let bytes = match self.is_compressed {
            true => zstd::bulk::decompress(&self.bytes, unpacked_size(&self.bytes)?).ok()?,
            false => self.bytes,
        };
        (digest(&bytes) == self.digest).then_some(bytes)
    }
}

fn unpacked_size(frame: &[u8]) -> Option<usize> {
    let size = zstd::zstd_safe::get_frame_content_size(frame).ok()??;
    usize::try_from(size).ok().filter(|size| *size <= LARGEST_FILE)
}

pub fn find(db: &Connection, digest: &Digest) -> Result<Option<Packed>> {
    let mut select =
        db.prepare_cached("SELECT packed, bytes FROM versions WHERE digest = ? AND packed < 2")?;
    let found = select.query_row([&digest.0], |row| {
        Ok(Packed { digest: digest.clone(), is_compressed: row.get(0)?, bytes: row.get(1)? })
    });
    Ok(found.optional()?)
}

/// A copy that is damaged gives way, and so does one that is a plain file.
pub fn store(db: &Connection, version: &Packed) -> Result<()> {
    if find(db, &version.digest)?.and_then(Packed::unpack).is_none() {
        db.prepare_cached("DELETE FROM versions WHERE digest = ?")?.execute([&version.digest.0])?;
        version.insert(db)?;
    }
    Ok(())
}

/// Content that is in a source file anywhere counts as source.
pub fn hold(db: &Connection, holder: &Holder, digest: &Digest, area: Area, is_free: bool) -> Result<()> {
    let turn = holder.turn.as_ref().map(|turn| &turn.id.0);
    db.prepare_cached(
        "INSERT INTO holds SELECT digest, ?2, clock, ?3, ?4, ?5 FROM versions, totals WHERE digest = ?1
         ON CONFLICT DO UPDATE SET used = excluded.used, turn = coalesce(?3, turn), area = min(area, ?4), is_free = ?5",
    )?
    .execute(params![digest.0, holder.session.0, turn, area_number(area), is_free])?;
    Ok(())
}

pub fn area_number(area: Area) -> u8 {
    match area {
        Area::Source => 0,
        Area::Ignored => 1,
        Area::Git => 2,
    }
}

/// Deletes the version, unless something still needs it.
pub fn release(db: &Connection, digest: &str) -> Result<()> {
    db.prepare_cached(
        "DELETE FROM versions
         WHERE digest = ?1 AND (SELECT used IS NULL AND NOT is_watched FROM uses WHERE digest = ?1)",
    )?
    .execute([digest])?;
    Ok(())
}

/// Runs a `DELETE` of a session's rows that returns their digests, and releases those.
pub fn release_deleted(db: &Connection, delete: &str, values: impl Params) -> Result<()> {
    let digests: Vec<Option<String>> =
        db.prepare(delete)?.query_map(values, |row| row.get(0))?.collect::<rusqlite::Result<_>>()?;
    digests.iter().flatten().try_for_each(|digest| release(db, digest))
}

pub fn note_folder(db: &Connection, session: &SessionId, path: &[u8]) -> Result<()> {
    db.prepare_cached("INSERT OR IGNORE INTO folders VALUES (?, ?)")?.execute(params![session.0, path])?;
    Ok(())
}
