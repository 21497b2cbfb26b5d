//! Where a root would ask, a child is blocked. It gets one last step, in which it can only write its checkpoint.

use sidekeep_domain::{Route, ToolOutcome, TreeCall};
use sidekeep_permissions::advice_for;
use sidekeep_protocol::CallId;
use sidekeep_protocol::facts::{
    Access, Delivery, NodeStatus, Origin, Report, ReportOutcome, SessionEvent, ToolStatus, UserInput,
};

use super::Decider;
use super::child::{failure, final_report, shortened_reason};
use crate::subsession::refusal_text;

const LAST_STEP: &str = "You are blocked until the user approves that, so this is your last step. Call \
    subsession_checkpoint with all that a successor needs to go on. No other call will run.";
const NOT_RUN: &str = "this subsession is blocked";

impl Decider<'_> {
    pub(super) fn block(&mut self, call: Option<&CallId>, access: &Access) {
        let (summary, needs) = advice_for(access);
        let blocker = format!("approval-required: {}", shortened_reason(&summary));
        if let Some(call) = call {
            self.record_result(call, ToolOutcome::not_ok(ToolStatus::Denied, &blocker), Some(access.clone()));
        }
        if self.progress.member.as_ref().is_some_and(|member| !member.is_closed() && member.blocked.is_none())
        {
            self.emit(SessionEvent::Blocking { blocker, needs });
            self.settle_unstarted(NOT_RUN);
            self.emit(UserInput::new(Origin::Service, LAST_STEP, Some(Delivery::Steer)));
        }
    }

    pub(super) fn is_in_its_last_step(&self) -> bool {
        self.progress.member.as_ref().is_some_and(|member| !member.is_closed() && member.blocked.is_some())
    }

    pub(super) fn check_last_step(&self, route: Route) -> Result<Route, String> {
        let may_run = !self.is_in_its_last_step() || route == Route::Tree(TreeCall::Checkpoint);
        if may_run { Ok(route) } else { Err(NOT_RUN.to_owned()) }
    }

    /// Only checkpoints are left of the reply's calls.
    pub(super) fn finish_last_step(&mut self) {
        for call in self.turn().map(|turn| turn.calls.clone()).unwrap_or_default() {
            let refused = self.checkpoint(&call).err();
            refused
                .into_iter()
                .for_each(|refusal| self.settle(&call.id, ToolOutcome::error(refusal_text(&refusal))));
        }
        self.close_blocked();
    }

    /// However its last step ends, what the person needs to hear is what blocked it.
    pub(super) fn close_blocked(&mut self) {
        let Some((blocker, needs)) = self.progress.member.as_ref().and_then(|member| member.blocked.clone())
        else {
            return;
        };
        let report = Report {
            blockers: vec![blocker.clone()],
            ..final_report(ReportOutcome::Blocked, "It needs an approval that only the user can give.")
        };
        if let Some(closed) = self.close_on_its_behalf(NodeStatus::Blocked, report, needs) {
            self.end_closed(&closed, failure(&blocker));
        }
    }
}
