//! Journal first: a decision is on disk before state changes, a client hears of it or an effect starts.

use std::sync::Arc;

use serde_json::value::RawValue;
use sidekeep_domain::Environment;
use sidekeep_engine::{Decision, PackedInputs, Packer, SNAPSHOT_VERSION, Session};
use sidekeep_journal::{Commit, Error, Receipt, SessionCopy, Snapshot};
use sidekeep_protocol::facts::{Checkpoint, Ending, SessionEvent};
use sidekeep_protocol::{ErrorCode, Fact, Record, Refusal, Sequence, SessionId, TurnId};
use tracing::{debug, info};

use super::environments::Environments;
use super::{LoadedSession, Sessions};

/// A decision, and what is committed with it.
pub struct PendingCommit<'a> {
    pub decision: Decision,
    pub receipt: Option<Receipt<'a>>,
    pub copy: Option<&'a SessionCopy>,
}

impl<'a> PendingCommit<'a> {
    pub fn new(decision: Decision, request: Option<&'a str>, result: &'a RawValue) -> Self {
        Self { decision, receipt: request.map(|request| Receipt { request, result }), copy: None }
    }
}

/// A decision that is in the journal and has been applied.
pub struct Committed {
    /// The session as the decision left it.
    pub session: Session,
    pub records: Vec<Record>,
    /// The call that had started before the decision, if the decision ended it.
    pub finished_call: Option<Sequence>,
    /// These include the environments of the turns that the decision ended.
    environments: Environments,
}

impl Committed {
    pub fn environment(&self, turn: Option<&TurnId>) -> &Arc<Environment> {
        self.environments.of(turn)
    }

    pub fn checkpoint(&self) -> Option<&Checkpoint> {
        checkpoint(&self.records)
    }

    pub fn ended_turns(&self) -> impl Iterator<Item = &TurnId> {
        let is_end = |record: &&Record| matches!(record.fact, Fact::SessionEvent(SessionEvent::TurnEnded(_)));
        self.records.iter().filter(is_end).filter_map(|record| record.turn.as_ref())
    }

    /// Whether a client that shows the session's tree must read it again.
    pub fn changes_the_tree(&self) -> bool {
        self.records.iter().any(|record| match &record.fact {
            Fact::NodeSpawned(_)
            | Fact::NodeReported(_)
            | Fact::NodeCheckpointed(_)
            | Fact::NodeClosed(_) => true,
            Fact::ModelReply(reply) => reply.usage.is_some() && self.session.briefed().is_some(),
            _ => false,
        })
    }
}

impl Sessions {
    /// Commits the decisions of one round together. The receipt goes with the first.
    pub(super) fn commit_round(
        &mut self,
        decisions: Vec<Decision>,
        mut receipt: Option<&str>,
        result: &RawValue,
    ) -> Result<(), Refusal> {
        let pending = |decision| PendingCommit::new(decision, receipt.take(), result);
        self.commit(decisions.into_iter().map(pending).collect())
    }

    /// Writes one transaction, for sessions that are loaded or new.
    pub(super) fn commit(&mut self, mut pending: Vec<PendingCommit>) -> Result<(), Refusal> {
        self.check_store()?;
        self.write(&mut pending).map_err(|error| self.unwritable(&error))?;
        pending.into_iter().for_each(|commit| self.apply(commit.decision));
        Ok(())
    }

    pub(super) fn unwritable(&self, error: &Error) -> Refusal {
        let message = format!("cannot write the journal {}: {error}", self.journal.path().display());
        match error {
            Error::Corrupt(_) => Refusal::new(ErrorCode::JournalUnreadable, message),
            _ => Refusal::new(ErrorCode::JournalWriteFailed, message),
        }
    }

    fn write(&mut self, pending: &mut [PendingCommit]) -> Result<(), Error> {
        let has_content = |commit: &&mut PendingCommit| {
            !commit.decision.records.is_empty() || commit.receipt.is_some() || commit.copy.is_some()
        };
        let pending: Vec<_> = pending.iter_mut().filter(has_content).collect();
        let encode = |decision: &Decision| {
            let id = &decision.summary.session_id;
            let events: Vec<_> = decision.records.iter().map(|record| record.to_event(id)).collect();
            (events, checkpoint(&decision.records).map(|_| self.loaded[id].session.snapshot()))
        };
        let encoded: Vec<_> = pending.iter().map(|commit| encode(&commit.decision)).collect();
        let packer = Packer::new(encoded.iter().flat_map(|(events, _)| events));
        let packed: Vec<_> = pending.iter().map(|commit| packer.pack(&commit.decision)).collect();
        let mut commits = Vec::new();
        for ((commit, (events, state)), packed) in pending.into_iter().zip(&encoded).zip(&packed) {
            let (PendingCommit { decision, receipt, copy }, PackedInputs { inputs, blobs }) =
                (commit, packed);
            let Decision { summary, records, .. } = &*decision;
            let snapshot = checkpoint(records).zip(state.as_deref()).map(|(checkpoint, bytes)| Snapshot {
                checkpoint,
                created_at: records[0].timestamp,
                version: SNAPSHOT_VERSION,
                bytes,
            });
            let (receipt, copy) = (receipt.take(), copy.take());
            commits.push(Commit {
                summary,
                events,
                inputs,
                blobs,
                receipt,
                ends_draft: ends_draft(records),
                snapshot,
                copy,
            });
        }
        if commits.is_empty() { Ok(()) } else { self.journal.commit_all(&commits) }
    }

    fn apply(&mut self, Decision { summary, records, .. }: Decision) {
        let (id, now) = (summary.session_id, self.clock.instant());
        let new = || LoadedSession::uncommitted(Session::new(id.clone()), now);
        let loaded = self.loaded.entry(id.clone()).or_insert_with(new);
        let started_call = loaded.session.started_call();
        for record in &records {
            log(&id, record);
            loaded.apply(record, now);
        }
        if ends_draft(&records) {
            loaded.end_draft();
        }
        self.commits.push(Committed {
            session: loaded.session.clone(),
            records,
            finished_call: started_call.filter(|call| loaded.session.started_call() != Some(*call)),
            environments: loaded.environments.clone(),
        });
        loaded.environments.keep_for(&loaded.session);
        self.changed.insert(id);
    }
}

pub(super) fn checkpoint(records: &[Record]) -> Option<&Checkpoint> {
    match &records.first()?.fact {
        Fact::Checkpoint(checkpoint) => Some(checkpoint),
        _ => None,
    }
}

fn ends_draft(records: &[Record]) -> bool {
    records.iter().any(|record| matches!(record.fact, Fact::ModelReply(_) | Fact::ReplyCut(_)))
}

/// This never logs a payload, since the log is for sharing in a bug report.
fn log(session: &SessionId, record: &Record) {
    match &record.fact {
        Fact::SessionEvent(SessionEvent::TurnStarted { .. }) => info!(%session, "turn started"),
        Fact::SessionEvent(SessionEvent::Resumed { reason }) => info!(%session, ?reason, "turn resumed"),
        Fact::SessionEvent(SessionEvent::Paused { reason, .. }) => info!(%session, ?reason, "turn paused"),
        Fact::SessionEvent(SessionEvent::TurnEnded(Ending { outcome, .. })) => {
            info!(%session, ?outcome, "turn ended")
        }
        Fact::SessionEvent(SessionEvent::Delayed { attempt, error_code, .. }) => {
            info!(%session, attempt, code = ?error_code, "turn waits for its model")
        }
        Fact::SystemError(error) => info!(%session, code = ?error.error_code, "error"),
        fact => debug!(%session, sequence = record.sequence.0, "{}", fact.event_type()),
    }
}
