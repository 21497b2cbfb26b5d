//! The snapshots of checkpoints. They are only caches of the fold, so old ones can go.

use rusqlite::types::Value as Column;
use rusqlite::{OptionalExtension, Row, params, params_from_iter};
use serde_json::Value;
use sidekeep_domain::digest;
use sidekeep_protocol::facts::{Checkpoint, Trigger};
use sidekeep_protocol::methods::CheckpointSummary;
use sidekeep_protocol::{Sequence, SessionId, SnapshotId, Timestamp};

use crate::commit::Durability;
use crate::place::{Stream, sequence};
use crate::{Error, Journal, Result};

/// So many of the newest automatic snapshots stay, for a damaged one to fall back on.
const NEWEST: i64 = 3;
/// The first snapshot in each run of so many events stays, so that no past state is far from one.
const STRIDE: i64 = 10_000;

const INSERT: &str = "INSERT OR REPLACE INTO snapshots VALUES (?, ?, ?, ?, ?, ?, ?, ?)";

#[derive(Clone, Copy)]
pub struct Snapshot<'a> {
    pub checkpoint: &'a Checkpoint,
    pub created_at: Timestamp,
    pub version: &'a str,
    pub bytes: &'a [u8],
}

#[derive(Debug, PartialEq)]
pub struct StoredSnapshot {
    pub version: String,
    pub bytes: Vec<u8>,
}

impl Journal {
    /// Lists the checkpoints that still have a snapshot, the oldest first.
    pub fn checkpoints(&self, id: &SessionId) -> Result<Vec<CheckpointSummary>> {
        self.with_stream(id, |stream| {
            let mut select = self.connection.prepare_cached(
                "SELECT place, snapshot_id, cause, label, created_at FROM snapshots
                 WHERE place BETWEEN ? AND ? ORDER BY place",
            )?;
            Ok(select.query_map(stream.range(), summary)?.collect::<rusqlite::Result<_>>()?)
        })
    }

    /// How many events lie between `through` and the nearest snapshot of this version before it.
    pub fn events_since_snapshot(&self, id: &SessionId, version: &str, through: Sequence) -> Result<u64> {
        self.with_stream(id, |stream| {
            let mut select = self.connection.prepare_cached(
                "SELECT ?2 - coalesce(max(place), ?1) FROM snapshots WHERE place BETWEEN ?1 AND ?2 AND version = ?3",
            )?;
            let values = params![stream.range()[0], stream.place(through.min(stream.last)), version];
            Ok(select.query_row(values, |row| row.get::<_, i64>(0))?.cast_unsigned())
        })
    }

    pub fn snapshot(&self, id: &SessionId, base: Sequence) -> Result<StoredSnapshot> {
        self.with_stream(id, |stream| {
            let mut select = self
                .connection
                .prepare_cached("SELECT version, bytes, checksum FROM snapshots WHERE place = ?")?;
            let read = |row: &Row| Ok(<(String, Vec<u8>, String)>::try_from(row).ok());
            match select.query_row([stream.place(base)], read).optional()?.flatten() {
                Some((version, bytes, sum)) if sum == checksum(base, &bytes) => {
                    Ok(StoredSnapshot { version, bytes })
                }
                _ => Err(Error::Damaged(format!(
                    "the snapshot at event {base} of session {id} is missing or altered"
                ))),
            }
        })
    }

    /// Replaces the snapshot of a checkpoint that has one.
    pub fn keep_snapshot(
        &mut self,
        id: &SessionId,
        base: Sequence,
        version: &str,
        bytes: &[u8],
    ) -> Result<()> {
        self.write(Durability::Lazy, |journal| {
            let place = Stream::find(&journal.connection, id)?.place(base);
            journal
                .connection
                .prepare_cached("UPDATE snapshots SET version = ?, checksum = ?, bytes = ? WHERE place = ?")?
                .execute(params![version, checksum(base, bytes), bytes, place])?;
            Ok(())
        })
    }
}

pub(crate) fn store(stream: &Stream, snapshot: &Snapshot) -> Result<()> {
    let Checkpoint { snapshot_id, base_sequence, trigger, label } = snapshot.checkpoint;
    stream.connection.prepare_cached(INSERT)?.execute(params![
        stream.place(*base_sequence),
        snapshot_id.0,
        serde_json::to_value(trigger)?.as_str(),
        label,
        snapshot.created_at.0,
        snapshot.version,
        checksum(*base_sequence, snapshot.bytes),
        snapshot.bytes,
    ])?;
    prune(stream)
}

fn prune(stream: &Stream) -> Result<()> {
    let [first, last] = stream.range();
    let mut delete = stream.connection.prepare_cached(
        "DELETE FROM snapshots WHERE place IN (
             SELECT place FROM snapshots WHERE place BETWEEN ?1 AND ?2 AND cause != 'request'
             ORDER BY place DESC LIMIT -1 OFFSET ?3
         ) AND place NOT IN (
             SELECT min(place) FROM snapshots WHERE place BETWEEN ?1 AND ?2 GROUP BY (place - ?1) / ?4
         )",
    )?;
    delete.execute([first, last, NEWEST, STRIDE])?;
    Ok(())
}

/// Copies the snapshots whose `Checkpoint` event follows `after` and was copied. Checksums go as they are, so
/// damage still shows.
pub(crate) fn copy(from: &Stream, after: Sequence, to: &Stream) -> Result<()> {
    let mut select =
        from.connection.prepare_cached("SELECT * FROM snapshots WHERE place >= ? AND place < ?")?;
    let columns = select.column_count();
    let mut rows = select.query([from.place(after), from.place(to.last)])?;
    while let Some(row) = rows.next()? {
        let mut values =
            (0..columns).map(|column| row.get(column)).collect::<rusqlite::Result<Vec<Column>>>()?;
        values[0] = to.place(sequence(row.get(0)?)).into();
        to.connection.prepare_cached(INSERT)?.execute(params_from_iter(values))?;
    }
    Ok(())
}

fn summary(row: &Row) -> rusqlite::Result<CheckpointSummary> {
    Ok(CheckpointSummary {
        base_sequence: sequence(row.get(0)?),
        snapshot_id: SnapshotId(row.get(1)?),
        trigger: serde_json::from_value(Value::String(row.get(2)?)).unwrap_or(Trigger::Unknown),
        label: row.get(3)?,
        created_at: Timestamp(row.get(4)?),
    })
}

/// It covers the base too: a sound snapshot at the wrong place would apply events twice, or not at all.
fn checksum(base: Sequence, bytes: &[u8]) -> String {
    digest(&[&base.0.to_be_bytes(), bytes].concat()).0
}
