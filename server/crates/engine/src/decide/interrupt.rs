//! Ends turns early.

use sidekeep_domain::ToolOutcome;
use sidekeep_protocol::facts::{CutReason, Ending, NodeStatus, Outcome, Reason, SessionEvent, ToolStatus};
use sidekeep_protocol::{EventId, TurnId};

use super::Decider;
use crate::state::{Queued, Turn};

impl Decider<'_> {
    /// Ends one turn, or all of them. With nothing to end, it does nothing.
    pub(super) fn interrupt(&mut self, only: Option<&TurnId>) {
        let chosen = |id: &TurnId| only.is_none_or(|only| only == id);
        self.drop_queued(Reason::User, |queued| chosen(&queued.turn));
        if self.turn().is_some_and(|turn| chosen(&turn.id)) {
            self.stop_turn(Reason::User);
            self.advance();
        }
    }

    pub(super) fn expire(&mut self) {
        let now = self.world.now;
        self.drop_queued(Reason::Timeout, |queued| queued.deadline.is_some_and(|deadline| deadline <= now));
        if self.is_overdue() {
            self.stop_turn(Reason::Timeout);
            self.advance();
        }
        self.expire_question();
        if self.turn().and_then(Turn::retry_at).is_some_and(|retry_at| retry_at <= now) {
            self.retry_now();
        }
    }

    pub(super) fn is_overdue(&self) -> bool {
        self.turn().and_then(Turn::live_deadline).is_some_and(|deadline| deadline <= self.world.now)
    }

    pub(super) fn drop_queued(&mut self, reason: Reason, chosen: impl Fn(&Queued) -> bool) {
        for queued in self.progress.queue.clone().into_iter().filter(chosen) {
            let message = Some(format!("{} before it started", cause(reason)));
            let ended = SessionEvent::TurnEnded(Ending {
                outcome: Outcome::Interrupted,
                reason: Some(reason),
                message,
            });
            self.push(Some(queued.turn), Some(queued.input), ended.into());
        }
    }

    /// Ends the open turn, at once or as soon as its started call has a result and its tree has closed. The
    /// request to stop is an event, so a crash in between cannot bring the turn back.
    pub(super) fn stop_turn(&mut self, reason: Reason) {
        let Some(turn) = self.turn().filter(|turn| !turn.is_ending()) else { return };
        let must_wait = turn.started_call().is_some() || self.progress.tree.is_running();
        self.cut_draft(CutReason::Interrupted);
        let event = self.emit(SessionEvent::Interrupting { reason });
        self.give_up(NodeStatus::Retired, cause(reason));
        self.stop_children(self.id, NodeStatus::Retired, cause(reason));
        self.withdraw_question();
        if !must_wait {
            self.end_interrupted(reason, &event);
        }
    }

    pub(super) fn end_interrupted(&mut self, reason: Reason, source: &EventId) {
        let ending = self.abandon_calls(reason);
        self.end_turn(source, ending);
    }

    /// Gives each call that has not started its result, and says how the turn then ends.
    pub(super) fn abandon_calls(&mut self, reason: Reason) -> Ending {
        self.settle_unstarted(cause(reason));
        Ending {
            outcome: Outcome::Interrupted,
            reason: Some(reason),
            message: Some(cause(reason).to_owned()),
        }
    }

    pub(super) fn settle_unstarted(&mut self, why: &str) {
        let calls: Vec<_> =
            self.turn().iter().flat_map(|turn| &turn.calls).map(|call| call.id.clone()).collect();
        for call in calls {
            self.settle(&call, ToolOutcome::not_ok(ToolStatus::NotStarted, why));
        }
    }
}

fn cause(reason: Reason) -> &'static str {
    match reason {
        Reason::Timeout => "the turn ran out of time",
        Reason::BranchChanged => "the git branch was switched under the turn",
        Reason::Copied => "the session was copied in the middle of the turn",
        Reason::Tree => "the subsession was stopped",
        _ => "the turn was interrupted",
    }
}
