//! How much room a turn has, and which versions go to make it.

use std::fs::{File, TryLockError};
use std::{io, thread};

use rusqlite::{Connection, params};
use sidekeep_protocol::{SessionId, TurnId};

use super::holds::BETWEEN_SLICES;
use super::{Holder, OpenTurn, Result, Versions, database, loose};
use crate::limits;

/// The order in which versions go. Each kind goes before any of the next, however old those are.
const LARGE: u8 = 0;
const NOT_SOURCE: u8 = 1;
const SOURCE: u8 = 2;

/// One transaction evicts this much at most, so that another session's edit gets its turn at the store.
const VERSIONS_IN_A_SLICE: usize = 100;
const BYTES_IN_A_SLICE: u64 = 2 << 20;

struct Evicted {
    digest: String,
    size: u64,
    /// When a session last kept it, if any holds it.
    used: Option<i64>,
}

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
        let is_exceeded = |db: &Connection| Ok(size(db)? > quota && counted_size(db)? > quota);
        let mut lost = 0;
        // Whoever is evicting already looks again afterwards, so nobody has to wait for that.
        while self.read(is_exceeded)?
            && let Some(_lock) = self.try_to_lock_eviction()?
        {
            let (freed, held) = self.evict(quota)?;
            lost += held;
            if freed == 0 {
                break;
            }
        }
        Ok((lost > 0).then_some(lost))
    }

    /// Runners evict too, and they are other processes.
    fn try_to_lock_eviction(&self) -> io::Result<Option<File>> {
        let file = File::options().append(true).create(true).open(self.folder().join("evicting"))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// Gives the size of what it has removed, and of the part of that which sessions held.
    fn evict(&self, quota: u64) -> io::Result<(u64, u64)> {
        // Sorting a full store is slow, so that has a connection of its own, which keeps nobody from writing.
        let chosen = database::open(&self.file()).and_then(|db| choose(&db, quota));
        let chosen = chosen.map_err(|error| io::Error::other(format!("cannot make room: {error}")))?;
        let (mut rest, mut freed, mut held) = (chosen.iter(), 0, 0);
        while rest.len() > 0 {
            self.write(|db| {
                let freed_before = freed;
                for version in rest.by_ref().take(VERSIONS_IN_A_SLICE) {
                    if remove(db, version)? {
                        freed += version.size;
                        held += version.used.map_or(0, |_| version.size);
                    }
                    if freed - freed_before >= BYTES_IN_A_SLICE {
                        break;
                    }
                }
                database::release_pages(db)
            })?;
            thread::sleep(BETWEEN_SLICES);
        }
        self.read(database::shrink)?;
        loose::remove_abandoned(self.folder());
        Ok((freed, held))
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

fn counted_size(db: &Connection) -> Result<u64> {
    Ok(size(db)?.saturating_sub(protected_size(db, true)?))
}

/// Those that a comparison watches go last, since its next scan would bring them back.
fn choose(db: &Connection, quota: u64) -> Result<Vec<Evicted>> {
    let _one_moment = db.unchecked_transaction()?;
    let mut select = db.prepare(&format!(
        "SELECT digest, size, used,
                CASE WHEN size > ? THEN {LARGE}
                     WHEN (SELECT min(area) FROM holds WHERE holds.digest = uses.digest) > 0 THEN {NOT_SOURCE}
                     ELSE {SOURCE} END AS rank
         FROM uses JOIN sizes USING (digest)
         WHERE digest NOT IN (SELECT digest FROM protected)
         ORDER BY is_watched, rank, used, size DESC"
    ))?;
    let (mut counted, mut first_rank, mut chosen) = (counted_size(db)?, None, Vec::new());
    for row in select.query_map([limits::BULK.cast_signed()], |row| row.try_into())? {
        let (digest, size, used, rank): (String, i64, Option<i64>, u8) = row?;
        // A tenth more than is needed saves sorting a full store at each edit, but is not worth a dearer kind.
        let enough = if *first_rank.get_or_insert(rank) == rank { quota - quota / 10 } else { quota };
        if counted <= enough {
            break;
        }
        counted = counted.saturating_sub(size.cast_unsigned());
        chosen.push(Evicted { digest, size: size.cast_unsigned(), used });
    }
    Ok(chosen)
}

/// Says whether it has gone. It stays if a session has kept it again since it was chosen.
fn remove(db: &Connection, Evicted { digest, used, .. }: &Evicted) -> Result<bool> {
    let mut is_as_chosen = db.prepare_cached("SELECT 1 FROM uses WHERE digest = ? AND used IS ?")?;
    if !is_as_chosen.exists(params![digest, used])? {
        return Ok(false);
    }
    for statement in [
        "DELETE FROM versions WHERE digest = ?",
        "DELETE FROM holds WHERE digest = ?",
        "UPDATE tree SET digest = NULL WHERE digest = ?",
    ] {
        db.prepare_cached(statement)?.execute([digest])?;
    }
    Ok(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIZE: usize = 100;

    /// Its versions are of different ages, and the first is the oldest.
    fn store_of(count: usize) -> (tempfile::TempDir, Versions) {
        let folder = tempfile::tempdir().unwrap();
        let versions = Versions::new(folder.path().join("versions"));
        let holder = Holder::outside_turns(&"a".into());
        for numbers in [0..1, 1..count] {
            let mut keeper = versions.keeper(&holder);
            for number in numbers {
                keeper.keep_bytes(&content(number), sidekeep_protocol::facts::Area::Source).unwrap();
            }
            keeper.finish().unwrap();
        }
        (folder, versions)
    }

    fn content(number: usize) -> Vec<u8> {
        format!("{number:SIZE$}").into_bytes()
    }

    fn commits(versions: &Versions) -> i64 {
        versions.read(|db| Ok(db.query_row("SELECT clock FROM totals", [], |row| row.get(0))?)).unwrap()
    }

    #[test]
    fn an_eviction_goes_in_slices_and_nobody_waits_for_anothers() {
        let (_folder, versions) = store_of(4 * VERSIONS_IN_A_SLICE);
        versions.set_quota(0);
        let anothers = versions.try_to_lock_eviction().unwrap().unwrap();
        assert_eq!(versions.enforce_quota().unwrap(), None);
        drop(anothers);

        let before = commits(&versions);
        assert_eq!(versions.enforce_quota().unwrap(), Some((4 * VERSIONS_IN_A_SLICE * SIZE) as u64));
        assert_eq!((commits(&versions) - before, versions.read(size).unwrap()), (4, 0));
    }

    #[test]
    fn a_version_that_is_kept_again_after_it_was_chosen_stays() {
        let (_folder, versions) = store_of(2);
        let chosen = versions.read(|db| choose(db, 0)).unwrap();
        let again = versions.put(&"b".into(), &content(0)).unwrap();
        let removed = chosen.iter().map(|version| versions.write(|db| remove(db, version)).unwrap());
        assert_eq!(removed.collect::<Vec<_>>(), [false, true]);
        assert!(versions.has(&again).unwrap());
    }
}
