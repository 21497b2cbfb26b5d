//! Long payloads, cut into short pieces. SQLite leaves the rest of a page empty when the next row does not
//! fit, so whole payloads of some lengths would take twice their size.

use rusqlite::params;

use crate::Result;
use crate::place::{Places, Stream};

/// Ten pieces fill a page. A payload that is no longer than this stays in its event's row.
pub(crate) const PIECE_BYTES: usize = 384;

pub(crate) fn store(stream: &Stream, payload: &str) -> Result<Places> {
    let mut select =
        stream.connection.prepare_cached("SELECT max(place) FROM pieces WHERE place BETWEEN ? AND ?")?;
    let before: Option<i64> = select.query_row(stream.range(), |row| row.get(0))?;
    let before = before.unwrap_or(stream.range()[0]);
    let mut insert = stream.connection.prepare_cached("INSERT INTO pieces VALUES (?, ?)")?;
    let mut last = before;
    for piece in payload.as_bytes().chunks(PIECE_BYTES) {
        last += 1;
        insert.execute(params![last, piece])?;
    }
    Ok(Places { first: before + 1, last })
}

/// Returns `None` if a piece is missing, or they do not make a text.
pub(crate) fn join(stream: &Stream, places: Places) -> Result<Option<String>> {
    let mut select = stream
        .connection
        .prepare_cached("SELECT bytes FROM pieces WHERE place BETWEEN ? AND ? ORDER BY place")?;
    let mut rows = select.query([places.first, places.last])?;
    let mut bytes = Vec::new();
    for _ in places.first..=places.last {
        let Some(row) = rows.next()? else { return Ok(None) };
        let Ok(piece) = row.get_ref(0)?.as_blob() else { return Ok(None) };
        bytes.extend_from_slice(piece);
    }
    Ok(String::from_utf8(bytes).ok())
}

/// Drops the pieces of these events, which are the oldest that have any.
pub(crate) fn discard(stream: &Stream, events: Places) -> Result<()> {
    let mut delete = stream.connection.prepare_cached(
        "DELETE FROM pieces
         WHERE place BETWEEN ? AND (SELECT max(last_piece) FROM events WHERE place BETWEEN ? AND ?)",
    )?;
    delete.execute([stream.range()[0], events.first, events.last])?;
    Ok(())
}
