//! Journal first: a decision is on disk before state changes, a client hears of it or an effect starts.

use std::time::{Duration, Instant, SystemTime};

use sidekeep_engine::{Decision, Input, World};
use sidekeep_host::git_branch;
use sidekeep_journal::{Commit, Receipt};
use sidekeep_protocol::facts::SessionEvent;
use sidekeep_protocol::notifications::Notice;
use sidekeep_protocol::rpc::{Answer, to_raw};
use sidekeep_protocol::{ErrorCode, Fact, Record, Refusal, SessionId, Timestamp, TurnId};
use tracing::{debug, error, info};

use super::Writer;
use super::live::Stall;
use super::settings::IfBroken;

/// Between attempts at a journal that cannot be written.
const RETRY: Duration = Duration::from_secs(1);

pub fn now() -> Timestamp {
    Timestamp(0).plus(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
}

impl Writer {
    /// Takes an input through the engine and the journal. On a refusal nothing has changed.
    pub(super) fn decide(&mut self, id: &SessionId, input: &Input, receipt: Option<&str>) -> Answer {
        self.live(id)?;
        self.settings.refresh(&self.root);
        let if_broken = match input {
            Input::Prompt { .. } | Input::Resume | Input::Recover => IfBroken::Refuse,
            _ => IfBroken::UseLastGood,
        };
        let (live, settings) = (&self.sessions[id], &self.settings);
        let branch = git_branch(&self.root);
        let world = World {
            now: now(),
            settings: &settings.config.settings,
            instructions: Some(settings.config.instructions.as_str()).filter(|text| !text.is_empty()),
            branch: branch.as_deref(),
            draft: live.drafting.draft.as_ref(),
            model: &|wanted, turn: &TurnId| {
                settings.model(wanted, live.environments.of(Some(turn)), if_broken)
            },
        };
        let decision = sidekeep_engine::decide(&live.session, input, &world)?;
        let result = to_raw(&decision.accepted);
        self.commit(&decision, receipt.map(|request| Receipt { request, result: &result }))?;
        Ok(result)
    }

    pub(super) fn commit(&mut self, decision: &Decision, receipt: Option<Receipt>) -> Result<(), Refusal> {
        let Decision { records, blobs, summary, .. } = decision;
        let id = &summary.session_id;
        let ends_draft =
            records.iter().any(|record| matches!(record.fact, Fact::ModelReply(_) | Fact::ReplyCut(_)));
        if !records.is_empty() || receipt.is_some() {
            let events: Vec<_> = records.iter().map(|record| record.to_event(id)).collect();
            let committed =
                self.journal.commit(&Commit { summary, events: &events, blobs, receipt, ends_draft });
            committed.map_err(|error| {
                let message = format!("cannot write the journal {}: {error}", self.journal.path().display());
                Refusal::new(ErrorCode::JournalWriteFailed, message)
            })?;
        }

        let live = self.live(id)?;
        let started_call = live.session.started_call();
        for record in records {
            log(id, record);
            live.session.apply(record);
        }
        live.environments.keep_for(&live.session);
        if ends_draft {
            live.drafting.end();
        }
        if let Some(call) = started_call.filter(|call| live.session.started_call() != Some(*call)) {
            self.workers.discard(self.spool(id, call));
        }
        self.changed.insert(id.clone());
        Ok(())
    }

    /// Commits what no client waits to hear of: a recovery, a deadline, the results of work. If the
    /// journal refuses, all of it is kept and tried again.
    pub(super) fn commit_pending(&mut self, id: &SessionId) {
        let committed = self.try_pending(id);
        let Some(live) = self.sessions.get_mut(id) else { return };
        let was_stalled = live.stall.take().is_some();
        let Err(Refusal { code, message, .. }) = committed else {
            if was_stalled {
                info!(session = %id, "the journal can be written again");
            }
            return;
        };
        let message = format!("{message}. Nothing is lost: the turn goes on once that is mended");
        let notice = Notice { session_id: id.clone(), code, message: message.clone() };
        live.stall = Some(Stall { notice, retry_at: Instant::now() + RETRY });
        if !was_stalled {
            error!(session = %id, "{message}");
            self.tell_audience(id, code, &message);
        }
    }

    pub(super) fn try_pending(&mut self, id: &SessionId) -> Result<(), Refusal> {
        if self.live(id)?.needs_recovery {
            self.decide(id, &Input::Recover, None)?;
            self.live(id)?.needs_recovery = false;
        }
        while let Some((number, result)) = self.live(id)?.take_result() {
            let committed = self.decide(id, &result, None);
            let live = self.live(id)?;
            if let Err(refusal) = committed {
                live.keep_result(number, result);
                return Err(refusal);
            }
            live.retire(number);
        }
        if self.live(id)?.session.deadline().is_some_and(|deadline| deadline <= now()) {
            self.decide(id, &Input::Deadline, None)?;
        }
        Ok(())
    }
}

/// Never a payload: the log is for sharing in a bug report.
fn log(session: &SessionId, record: &Record) {
    match &record.fact {
        Fact::SessionEvent(SessionEvent::TurnStarted { .. }) => info!(%session, "turn started"),
        Fact::SessionEvent(SessionEvent::Resumed { reason }) => info!(%session, ?reason, "turn resumed"),
        Fact::SessionEvent(SessionEvent::Paused { reason, .. }) => info!(%session, ?reason, "turn paused"),
        Fact::SessionEvent(SessionEvent::TurnEnded { outcome, .. }) => {
            info!(%session, ?outcome, "turn ended")
        }
        Fact::SystemError(error) => info!(%session, code = ?error.error_code, "error"),
        fact => debug!(%session, sequence = record.sequence.0, "{}", fact.event_type()),
    }
}
