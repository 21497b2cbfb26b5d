//! Opens and closes questions. A turn has at most one open at a time.

use sidekeep_domain::{Ask, ToolOutcome, denial_text};
use sidekeep_permissions::Verdict;
use sidekeep_protocol::facts::{
    Access, Answer, ApprovalRequested, ApprovalResolved, Decision, Inquiry, OnApproval, QuestionAnswered,
    QuestionAsked, QuestionOutcome, ToolStatus,
};
use sidekeep_protocol::{ApprovalId, CallId, ErrorCode, QuestionId, Refusal, limits};

use super::Decider;
use crate::clearance::clearance_for;
use crate::state::{Asked, OpenQuestion, PendingCall, Turn};

impl Decider<'_> {
    /// A call asks the same again after a restart, which changes nothing.
    pub(super) fn ask(&mut self, id: &CallId, ask: &Ask) {
        let Some(call) = self.turn().filter(|turn| !turn.is_ending()).and_then(|turn| turn.call(id)).cloned()
        else {
            return;
        };
        let open = self.open_question().filter(|open| open.call() == Some(id));
        match ask {
            Ask::Permission(access) => {
                let is_open =
                    open.and_then(OpenQuestion::permission).is_some_and(|open| open.access == *access);
                if !is_open && call.started.is_some() && call.answers.permission(access).is_none() {
                    self.ask_permission(&call, access);
                }
            }
            Ask::Inquiry(inquiry) => {
                let is_open =
                    open.and_then(OpenQuestion::inquiry).is_some_and(|open| open.inquiry.key == inquiry.key);
                if !is_open && !call.answers.inquiries.contains_key(&inquiry.key) {
                    self.inquire(&call, inquiry);
                }
            }
        }
    }

    /// Any other verdict needs no event, since the call's worker reaches it from the same state.
    fn ask_permission(&mut self, call: &PendingCall, access: &Access) {
        self.refresh_permissions();
        let (Some(turn), Some(person)) = (self.turn(), self.progress.person()) else { return };
        let clearance = clearance_for(&self.progress, turn, call);
        if clearance.judge(access) == Verdict::Ask {
            self.withdraw_question();
            let question = self.question(person, Some(call.id.clone()), access.clone());
            let rules = clearance.rules_to_save(access);
            self.emit_from(&call.action, ApprovalRequested { rules, ..question });
        }
    }

    fn inquire(&mut self, call: &PendingCall, inquiry: &Inquiry) {
        let is_attended = |turn: &Turn| {
            turn.on_approval == OnApproval::Wait && !(inquiry.is_optional && turn.is_left_alone)
        };
        let can_be_answered = self.progress.person().is_some() && self.turn().is_some_and(is_attended);
        let expires_at = (can_be_answered && inquiry.is_optional).then(|| {
            self.world.now.plus(self.world.consult("ask_timeout", |world| world.settings.ask_timeout))
        });
        self.withdraw_question();
        let question_id = QuestionId(format!("{}-q{}", self.id, self.progress.sequence.next()));
        let asked =
            QuestionAsked { question_id, call_id: call.id.clone(), inquiry: inquiry.clone(), expires_at };
        self.emit_from(&call.action, asked);
        if !can_be_answered {
            self.close_inquiry(QuestionOutcome::Unattended);
        }
    }

    pub(super) fn approve(
        &mut self,
        id: &ApprovalId,
        decision: Decision,
        reason: Option<&str>,
    ) -> Result<(), Refusal> {
        Refusal::check_size("reason", reason.unwrap_or_default(), limits::PROMPT)?;
        if decision == Decision::Edits
            && self.progress.approval_asked(id).is_some_and(|asked| !asked.access.is_plain_edit())
        {
            return Err(invalid(
                "decision",
                "edits answers only a question about changing a file in the workspace",
            ));
        }
        if self.is_background_question(&id.0) {
            self.close_background_question(decision.into(), reason);
            return Ok(());
        }
        let open = self.answerable().and_then(|open| Some((open.event.clone(), open.permission()?.clone())));
        let (event, asked) = open.filter(|(_, asked)| asked.approval_id == *id).ok_or_else(|| {
            let message = format!("no approval {id} is waiting; it may have been answered already");
            Refusal::new(ErrorCode::ApprovalNotFound, message).with("approvalId", id.0.clone())
        })?;
        let resolved = ApprovalResolved {
            approval_id: id.clone(),
            decision: decision.into(),
            reason: reason.map(str::to_owned),
        };
        self.emit_from(&event, resolved);
        // A call that runs hears of a denial from its worker, and ends by itself.
        let is_running = self.turn().is_some_and(|turn| turn.started_call().is_some());
        match &asked.call_id {
            None => self.answer_branch(&asked.access, decision),
            Some(call) if decision == Decision::Deny && !is_running => {
                self.settle(call, ToolOutcome::not_ok(ToolStatus::Denied, denial_text(reason)));
            }
            Some(_) => {}
        }
        self.go_on_after_answer();
        Ok(())
    }

    pub(super) fn answer(
        &mut self,
        id: &QuestionId,
        option: Option<&str>,
        text: Option<&str>,
    ) -> Result<(), Refusal> {
        Refusal::check_size("text", text.unwrap_or_default(), limits::PROMPT)?;
        let text = text.filter(|text| !text.trim().is_empty());
        let mut open = self.answerable().into_iter().chain(&self.progress.hosts.question);
        let open = open.find(|open| open.for_clients().question_id == *id).cloned();
        let OpenQuestion { event, asked } = open.ok_or_else(|| {
            let message = format!("no question {id} is open; it may have been answered already");
            Refusal::new(ErrorCode::ApprovalNotFound, message).with("questionId", id.0.clone())
        })?;
        match asked {
            Asked::Permission(asked) => {
                let decision = Decision::ALL.into_iter().find(|decision| Some(decision.name()) == option);
                let decision = decision.ok_or_else(|| {
                    invalid("option", "the option of a permission is once, session, always, edits or deny")
                })?;
                self.approve(&asked.approval_id, decision, text)
            }
            Asked::Inquiry(asked) => {
                check_answer(&asked.inquiry, option, text)?;
                let answered = QuestionAnswered {
                    question_id: id.clone(),
                    outcome: QuestionOutcome::Answered,
                    option: option.map(str::to_owned),
                    text: text.map(str::to_owned),
                };
                self.emit_from(&event, answered);
                self.go_on_after_answer();
                Ok(())
            }
        }
    }

    /// A restart can pause a turn under its question. An answer shows that the person is back.
    fn go_on_after_answer(&mut self) {
        if self.turn().is_some_and(Turn::is_paused) && self.turn_model().is_ok() {
            self.unpause();
        } else {
            self.advance();
        }
    }

    pub(super) fn expire_question(&mut self) {
        if self.turn().and_then(Turn::question_deadline).is_some_and(|deadline| deadline <= self.world.now) {
            self.close_inquiry(QuestionOutcome::Expired);
        }
    }

    /// A steer would otherwise wait behind a question that it may well answer.
    pub(super) fn supersede_question(&mut self) {
        if self.open_question().and_then(OpenQuestion::inquiry).is_some_and(|open| open.inquiry.is_optional) {
            self.close_inquiry(QuestionOutcome::Superseded);
        }
    }

    pub(super) fn withdraw_question(&mut self) {
        match self.open_question().cloned() {
            Some(OpenQuestion { event, asked: Asked::Permission(asked) }) => {
                let approval_id = asked.approval_id.clone();
                self.emit_from(
                    &event,
                    ApprovalResolved { approval_id, decision: Answer::Withdrawn, reason: None },
                );
            }
            _ => self.close_inquiry(QuestionOutcome::Withdrawn),
        }
    }

    fn close_inquiry(&mut self, outcome: QuestionOutcome) {
        if let Some(OpenQuestion { event, asked: Asked::Inquiry(asked) }) = self.open_question().cloned() {
            self.emit_from(&event, QuestionAnswered::without_answer(asked.question_id.clone(), outcome));
        }
    }

    pub(super) fn open_question(&self) -> Option<&OpenQuestion> {
        self.turn()?.question.as_ref()
    }

    /// An answer that comes after the turn's deadline must not start anything.
    fn answerable(&self) -> Option<&OpenQuestion> {
        self.open_question().filter(|_| !self.is_overdue())
    }
}

fn check_answer(inquiry: &Inquiry, option: Option<&str>, text: Option<&str>) -> Result<(), Refusal> {
    let ids: Vec<_> = inquiry.options.iter().map(|option| option.id.as_str()).collect();
    let wanted = match (ids.join(", ").as_str(), inquiry.accepts_text()) {
        ("", _) => "this question takes a text".to_owned(),
        (ids, true) => format!("this question takes a text, or one of the options {ids}"),
        (ids, false) => format!("this question takes one of the options {ids}, and no text"),
    };
    match (option, text) {
        (Some(option), _) if inquiry.option(option).is_none() => Err(invalid("option", &wanted)),
        (_, Some(_)) if !inquiry.accepts_text() => Err(invalid("text", &wanted)),
        (None, None) => Err(invalid(if ids.is_empty() { "text" } else { "option" }, &wanted)),
        _ => Ok(()),
    }
}

fn invalid(field: &str, problem: &str) -> Refusal {
    Refusal::new(ErrorCode::InvalidParams, format!("invalid params: {problem}")).with("field", field)
}

#[cfg(test)]
mod tests;
