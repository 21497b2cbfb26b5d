//! Shares and frees all that a session holds. That can be 100,000 versions, so other sessions get turns in between.

use std::time::Duration;
use std::{io, thread};

use rusqlite::{Connection, params};
use sidekeep_protocol::SessionId;

use super::{Result, Versions, database, rows};

const HOLDS_IN_A_SLICE: i64 = 500;
/// Runners are other processes, which find the store free only by trying again.
pub const BETWEEN_SLICES: Duration = Duration::from_millis(3);
/// The holds in a slice. Its parameters are the sessions, and the digests between which it lies.
const SLICE: &str =
    "holds WHERE session IN (SELECT value FROM json_each(?1)) AND digest > ?2 AND digest <= ?3";

struct Slice {
    after: String,
    through: String,
    is_last: bool,
}

impl Versions {
    /// Keeps for `to` whatever is kept for any of `from`.
    pub fn share<'a>(&self, from: impl IntoIterator<Item = &'a SessionId>, to: &SessionId) -> io::Result<()> {
        let from = serde_json::to_string(&Vec::from_iter(from))?;
        self.in_slices(&from, |slice| {
            self.update(|db| {
                let copy = format!("INSERT OR IGNORE INTO holds SELECT digest, ?4, used, NULL, area, 0 FROM {SLICE}");
                db.prepare_cached(&copy)?.execute([&from, &slice.after, &slice.through, &to.0])?;
                if slice.is_last {
                    let copy = "INSERT OR IGNORE INTO folders
                                SELECT ?2, path FROM folders WHERE session IN (SELECT value FROM json_each(?1))";
                    db.execute(copy, [&from, &to.0])?;
                }
                Ok(())
            })
        })
    }

    /// Frees what no other session uses. If it is cut short, another call finishes it.
    pub fn forget(&self, session: &SessionId) -> io::Result<()> {
        let sessions = serde_json::to_string(&[session])?;
        self.in_slices(&sessions, |slice| {
            let _no_scan = self.scanning().lock();
            self.update(|db| {
                let delete = format!("DELETE FROM {SLICE} RETURNING digest");
                rows::release_deleted(db, &delete, [&sessions, &slice.after, &slice.through])?;
                if slice.is_last {
                    db.execute("DELETE FROM folders WHERE session = ?", [&session.0])?;
                    db.execute("DELETE FROM open_turns WHERE root = ?", [&session.0])?;
                    crate::watch::forget(db, session)?;
                }
                database::release_pages(db)
            })
        })?;
        self.read(database::shrink)
    }

    /// `sessions` is a JSON array.
    fn in_slices(&self, sessions: &str, mut work: impl FnMut(&Slice) -> io::Result<()>) -> io::Result<()> {
        let mut after = String::new();
        loop {
            let end = self.read(|db| end_of_slice(db, sessions, &after))?;
            let slice = Slice { after, is_last: end.is_none(), through: end.unwrap_or(char::MAX.into()) };
            work(&slice)?;
            if slice.is_last {
                return Ok(());
            }
            after = slice.through;
            thread::sleep(BETWEEN_SLICES);
        }
    }
}

/// This is `None` if less than a slice is left.
fn end_of_slice(db: &Connection, sessions: &str, after: &str) -> Result<Option<String>> {
    let mut select =
        db.prepare_cached(&format!("SELECT digest FROM {SLICE} ORDER BY digest LIMIT 1 OFFSET ?4"))?;
    let mut rows = select.query(params![sessions, after, char::MAX.to_string(), HOLDS_IN_A_SLICE - 1])?;
    Ok(rows.next()?.map(|row| row.get(0)).transpose()?)
}
