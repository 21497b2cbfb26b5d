//! Hidden sessions, which let a long change be made in many short transactions and still be all or nothing.
//!
//! A copy is hidden until its last commit, and a deleted session from its first. A hidden session's `id` is `#` and its
//! key, so no reader finds it. One that this process is not copying into is waste, whether it was deleted, its copy
//! failed or its service died, and [`Journal::sweep`] removes it.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rusqlite::{Connection, params};
use sidekeep_protocol::SessionId;

use crate::place::Stream;
use crate::{Journal, Result};

/// The SQL condition that a hidden session's row in `sessions` meets.
pub(crate) const IS_HIDDEN: &str = "id GLOB '#*'";

/// The keys of the copies that are being made. A key leaves when its copy is dropped.
#[derive(Default)]
pub(crate) struct Unfinished(Mutex<Vec<Weak<i64>>>);

pub(crate) struct Waste {
    pub key: i64,
    /// What is kept outside the journal under this id is waste too.
    pub owner: Option<SessionId>,
}

impl Unfinished {
    pub fn add(&self, key: i64) -> Arc<i64> {
        let (key, mut keys) = (Arc::new(key), self.0.lock());
        keys.retain(|other| other.strong_count() > 0);
        keys.push(Arc::downgrade(&key));
        key
    }

    pub fn next_waste(&self, connection: &Connection) -> Result<Option<Waste>> {
        let unfinished: Vec<_> = self.0.lock().iter().filter_map(Weak::upgrade).map(|key| *key).collect();
        let mut select = connection.prepare_cached(&format!(
            "SELECT key, nullif(summary, '') FROM sessions
             WHERE {IS_HIDDEN} AND key NOT IN (SELECT value FROM json_each(?)) LIMIT 1"
        ))?;
        let mut rows = select.query([serde_json::to_string(&unfinished)?])?;
        let Some(row) = rows.next()? else { return Ok(None) };
        Ok(Some(Waste { key: row.get(0)?, owner: row.get::<_, Option<String>>(1)?.map(SessionId) }))
    }
}

impl Journal {
    /// Whether [`Journal::sweep`] has anything to do.
    pub fn has_waste(&self) -> Result<bool> {
        Ok(self.unfinished.next_waste(&self.connection)?.is_some())
    }

    /// Whether a session has this id, or one that had it is still being removed.
    pub fn is_taken(&self, id: &SessionId) -> Result<bool> {
        let query = format!("SELECT 1 FROM sessions WHERE id = ?1 OR ({IS_HIDDEN} AND summary = ?1)");
        Ok(self.connection.prepare(&query)?.exists([&id.0])? || self.unerased().contains(id))
    }
}

/// Returns the key of a new and empty hidden session, which has its owner in place of a summary.
pub(crate) fn create(connection: &Connection, owner: Option<&SessionId>) -> Result<i64> {
    let mut insert = connection.prepare_cached(
        "INSERT INTO sessions SELECT key, '#' || key, 0, 0, 0, ?
         FROM (SELECT coalesce(max(key), 0) + 1 AS key FROM sessions) RETURNING key",
    )?;
    Ok(insert.query_row([owner.map_or("", |id| id.0.as_str())], |row| row.get(0))?)
}

pub(crate) fn hide(stream: &Stream) -> Result<()> {
    let update = "UPDATE sessions SET summary = id, id = '#' || key WHERE key = ?";
    stream.connection.prepare_cached(update)?.execute([stream.key])?;
    Ok(())
}

/// The same transaction must store its summary.
pub(crate) fn reveal(connection: &Connection, key: i64, id: &SessionId) -> Result<()> {
    let update = "UPDATE sessions SET id = ?, summary = '{}' WHERE key = ?";
    connection.prepare_cached(update)?.execute(params![id.0, key])?;
    Ok(())
}
