//! Journal first: a decision is on disk before state changes, a client hears of it or an effect starts.

use std::time::SystemTime;

use serde_json::value::RawValue;
use sidekeep_engine::{Chore, Decision, SNAPSHOT_VERSION, Session};
use sidekeep_journal::{Commit, Error, Receipt, Snapshot, Source};
use sidekeep_protocol::facts::{Checkpoint, Ending, SessionEvent};
use sidekeep_protocol::methods::CheckpointCreated;

use sidekeep_protocol::rpc::{Answer, to_raw};
use sidekeep_protocol::{ErrorCode, Fact, Record, Refusal, SessionId, Timestamp};
use tracing::{debug, info};

use super::Writer;

use super::live::Live;

pub fn now() -> Timestamp {
    Timestamp(0).plus(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
}

/// A decision, and what is committed with it.
pub struct Entry<'a> {
    pub decision: &'a Decision,
    pub receipt: Option<Receipt<'a>>,
    pub copy: Option<Source<'a>>,
}

impl<'a> Entry<'a> {
    pub fn new(decision: &'a Decision, request: Option<&'a str>, result: &'a RawValue) -> Self {
        Self { decision, receipt: request.map(|request| Receipt { request, result }), copy: None }
    }
}

impl Writer {
    /// For a session that is loaded. It does not count as a use of it.
    pub(super) fn keep_house(&mut self, id: &SessionId, chore: Chore, receipt: Option<&str>) -> Answer {
        let decision = sidekeep_engine::keep_house(&self.sessions[id].session, chore, now())?;
        let result = match checkpoint(&decision) {
            Some(Checkpoint { snapshot_id, base_sequence, .. }) => {
                to_raw(&CheckpointCreated { snapshot_id: snapshot_id.clone(), base_sequence: *base_sequence })
            }
            None => to_raw(&()),
        };
        self.commit(vec![Entry::new(&decision, receipt, &result)]).map(|()| result)
    }

    /// One transaction, for sessions that are loaded or new.
    pub(super) fn commit(&mut self, entries: Vec<Entry>) -> Result<(), Refusal> {
        self.check_tenure()?;
        let decisions: Vec<_> = entries.iter().map(|entry| entry.decision).collect();
        self.store_entries(entries).map_err(|error| self.unwritable(&error))?;
        decisions.into_iter().for_each(|decision| self.apply(decision));
        Ok(())
    }

    pub(super) fn unwritable(&self, error: &Error) -> Refusal {
        let message = format!("cannot write the journal {}: {error}", self.journal.path().display());
        match error {
            Error::Corrupt(_) => Refusal::new(ErrorCode::JournalUnreadable, message),
            _ => Refusal::new(ErrorCode::JournalWriteFailed, message),
        }
    }

    fn store_entries(&mut self, mut entries: Vec<Entry>) -> Result<(), Error> {
        entries.retain(|entry| {
            !entry.decision.records.is_empty() || entry.receipt.is_some() || entry.copy.is_some()
        });
        let encode = |Entry { decision, .. }: &Entry| {
            let id = &decision.summary.session_id;
            let events: Vec<_> = decision.records.iter().map(|record| record.to_event(id)).collect();
            (events, checkpoint(decision).map(|_| self.sessions[id].session.snapshot()))
        };
        let encoded: Vec<_> = entries.iter().map(encode).collect();
        let commits =
            entries.into_iter().zip(&encoded).map(|(Entry { decision, receipt, copy }, (events, state))| {
                let snapshot =
                    checkpoint(decision).zip(state.as_deref()).map(|(checkpoint, bytes)| Snapshot {
                        checkpoint,
                        created_at: decision.records[0].timestamp,
                        version: SNAPSHOT_VERSION,
                        bytes,
                    });
                let Decision { summary, blobs, .. } = decision;
                Commit { summary, events, blobs, receipt, ends_draft: ends_draft(decision), snapshot, copy }
            });
        let commits: Vec<_> = commits.collect();
        if commits.is_empty() { Ok(()) } else { self.journal.commit_all(&commits) }
    }

    fn apply(&mut self, decision: &Decision) {
        let id = &decision.summary.session_id;
        let live = self.sessions.entry(id.clone()).or_insert_with(|| Live::unborn(Session::new(id.clone())));
        let started_call = live.session.started_call();
        for record in &decision.records {
            log(id, record);
            live.apply(record);
            if let (Fact::SessionEvent(SessionEvent::TurnEnded(_)), Some(turn)) = (&record.fact, &record.turn)
            {
                self.workers.drop_baseline(id.clone(), turn.clone());
            }
        }
        live.schedule_assist(&decision.records);
        self.notify_user(id, decision);
        let Some(live) = self.sessions.get_mut(id) else { return };
        live.environments.keep_for(&live.session);
        if ends_draft(decision) {
            live.drafting.end();
        }
        if let Some(call) = started_call.filter(|call| live.session.started_call() != Some(*call)) {
            self.workers.discard(self.spool(id, call));
        }
        if let Some(checkpoint) = checkpoint(decision) {
            self.plan_compression(id, checkpoint.base_sequence);
        }
        if decision.records.iter().any(|record| shows_in_the_tree(record, decision)) {
            self.tree_changed(id);
        }
        self.changed.insert(id.clone());
    }
}

fn checkpoint(decision: &Decision) -> Option<&Checkpoint> {
    match &decision.records.first()?.fact {
        Fact::Checkpoint(checkpoint) => Some(checkpoint),
        _ => None,
    }
}

fn shows_in_the_tree(record: &Record, decision: &Decision) -> bool {
    match &record.fact {
        Fact::NodeSpawned(_) | Fact::NodeReported(_) | Fact::NodeCheckpointed(_) | Fact::NodeClosed(_) => {
            true
        }
        Fact::ModelReply(reply) => reply.usage.is_some() && decision.summary.node.is_some(),
        _ => false,
    }
}

fn ends_draft(decision: &Decision) -> bool {
    decision.records.iter().any(|record| matches!(record.fact, Fact::ModelReply(_) | Fact::ReplyCut(_)))
}

/// Never a payload: the log is for sharing in a bug report.
fn log(session: &SessionId, record: &Record) {
    match &record.fact {
        Fact::SessionEvent(SessionEvent::TurnStarted { .. }) => info!(%session, "turn started"),
        Fact::SessionEvent(SessionEvent::Resumed { reason }) => info!(%session, ?reason, "turn resumed"),
        Fact::SessionEvent(SessionEvent::Paused { reason, .. }) => info!(%session, ?reason, "turn paused"),
        Fact::SessionEvent(SessionEvent::TurnEnded(Ending { outcome, .. })) => {
            info!(%session, ?outcome, "turn ended")
        }
        Fact::SystemError(error) => info!(%session, code = ?error.error_code, "error"),
        fact => debug!(%session, sequence = record.sequence.0, "{}", fact.event_type()),
    }
}
