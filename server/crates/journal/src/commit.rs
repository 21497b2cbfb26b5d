//! Writing. When a commit returns, what it wrote is on disk.

use rusqlite::{TransactionBehavior, params};
use serde_json::value::RawValue;
use sidekeep_domain::Blob;
use sidekeep_protocol::{Draft, Event, SessionId, SessionSummary};

use crate::format::place;
use crate::{Journal, Result};

/// What is stored together or not at all.
pub struct Commit<'a> {
    /// The session as it is after `events`. A new one is created.
    pub summary: &'a SessionSummary,
    pub events: &'a [Event],
    pub blobs: &'a [Blob],
    pub receipt: Option<Receipt<'a>>,
    /// The events hold the draft's text, as a whole reply or a cut one.
    pub ends_draft: bool,
}

/// Lets a repeated request be answered without being carried out again.
pub struct Receipt<'a> {
    pub request: &'a str,
    pub result: &'a RawValue,
}

impl Journal {
    pub fn commit(&mut self, commit: &Commit) -> Result<()> {
        self.sync_each_write(true)?;
        let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let summary = commit.summary;
        let number: i64 = transaction
            .prepare_cached("UPDATE clock SET commits = commits + 1 RETURNING commits")?
            .query_row([], |row| row.get(0))?;
        let session: i64 = transaction
            .prepare_cached(
                "INSERT INTO sessions (id, sequence, last_active, summary) VALUES (?1, ?2, ?3, ?4)
                 ON CONFLICT (id) DO UPDATE SET sequence = ?2, summary = ?4,
                     last_active = iif(summary ->> 'updatedAt' = ?5, last_active, ?3)
                 RETURNING key",
            )?
            .query_row(
                params![
                    summary.session_id.0,
                    summary.sequence.0.cast_signed(),
                    number,
                    serde_json::to_string(summary)?,
                    summary.updated_at.0
                ],
                |row| row.get(0),
            )?;
        for event in commit.events {
            transaction.prepare_cached("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)")?.execute(
                params![
                    place(session, event.sequence),
                    number,
                    event.event_type,
                    event.timestamp.0,
                    event.event_id.0,
                    event.source_event_id.as_ref().map(|id| &id.0),
                    event.turn_id.as_ref().map(|id| &id.0),
                    event.schema_version,
                    event.payload.get(),
                ],
            )?;
        }
        for blob in commit.blobs {
            transaction
                .prepare_cached("INSERT OR IGNORE INTO blobs VALUES (?, ?)")?
                .execute(params![blob.digest.0, blob.bytes])?;
        }
        if let Some(Receipt { request, result }) = commit.receipt {
            transaction.prepare_cached("INSERT INTO receipts VALUES (?, ?, ?)")?.execute(params![
                request,
                session,
                result.get()
            ])?;
        }
        if commit.ends_draft {
            transaction.prepare_cached("DELETE FROM drafts WHERE session = ?")?.execute([session])?;
        }
        Ok(transaction.commit()?)
    }

    /// A draft survives a crash of the service, but is not worth a wait for the disk.
    pub fn save_draft(&mut self, session: &SessionId, draft: &Draft) -> Result<()> {
        self.sync_each_write(false)?;
        self.connection
            .prepare_cached("INSERT OR REPLACE INTO drafts SELECT key, ?2, ?3 FROM sessions WHERE id = ?1")?
            .execute(params![session.0, draft.reply_id.0, draft.text])?;
        Ok(())
    }

    fn sync_each_write(&mut self, wanted: bool) -> Result<()> {
        if self.syncs != wanted {
            self.connection.pragma_update(None, "synchronous", if wanted { "FULL" } else { "NORMAL" })?;
            self.syncs = wanted;
        }
        Ok(())
    }
}
