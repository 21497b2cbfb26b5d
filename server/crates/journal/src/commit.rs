//! Writing. When a commit returns, what it wrote is on disk.

use rusqlite::{Connection, Transaction, TransactionBehavior, params};
use serde_json::value::RawValue;
use sidekeep_domain::Blob;
use sidekeep_protocol::{Draft, Event, Sequence, SessionId, SessionSummary};

use crate::log::Afterwards;
use crate::place::{Stream, sequence};
use crate::{Error, Journal, Result, SessionCopy, Snapshot, hidden, inputs, row, snapshots, spans};

/// What is stored together or not at all.
pub struct Commit<'a> {
    /// The session as it is after `events`. A new one is created.
    pub summary: &'a SessionSummary,
    pub events: &'a [Event],
    /// Each says what a decision was made from, and goes with the event of this sequence.
    pub inputs: &'a [(Sequence, Box<RawValue>)],
    pub blobs: &'a [Blob],
    pub receipt: Option<Receipt<'a>>,
    /// The events hold the draft's text, as a whole reply or a cut one.
    pub ends_draft: bool,
    /// The snapshot of the `Checkpoint` in `events`.
    pub snapshot: Option<Snapshot<'a>>,
    /// A new session starts as this copy, which must be whole, and `events` follow it.
    pub copy: Option<&'a SessionCopy>,
}

/// Lets a repeated request be answered without being carried out again.
#[derive(Clone, Copy)]
pub struct Receipt<'a> {
    pub request: &'a str,
    pub result: &'a RawValue,
}

/// Whether a write must survive a loss of power. One that need not is still atomic.
#[derive(PartialEq)]
pub(crate) enum Durability {
    OnDisk,
    Lazy,
}

impl<'a> Commit<'a> {
    /// Makes a commit of events and nothing else.
    pub fn new(summary: &'a SessionSummary, events: &'a [Event]) -> Self {
        Self {
            summary,
            events,
            inputs: &[],
            blobs: &[],
            receipt: None,
            ends_draft: false,
            snapshot: None,
            copy: None,
        }
    }
}

impl Receipt<'_> {
    pub(crate) fn store(self, connection: &Connection, session: Option<i64>) -> Result<()> {
        let mut insert = connection.prepare_cached("INSERT INTO receipts VALUES (?, ?, ?)")?;
        insert.execute(params![self.request, session, self.result.get()])?;
        Ok(())
    }
}

impl Journal {
    pub fn commit(&mut self, commit: &Commit) -> Result<()> {
        self.commit_all(std::slice::from_ref(commit))
    }

    /// Stores any number of sessions in one transaction, under one commit number.
    pub fn commit_all(&mut self, commits: &[Commit]) -> Result<()> {
        let number = self.write(Durability::OnDisk, |journal| {
            let number = journal.advance_clock(1)? + 1;
            commits.iter().try_for_each(|commit| journal.store(commit, number)).map(|()| number)
        })?;
        self.advance_mark(number);
        Ok(())
    }

    /// A draft survives a crash of the service, but is not worth a wait for the disk.
    pub fn save_draft(&mut self, session: &SessionId, draft: &Draft) -> Result<()> {
        self.write(Durability::Lazy, |journal| {
            journal
                .connection
                .prepare_cached(
                    "INSERT OR REPLACE INTO drafts SELECT key, ?2, ?3 FROM sessions WHERE id = ?1",
                )?
                .execute(params![session.0, draft.reply_id.0, draft.text])?;
            Ok(())
        })
    }

    /// Runs `change` as one transaction.
    pub(crate) fn write<T>(
        &mut self,
        durability: Durability,
        change: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        self.check_log(&durability)?;
        let syncs = durability == Durability::OnDisk;
        if self.syncs != syncs {
            self.connection.pragma_update(None, "synchronous", if syncs { "FULL" } else { "NORMAL" })?;
            self.syncs = syncs;
        }
        let outcome = self.transact(change);
        match outcome {
            Ok(_) => self.fold_if_due(),
            // The log itself may be what fills the disk. Once it is folded, the next try can use its room again.
            Err(Error::Full) => drop(self.log.fold(&self.connection, Afterwards::Reuse)),
            Err(_) => {}
        }
        outcome
    }

    fn transact<T>(&self, change: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let _turn = self.log.take_turn();
        let transaction = Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)?;
        let outcome = change(self)?;
        transaction.commit()?;
        Ok(outcome)
    }

    pub(crate) fn clock(&self) -> Result<u64> {
        let mut select = self.connection.prepare_cached("SELECT commits FROM clock")?;
        Ok(select.query_row([], |row| row.get::<_, i64>(0))?.cast_unsigned())
    }

    /// Takes the next numbers for commits, and returns the one before them.
    pub(crate) fn advance_clock(&self, commits: u64) -> Result<u64> {
        let before = self.clock()?;
        let mut update = self.connection.prepare_cached("UPDATE clock SET commits = ?")?;
        update.execute([(before + commits).cast_signed()])?;
        Ok(before)
    }

    fn store(&self, commit: &Commit, number: u64) -> Result<()> {
        if let Some(copy) = commit.copy {
            hidden::reveal(&self.connection, *copy.key, &commit.summary.session_id)?;
        }
        let mut stream = self.store_summary(commit.summary, number)?;
        for event in commit.events {
            append(&mut stream, number, event, None)?;
        }
        stream.store_length()?;
        for (event, input) in commit.inputs {
            inputs::store(&stream, *event, input)?;
        }
        for blob in commit.blobs {
            store_blob(&stream, blob)?;
        }
        if let Some(snapshot) = &commit.snapshot {
            snapshots::store(&stream, snapshot)?;
        }
        if let Some(receipt) = commit.receipt {
            receipt.store(&self.connection, Some(stream.key))?;
        }
        if commit.ends_draft {
            self.connection.prepare_cached("DELETE FROM drafts WHERE session = ?")?.execute([stream.key])?;
        }
        Ok(())
    }

    fn store_summary<'a>(&'a self, summary: &'a SessionSummary, number: u64) -> Result<Stream<'a>> {
        let (connection, id) = (&self.connection, &summary.session_id);
        let mut upsert = connection.prepare_cached(
            "INSERT INTO sessions (id, sequence, last_active, packed, summary) VALUES (?1, 0, ?2, 0, ?3)
             ON CONFLICT (id) DO UPDATE SET summary = ?3,
                 last_active = iif(summary ->> 'updatedAt' = ?4, last_active, ?2)
             RETURNING key, sequence",
        )?;
        let values =
            params![id.0, number.cast_signed(), serde_json::to_string(summary)?, summary.updated_at.0];
        let (key, last) = upsert.query_row(values, |row| row.try_into())?;
        Ok(Stream { connection, id, key, last: sequence(last) })
    }
}

pub(crate) fn append(stream: &mut Stream, commit: u64, event: &Event, pack: Option<Sequence>) -> Result<()> {
    if event.sequence != stream.last.next() {
        return Err(Error::OutOfOrder {
            session: stream.id.clone(),
            last: stream.last,
            given: event.sequence,
        });
    }
    row::insert(stream, commit, event, pack)?;
    spans::widen(stream, event)?;
    stream.last = event.sequence;
    Ok(())
}

/// Storing a blob again mends a damaged copy of it.
pub(crate) fn store_blob(stream: &Stream, blob: &Blob) -> Result<()> {
    stream
        .connection
        .prepare_cached(
            "INSERT INTO blobs VALUES (?1, ?2) ON CONFLICT DO UPDATE SET bytes = ?2 WHERE bytes != ?2",
        )?
        .execute(params![blob.digest.0, blob.bytes])?;
    stream
        .connection
        .prepare_cached("INSERT OR IGNORE INTO blob_uses VALUES (?, ?)")?
        .execute(params![stream.key, blob.digest.0])?;
    Ok(())
}
