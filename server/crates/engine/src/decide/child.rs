//! A child's life: it starts from a brief, reports, and closes. It never waits for a person.

use sidekeep_domain::ToolOutcome;
use sidekeep_permissions::{grant_for, summary};
use sidekeep_protocol::facts::{
    Access, Delivery, Ending, NodeCheckpointed, NodeClosed, NodeReported, NodeStatus, Origin, Outcome,
    Reason, Report, ReportKind, ReportOutcome, SessionEvent, SubsessionCheckpoint, ToolStatus, UserInput,
};
use sidekeep_protocol::{CallId, ErrorCode, EventId, Refusal};

use super::Decider;
use super::mail::{Letter, Start};
use crate::context::excerpt;
use crate::state::PendingCall;
use crate::subsession::{
    Member, Node, REMINDER, brief_text, check_report, read_checkpoint, refusal_text, seed,
};
use crate::view::title;

/// For each text in a report that the service writes in a child's stead.
const REASON_BYTES: usize = 500;

impl Decider<'_> {
    pub(super) fn hand_over(&mut self, own: &Node, start: &Start) {
        let checkpoint = self.progress.member.as_ref().and_then(|member| member.checkpoint.as_deref());
        let mut start = Start { seed: Some(seed(own, checkpoint)), ..start.clone() };
        start.briefed.handed_over = checkpoint.cloned();
        self.send(&start.briefed.node.node_id.clone(), Letter::Start(Box::new(start)));
    }

    pub(super) fn start_as_child(&mut self, Start { briefed, options, seed }: &Start) -> Result<(), Refusal> {
        let (brief, model) = (&briefed.node.brief, options.model.clone());
        self.push(None, None, SessionEvent::Created { title: Some(title(&brief.mission)), model }.into());
        self.push(None, None, briefed.clone().into());
        let content = brief_text(brief, &briefed.node.grant, seed.as_deref());
        let input = UserInput { options: options.clone(), ..UserInput::new(Origin::Brief, content, None) };
        self.accept(input.into(), options.model.as_deref(), false).map(drop)
    }

    pub(super) fn checkpoint(&mut self, call: &PendingCall) -> Result<(), Refusal> {
        self.record_checkpoint(&call.action, read_checkpoint(&call.params)?);
        self.settle(&call.id, ToolOutcome::ok("Recorded."));
        Ok(())
    }

    pub(super) fn report(&mut self, call: &PendingCall) -> Result<(), Refusal> {
        let member = self.progress.member.as_ref();
        let member = member.ok_or_else(|| Refusal::new(ErrorCode::NodeNotFound, "this is no subsession"))?;
        let report = check_report(member, self.running_below(), &call.params)?;
        self.settle(&call.id, ToolOutcome::ok("Recorded."));
        let (status, ending) = match report.outcome {
            None => {
                self.tell_root(Letter::Reported(NodeReported { node_id: self.id.clone(), report }));
                return Ok(());
            }
            Some(ReportOutcome::Done) => (NodeStatus::Done, Ending::SUCCESS),
            Some(ReportOutcome::Failed) => (NodeStatus::Failed, failure(&report.summary)),
            Some(ReportOutcome::Blocked) => (NodeStatus::Blocked, failure(&report.summary)),
        };
        let closed = self.close(&call.action, status, report, None);
        self.end_closed(&closed, ending);
        Ok(())
    }

    /// Where a root would ask.
    pub(super) fn block(&mut self, call: Option<&CallId>, access: &Access) {
        let blocker = format!("approval-required: {}", brief_reason(&summary(access)));
        if let Some(call) = call {
            self.record_result(call, ToolOutcome::not_ok(ToolStatus::Denied, &blocker), Some(access.clone()));
        }
        let report = Report {
            blockers: vec![blocker.clone()],
            ..final_report(ReportOutcome::Blocked, "It needs an approval that only the user can give.")
        };
        if let Some(closed) = self.close_for_it(NodeStatus::Blocked, report, grant_for(access)) {
            self.end_closed(&closed, failure(&blocker));
        }
    }

    /// For a reply with no calls.
    pub(super) fn remind_or_fail(&mut self, member: &Member) {
        if member.was_reminded {
            return self
                .fail(ErrorCode::ReportInvalid, "it stopped twice without a valid final report".to_owned());
        }
        self.emit(UserInput::new(Origin::Service, REMINDER, Some(Delivery::Steer)));
    }

    pub(super) fn stop_as_child(&mut self, status: NodeStatus, why: &str) {
        self.give_up(status, why);
        self.stop_turn(Reason::Tree);
        self.advance();
    }

    /// Closes a child whose turn ends with no final report of its own. It does nothing to any other session.
    pub(super) fn give_up(&mut self, status: NodeStatus, why: &str) {
        let summary = format!("It was stopped: {}.", brief_reason(why));
        self.close_for_it(status, final_report(ReportOutcome::Failed, &summary), None);
    }

    /// The service's checkpoint keeps what the child's last one said.
    fn close_for_it(&mut self, status: NodeStatus, report: Report, needs: Option<String>) -> Option<EventId> {
        let member = self.progress.member.as_ref().filter(|member| !member.is_closed())?;
        let checkpoint = member.checkpoint.as_deref().cloned().unwrap_or_else(|| SubsessionCheckpoint {
            phase: "start".to_owned(),
            status: "It recorded no checkpoint of its own.".to_owned(),
            ..SubsessionCheckpoint::default()
        });
        let cause = self.turn()?.cause.clone();
        self.record_checkpoint(&cause, checkpoint);
        Some(self.close(&cause, status, report, needs))
    }

    fn record_checkpoint(&mut self, source: &EventId, checkpoint: SubsessionCheckpoint) {
        let phase = checkpoint.phase.clone();
        let event_id = self.emit_from(source, checkpoint);
        self.tell_root(Letter::Checkpointed(NodeCheckpointed { node_id: self.id.clone(), event_id, phase }));
    }

    fn close(
        &mut self,
        source: &EventId,
        status: NodeStatus,
        report: Report,
        needs: Option<String>,
    ) -> EventId {
        let tokens_used = self.progress.member.as_ref().and_then(|member| member.spent.measured());
        self.tell_root(Letter::Closed(NodeClosed {
            node_id: self.id.clone(),
            status,
            report,
            tokens_used,
            usage: self.progress.usage.into(),
            unpriced_tokens: Some(self.progress.turn_spending.unpriced_tokens).filter(|tokens| *tokens > 0),
            needs,
        }));
        self.emit_from(source, SessionEvent::Closed { status })
    }

    fn end_closed(&mut self, closed: &EventId, ending: Ending) {
        if let Some(Err(refusal)) = self.progress.member.as_ref().map(Member::check_open) {
            self.settle_unstarted(&refusal_text(&refusal));
        }
        self.end_turn(closed, ending);
    }
}

fn final_report(outcome: ReportOutcome, summary: &str) -> Report {
    let (sections, blockers) = Default::default();
    Report {
        kind: ReportKind::Final,
        outcome: Some(outcome),
        summary: summary.to_owned(),
        sections,
        blockers,
    }
}

fn failure(message: &str) -> Ending {
    Ending { outcome: Outcome::Failed, reason: Some(Reason::Tree), message: Some(message.to_owned()) }
}

fn brief_reason(text: &str) -> String {
    excerpt(text, REASON_BYTES).into_owned()
}
