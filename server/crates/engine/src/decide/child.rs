//! A child's life: it starts from a brief, reports, and closes. It never waits for a person.

use sidekeep_domain::ToolOutcome;
use sidekeep_protocol::facts::{
    CutReason, Delivery, Ending, NodeCheckpointed, NodeClosed, NodeReported, NodeStatus, Origin, Outcome,
    Reason, Report, ReportKind, ReportOutcome, SessionEvent, SubsessionCheckpoint, UserInput,
};
use sidekeep_protocol::{ErrorCode, EventId, Refusal};

use super::Decider;
use super::mail::{Letter, Start};
use crate::context::excerpt;
use crate::state::PendingCall;
use crate::subsession::{
    Member, Node, REMINDER, brief_text, check_report, checks_in, other_writers_text, read_checkpoint,
    refusal_text, seed,
};
use crate::view::title;

/// The limit on each text in a report that the service writes for a child.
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
        let content = brief_text(&briefed.node, seed.as_deref());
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

    pub(super) fn take_steer(&mut self, text: &str) {
        if self.progress.is_running_child() {
            self.emit(UserInput::new(Origin::Brief, text, Some(Delivery::Steer)));
            self.wake();
        }
    }

    pub(super) fn name_other_writers(&self, call: &PendingCall, outcome: &mut ToolOutcome) {
        let Some((member, command)) = self.progress.member.as_ref().zip(call.command()) else { return };
        let has_failed = outcome.exit_code.is_some_and(|code| code != 0);
        if has_failed
            && !checks_in(command, &member.brief().verify).is_empty()
            && let Some(note) = other_writers_text(self.tree(), self.id)
        {
            outcome.error = Some(format!("{}. {note}", outcome.error.take().unwrap_or_default()));
        }
    }

    /// Handles a child's reply that has no calls. What the child wrote in the place of a report may be all of its
    /// work.
    pub(super) fn remind_or_fail(&mut self, member: &Member) {
        if member.was_reminded {
            let why = "it stopped twice without a valid final report";
            let words: Vec<_> = member.last_words.iter().flatten().map(|words| &**words).collect();
            let most = member.report_bytes();
            let summary = format!("It was stopped: {why}. It wrote:\n{}", excerpt(&words.join("\n\n"), most));
            self.close_on_its_behalf(NodeStatus::Failed, final_report(ReportOutcome::Failed, &summary), None);
            return self.fail(ErrorCode::ReportInvalid, why.to_owned());
        }
        self.emit(UserInput::new(Origin::Service, REMINDER, Some(Delivery::Steer)));
    }

    pub(super) fn stop_as_child(&mut self, status: NodeStatus, why: &str) {
        if status == NodeStatus::Failed && self.is_in_its_last_step() {
            self.cut_draft(CutReason::Interrupted);
            return self.close_blocked();
        }
        self.give_up(status, why);
        self.stop_turn(Reason::Tree);
        self.advance();
    }

    /// Closes a child whose turn ends with no final report of its own. It does nothing to any other session.
    pub(super) fn give_up(&mut self, status: NodeStatus, why: &str) {
        let summary = format!("It was stopped: {}.", shortened_reason(why));
        self.close_on_its_behalf(status, final_report(ReportOutcome::Failed, &summary), None);
    }

    /// The service's checkpoint keeps what the child's last one said.
    pub(super) fn close_on_its_behalf(
        &mut self,
        status: NodeStatus,
        report: Report,
        needs: Option<String>,
    ) -> Option<EventId> {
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
        let mut changed = self.progress.member.as_ref().map(Member::changed_files).unwrap_or_default();
        let children = self.tree().children(self.id).filter_map(|child| child.closed.as_ref());
        children.for_each(|child| changed.add_those_of(child));
        self.tell_root(Letter::Closed(NodeClosed {
            node_id: self.id.clone(),
            status,
            report,
            tokens_used,
            usage: self.progress.usage.into(),
            unpriced_tokens: Some(self.progress.turn_spending.unpriced_tokens).filter(|tokens| *tokens > 0),
            needs,
            files: changed.names.iter().cloned().collect(),
            has_more_files: changed.has_more,
        }));
        self.emit_from(source, SessionEvent::Closed { status })
    }

    pub(super) fn end_closed(&mut self, closed: &EventId, ending: Ending) {
        if let Some(Err(refusal)) = self.progress.member.as_ref().map(Member::check_open) {
            self.settle_unstarted(&refusal_text(&refusal));
        }
        self.end_turn(closed, ending);
    }
}

pub(super) fn final_report(outcome: ReportOutcome, summary: &str) -> Report {
    let (sections, blockers) = Default::default();
    Report {
        kind: ReportKind::Final,
        outcome: Some(outcome),
        summary: summary.to_owned(),
        sections,
        blockers,
    }
}

pub(super) fn failure(message: &str) -> Ending {
    Ending { outcome: Outcome::Failed, reason: Some(Reason::Tree), message: Some(message.to_owned()) }
}

pub(super) fn shortened_reason(text: &str) -> String {
    excerpt(text, REASON_BYTES).into_owned()
}
