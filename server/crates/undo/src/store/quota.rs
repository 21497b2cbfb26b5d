//! How much room a turn has, and which versions go to make it.

use std::io;

use rusqlite::Connection;
use sidekeep_protocol::{SessionId, TurnId};

use super::{Holder, OpenTurn, Result, Versions, database, loose};
use crate::limits;

/// The order in which versions go. Each kind goes before any of the next, however old those are.
const LARGE: u8 = 0;
const NOT_SOURCE: u8 = 1;
const SOURCE: u8 = 2;

impl Versions {
    /// How many more bytes the open turns can keep by copying, once all earlier turns have made way.
    pub fn room(&self) -> io::Result<u64> {
        Ok(self.quota().saturating_sub(self.read(|db| protected_size(db, false))?))
    }

    /// From now on, what the turn kept counts in full and may be evicted.
    pub fn close_turn(&self, root: &SessionId, turn: &TurnId) -> io::Result<()> {
        let is_open = "SELECT 1 FROM open_turns WHERE root = ? AND turn = ?";
        if !self.read(|db| Ok(db.prepare_cached(is_open)?.exists([&root.0, &turn.0])?))? {
            return Ok(());
        }
        let delete = "DELETE FROM open_turns WHERE root = ? AND turn = ?";
        self.update(|db| Ok(db.execute(delete, [&root.0, &turn.0]).map(drop)?))
    }

    /// Gives the size of what sessions lost by it, if they lost anything.
    pub(crate) fn enforce_quota(&self) -> io::Result<Option<u64>> {
        let quota = self.quota();
        let is_exceeded = |db: &Connection| {
            let size = size(db)?;
            Ok(size > quota && size.saturating_sub(protected_size(db, true)?) > quota)
        };
        if !self.read(is_exceeded)? {
            return Ok(None);
        }
        let evicted = self.write(|db| evict(db, quota))?;
        self.read(database::shrink)?;
        loose::remove_abandoned(self.folder());
        Ok((evicted > 0).then_some(evicted))
    }
}

pub fn open_turn(db: &Connection, holder: &Holder) -> Result<()> {
    if let Some(OpenTurn { root, id }) = &holder.turn {
        db.prepare_cached("REPLACE INTO open_turns VALUES (?, ?)")?.execute([&root.0, &id.0])?;
    }
    Ok(())
}

fn size(db: &Connection) -> Result<u64> {
    let size: i64 = db.prepare_cached("SELECT size FROM totals")?.query_row([], |row| row.get(0))?;
    Ok(size.cast_unsigned())
}

fn protected_size(db: &Connection, is_free: bool) -> Result<u64> {
    let mut select = db.prepare_cached(
        "SELECT coalesce(sum((SELECT size FROM sizes WHERE sizes.digest = protected.digest)), 0)
         FROM protected WHERE is_free = ?",
    )?;
    Ok(select.query_row([is_free], |row| row.get::<_, i64>(0))?.cast_unsigned())
}

/// Those that a comparison watches go last, since its next scan would bring them back.
fn evict(db: &Connection, quota: u64) -> Result<u64> {
    let mut select = db.prepare(&format!(
        "SELECT digest, size, used IS NOT NULL,
                CASE WHEN size > ? THEN {LARGE}
                     WHEN (SELECT min(area) FROM holds WHERE holds.digest = uses.digest) > 0 THEN {NOT_SOURCE}
                     ELSE {SOURCE} END AS rank
         FROM uses JOIN sizes USING (digest)
         WHERE digest NOT IN (SELECT digest FROM protected)
         ORDER BY is_watched, rank, used, size DESC"
    ))?;
    let candidates: Vec<(String, i64, bool, u8)> = select
        .query_map([limits::BULK.cast_signed()], |row| row.try_into())?
        .collect::<rusqlite::Result<_>>()?;

    let (mut counted, mut lost) = (size(db)?.saturating_sub(protected_size(db, true)?), 0);
    let first_rank = candidates.first().map(|(.., rank)| *rank);
    for (digest, size, is_held, rank) in candidates {
        // A tenth more than is needed saves sorting a full store at each edit, but is not worth a dearer kind.
        let enough = if Some(rank) == first_rank { quota - quota / 10 } else { quota };
        if counted <= enough {
            break;
        }
        for statement in [
            "DELETE FROM versions WHERE digest = ?",
            "DELETE FROM holds WHERE digest = ?",
            "UPDATE tree SET digest = NULL WHERE digest = ?",
        ] {
            db.prepare_cached(statement)?.execute([&digest])?;
        }
        counted = counted.saturating_sub(size.cast_unsigned());
        lost += if is_held { size.cast_unsigned() } else { 0 };
    }
    Ok(lost)
}
