//! An index of the words in all sessions.
//!
//! It is a database of its own beside the journal, and only a cache. So a commit pays nothing for it, a journal of
//! any format gets one, and whoever searches brings it up to date first, with or without a service.

pub mod words;

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior, params};
use sidekeep_protocol::{Record, Sequence, SessionId};

use crate::hidden::IS_HIDDEN;
use crate::{Error, Journal, Order, Result};

/// An index of another version is made anew.
const VERSION: u32 = 1;
/// The events that one transaction covers, which is all that a crash or an exit can waste.
const BATCH: u64 = 5000;
/// A batch also ends once its lists of words, which wait in memory, are this long.
const BATCH_BYTES: usize = 4 << 20;
const PATIENCE: Duration = Duration::from_secs(60);
/// An entry's id is its time with room below for ties, so that the index gives its matches from the newest on.
const TIE_BITS: u32 = 12;

const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS sessions (key INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, through INTEGER NOT NULL);
    CREATE TABLE IF NOT EXISTS entries (id INTEGER PRIMARY KEY, session INTEGER NOT NULL, sequence INTEGER NOT NULL);
    CREATE VIRTUAL TABLE IF NOT EXISTS words
        USING fts5(text, content = '', contentless_delete = 1, detail = none, tokenize = ascii);
    CREATE VIRTUAL TABLE IF NOT EXISTS terms USING fts5vocab(words, instance);";

/// Says which events have text, and what that is.
#[derive(Clone, Copy)]
pub struct Searchable {
    pub types: &'static [&'static str],
    pub text_of: fn(&Record) -> Option<String>,
}

/// An event that has all the words of a query.
pub struct Found {
    /// Later events have greater ids.
    pub id: i64,
    pub session: SessionId,
    pub sequence: Sequence,
}

pub struct SearchIndex(Connection);

impl SearchIndex {
    /// Gives the index of all that the journal holds now. One that is damaged is made anew, and where none can be
    /// written, it is made in memory.
    pub fn up_to_date(journal: &Journal, searchable: Searchable) -> Result<Self> {
        let updated = |connection: rusqlite::Result<Connection>| -> Result<Self> {
            let index = Self::prepare(connection?)?;
            index.drop_the_deleted(journal)?;
            index.catch_up(journal, searchable).map(|()| index)
        };
        let in_memory = || updated(Connection::open_in_memory());
        if !journal.path().exists() {
            return in_memory();
        }
        let on_disk = || updated(Connection::open(path(journal.path())));
        on_disk().or_else(|_| {
            discard(journal.path());
            on_disk().or_else(|_| in_memory())
        })
    }

    /// Erases the words of sessions that the journal no longer has. If that fails, the whole index goes.
    pub fn erase_the_deleted(journal: &Journal) {
        let erase = || Self::prepare(Connection::open(path(journal.path()))?)?.drop_the_deleted(journal);
        if path(journal.path()).exists() && erase().is_err() {
            discard(journal.path());
        }
    }

    /// Visits the events before the id `before` that have each word of `text`, the newest first.
    pub fn find(
        &self,
        text: &str,
        before: i64,
        mut visit: impl FnMut(Found) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let mut next_term = self.0.prepare("SELECT term FROM terms WHERE term >= ? LIMIT 1")?;
        let first_from = |from: &str| -> Result<Option<String>> {
            Ok(next_term.query_row([from], |row| row.get(0)).optional()?)
        };
        let Some(query) = words::query(text, first_from)? else { return Ok(()) };
        let mut select = self.0.prepare(
            "SELECT words.rowid, sessions.id, entries.sequence
             FROM words CROSS JOIN entries ON entries.id = words.rowid CROSS JOIN sessions ON key = entries.session
             WHERE words MATCH ? AND words.rowid < ? ORDER BY words.rowid DESC",
        )?;
        let mut rows = select.query(params![query, before])?;
        while let Some(row) = rows.next()? {
            let sequence = Sequence(row.get::<_, i64>(2)?.cast_unsigned());
            if visit(Found { id: row.get(0)?, session: SessionId(row.get(1)?), sequence })?.is_break() {
                break;
            }
        }
        Ok(())
    }

    fn prepare(connection: Connection) -> Result<Self> {
        connection.busy_timeout(PATIENCE)?;
        // A crash can come between a deletion and its vacuum, and the next try finds nothing left to delete.
        connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON")?;
        match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
            VERSION => {}
            0 => connection.execute_batch(&format!(
                "BEGIN IMMEDIATE; {SCHEMA} PRAGMA user_version = {VERSION}; COMMIT"
            ))?,
            other => return Err(Error::Newer(other)),
        }
        Ok(Self(connection))
    }

    /// How far each session is indexed.
    fn progress(&self) -> Result<HashMap<String, i64>> {
        pairs(&self.0, "SELECT id, through FROM sessions")
    }

    /// A session that has fewer events than were indexed has come back from a backup, and is indexed again.
    fn drop_the_deleted(&self, journal: &Journal) -> Result<()> {
        // The index is read first, so that a session which is made meanwhile is not taken for a deleted one.
        let (mut gone, present) = (self.progress()?, lengths(journal)?);
        gone.retain(|id, through| present.get(id).is_none_or(|last| *last < *through));
        if gone.is_empty() {
            return Ok(());
        }
        let transaction = Transaction::new_unchecked(&self.0, TransactionBehavior::Immediate)?;
        for id in gone.keys() {
            let own = "entries WHERE session = (SELECT key FROM sessions WHERE id = ?)";
            self.0.execute(&format!("DELETE FROM words WHERE rowid IN (SELECT id FROM {own})"), [id])?;
            self.0.execute(&format!("DELETE FROM {own}"), [id])?;
            self.0.execute("DELETE FROM sessions WHERE id = ?", [id])?;
        }
        // A deletion only marks its rows. Merging leaves their words out, and a vacuum clears the old pages.
        self.0.execute("INSERT INTO words (words) VALUES ('optimize')", [])?;
        transaction.commit()?;
        Ok(self.0.execute_batch("VACUUM")?)
    }

    fn catch_up(&self, journal: &Journal, searchable: Searchable) -> Result<()> {
        let progress = self.progress()?;
        let mut due: Vec<_> = lengths(journal)?.into_iter().collect();
        due.retain(|(id, last)| progress.get(id).is_none_or(|through| through < last));
        while !due.is_empty() {
            // The journal is read under the index's lock, so an erasure cannot miss what is being added.
            let transaction = Transaction::new_unchecked(&self.0, TransactionBehavior::Immediate)?;
            let mut room = BATCH;
            while room > 0
                && let Some((id, last)) = due.last()
            {
                match self.add(journal, &SessionId(id.clone()), last.cast_unsigned(), room, searchable)? {
                    added if added < room => {
                        room -= added;
                        due.pop();
                    }
                    _ => room = 0,
                }
            }
            transaction.commit()?;
        }
        Ok(())
    }

    /// Indexes at most `room` more events of a session, and says how much of that room is used up.
    fn add(
        &self,
        journal: &Journal,
        id: &SessionId,
        last: u64,
        room: u64,
        searchable: Searchable,
    ) -> Result<u64> {
        let known = self
            .0
            .prepare_cached("SELECT through FROM sessions WHERE id = ?")?
            .query_row([&id.0], |row| row.get::<_, i64>(0));
        let after = known.optional()?.unwrap_or(0).cast_unsigned();
        let mut through = last.min(after + room).max(after);
        let (mut texts, mut bytes) = (Vec::new(), 0);
        let span = (Sequence(after), Sequence(through));
        let read = journal.scan_types(id, searchable.types, span, Order::OldestFirst, &mut |record| {
            if let Some(words) = (searchable.text_of)(&record).map(|text| words::of_text(&text)) {
                bytes += words.len();
                texts.push((record.timestamp, record.sequence, words));
            }
            if bytes < BATCH_BYTES {
                return ControlFlow::Continue(());
            }
            through = record.sequence.0;
            ControlFlow::Break(())
        });
        match read {
            Err(Error::NoSession(_)) => return Ok(0),
            // A damaged event hides the rest of its batch, but must not keep other sessions from being found.
            Ok(()) | Err(Error::Damaged(_)) => {}
            Err(error) => return Err(error),
        }
        let mut advance = self.0.prepare_cached(
            "INSERT INTO sessions (id, through) VALUES (?1, ?2) ON CONFLICT (id) DO UPDATE SET through = ?2 RETURNING key",
        )?;
        let key: i64 = advance.query_row(params![id.0, through.cast_signed()], |row| row.get(0))?;
        let mut claim = self.0.prepare_cached("INSERT OR IGNORE INTO entries VALUES (?, ?, ?)")?;
        let mut insert = self.0.prepare_cached("INSERT INTO words (rowid, text) VALUES (?, ?)")?;
        let mut entry = 0;
        for (time, sequence, words) in texts {
            entry = (time.0.clamp(0, 1 << 48) << TIE_BITS).max(entry + 1);
            while claim.execute([entry, key, sequence.0.cast_signed()])? == 0 {
                entry += 1;
            }
            insert.execute(params![entry, words])?;
        }
        Ok(if bytes < BATCH_BYTES { through - after } else { room })
    }
}

/// The number of events in each session.
fn lengths(journal: &Journal) -> Result<HashMap<String, i64>> {
    pairs(&journal.connection, &format!("SELECT id, sequence FROM sessions WHERE NOT {IS_HIDDEN}"))
}

fn pairs(connection: &Connection, query: &str) -> Result<HashMap<String, i64>> {
    let mut select = connection.prepare_cached(query)?;
    Ok(select
        .query_map([], |row| row.try_into())?
        .collect::<rusqlite::Result<Vec<(String, i64)>>>()?
        .into_iter()
        .collect())
}

fn path(journal: &Path) -> PathBuf {
    journal.with_file_name("search.db")
}

fn discard(journal: &Path) {
    for extension in ["db-journal", "db"] {
        std::fs::remove_file(path(journal).with_extension(extension)).ok();
    }
}
