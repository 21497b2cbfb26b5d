//! Answers `wait`, once its turn has ended or needs a person.

use serde_json::Value;
use sidekeep_engine::{Session, ended_turn};
use sidekeep_journal::{Error, Journal};
use sidekeep_protocol::methods::{Wait, Waited};
use sidekeep_protocol::rpc::{Answer, to_raw};
use sidekeep_protocol::{ErrorCode, Fact, Refusal, Sequence, SessionId, TurnId, limits};

use super::{Caller, Client, Clients};
use crate::past::unreadable;
use crate::writer::sessions::Sessions;

/// An unanswered `wait`.
pub struct Waiter {
    id: Value,
    pub session: SessionId,
    turn: TurnId,
    /// The answer is held back until the client has the events up to that sequence.
    answer: Option<(Sequence, Answer)>,
}

impl Clients {
    /// The answer comes later, unless this refuses. The caller's next request does not wait for it.
    pub fn wait(&mut self, caller: &Caller, wait: Wait, sessions: &mut Sessions) -> Result<(), Refusal> {
        let Wait { session_id: session, turn_id } = wait;
        let latest = sessions.load(&session)?.session().latest_turn().cloned();
        let turn = turn_id.or(latest);
        let turn =
            turn.ok_or_else(|| Refusal::new(ErrorCode::TurnNotFound, "this session has had no turn yet"))?;
        let Some(client) = self.connected.get_mut(&caller.client) else { return Ok(()) };
        if client.waiters.len() >= limits::WAITS {
            let message = format!("this connection already has {} unanswered waits", limits::WAITS);
            return Err(Refusal::new(ErrorCode::LimitExceeded, message).with("limit", limits::WAITS));
        }
        sessions.mark_changed(&session);
        client.tell_of_stall(&sessions[&session]);
        client.waiters.push(Waiter { id: caller.id.clone(), session, turn, answer: None });
        Ok(())
    }
}

impl Client {
    pub(super) fn answer_waiters(&mut self, session: &Session, journal: &Journal) {
        let sent = self.attachments.get(session.id()).map(|attachment| attachment.cursor);
        self.waiters.retain_mut(|waiter| {
            if waiter.session != *session.id() {
                return true;
            }
            if waiter.answer.is_none() {
                let answer = outcome(session, &waiter.turn, journal).transpose();
                waiter.answer =
                    answer.map(|answer| (session.sequence(), answer.map(|waited| to_raw(&waited))));
            }
            let due =
                waiter.answer.as_ref().filter(|(sequence, _)| sent.is_none_or(|sent| sent >= *sequence));
            due.inspect(|(_, answer)| self.outbox.answer(&waiter.id, answer)).is_none()
        });
    }

    pub(super) fn dismiss_waiters(&mut self, id: &SessionId, gone: &Refusal) {
        for waiter in self.waiters.extract_if(.., |waiter| waiter.session == *id) {
            self.outbox.answer(&waiter.id, &waiter.answer.map_or(Err(gone.clone()), |(_, answer)| answer));
        }
    }
}

/// Returns `None` while the turn goes on by itself.
fn outcome(session: &Session, turn: &TurnId, journal: &Journal) -> Result<Option<Waited>, Refusal> {
    let settled = session.settled(turn);
    if settled.is_some() || session.unfinished_turns().any(|unfinished| unfinished == turn) {
        return Ok(settled);
    }
    let past =
        past_outcome(session.id(), turn, journal).map_err(|error| unreadable(journal.path(), error))?;
    past.map(Some).ok_or_else(|| Refusal::new(ErrorCode::TurnNotFound, "this session has no such turn"))
}

/// A turn's answer is what caused its end.
fn past_outcome(id: &SessionId, turn: &TurnId, journal: &Journal) -> Result<Option<Waited>, Error> {
    let Some(end) = journal.turn_end(id, turn)? else { return Ok(None) };
    let source = end.source.as_ref().and_then(|source| source.sequence());
    let source = source.map(|sequence| journal.record(id, sequence)).transpose()?.flatten();
    Ok(match source.map(|source| source.fact) {
        Some(Fact::AgentAction(action)) => ended_turn(&end, action.text()),
        _ => ended_turn(&end, None),
    })
}
