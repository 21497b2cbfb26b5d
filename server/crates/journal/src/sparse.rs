//! Reading a few types of event from a whole session, at a cost that the other events do not add to.

use rusqlite::params;
use sidekeep_protocol::{Record, SessionId};

use crate::pack::Unpacker;
use crate::read::record;
use crate::row::{self, COLUMNS, Stored};
use crate::{Journal, Result};

impl Journal {
    /// Visits in order, each with the number of its commit, the events of these types, and the first `reply`
    /// that follows each `call`.
    pub fn each_sparsely(
        &self,
        id: &SessionId,
        types: &[&str],
        [call, reply]: [&str; 2],
        mut visit: impl FnMut(u64, &Record),
    ) -> Result<()> {
        self.with_stream(id, |stream| {
            let mut select = self.connection.prepare_cached(&format!(
                "SELECT {COLUMNS} FROM events WHERE place IN (
                     SELECT place FROM events INDEXED BY events_by_type
                     WHERE event_type IN (SELECT value FROM json_each(?3)) AND place BETWEEN ?1 AND ?2
                     UNION ALL
                     SELECT (SELECT min(place) FROM events INDEXED BY events_by_type
                             WHERE event_type = ?5 AND place > calls.place AND place <= ?2)
                     FROM events AS calls INDEXED BY events_by_type
                     WHERE event_type = ?4 AND place BETWEEN ?1 AND ?2
                 ) ORDER BY place"
            ))?;
            let ([first, last], mut unpacker) = (stream.range(), Unpacker::default());
            let mut rows = select.query(params![first, last, serde_json::to_string(types)?, call, reply])?;
            while let Some(row) = rows.next()? {
                let Stored { commit, event, .. } = row::read(&stream, row, &mut unpacker)?;
                visit(commit, &record(&event)?);
            }
            Ok(())
        })
    }
}
