//! Decides whether a running command may connect to a host or use a credential, and asks if it has to.

use sidekeep_protocol::facts::{Access, Answer, ApprovalRequested, ApprovalResolved, NeededBy, SessionEvent};
use sidekeep_protocol::{EventId, Fact};

use super::Decider;
use crate::clearance::session_clearance;
use crate::state::hosts::is_about;
use crate::state::{HostVerdict, OpenQuestion};

impl Decider<'_> {
    pub(super) fn reach(&mut self, id: &str, access: &Access) {
        self.refresh_permissions();
        let verdict = self.progress.judge_wish(id, access);
        let answer = match (&verdict, verdict.answer()) {
            (HostVerdict::MustAsk, _) => return self.ask_for_command(id, access.clone()),
            (HostVerdict::Moot, _) | (_, None) => return,
            (_, Some(answer)) => answer,
        };
        // An answer to another command's question, or a turn with `--yes`, may have settled this one's.
        let is_settled = |asked: &ApprovalRequested| {
            is_about(&asked.access, access)
                && asked.needed_by.as_ref().is_some_and(|needed_by| needed_by.id == id)
        };
        if self.open_question().and_then(OpenQuestion::permission).is_some_and(|asked| is_settled(asked)) {
            self.withdraw_question();
        }
        if self.progress.hosts.asked().is_some_and(is_settled) {
            self.close_background_question(Answer::Withdrawn, None);
        }
        let Access::Host { host } = access else { return };
        let event = match answer {
            Ok(()) => SessionEvent::HostAllowed { id: id.to_owned(), host: host.clone() },
            Err(message) => {
                let is_blocked = verdict == HostVerdict::Blocked;
                SessionEvent::HostRefused { id: id.to_owned(), host: host.clone(), message, is_blocked }
            }
        };
        self.emit_for_command(id, event.into());
    }

    fn ask_for_command(&mut self, id: &str, access: Access) {
        let Some(person) = self.progress.person() else { return };
        let call = self.progress.call_with_id(id);
        let in_background = self.progress.background.running().iter().find(|command| command.id == id);
        let text = match call.and_then(|call| call.started.as_ref()).map(|started| &started.access) {
            Some(Access::Command { command: text, .. } | Access::Fetch { url: text }) => text.clone(),
            _ => in_background.map(|command| command.command.clone()).unwrap_or_default(),
        };
        let asked = ApprovalRequested {
            rules: session_clearance(&self.progress).rules_to_save(&access),
            needed_by: Some(NeededBy { id: id.to_owned(), text }),
            ..self.question(person, call.map(|call| call.id.clone()), access)
        };
        self.emit_for_command(id, asked.into());
    }

    /// What a background command does belongs to no turn.
    fn emit_for_command(&mut self, id: &str, fact: Fact) -> EventId {
        match self.progress.call_with_id(id).map(|call| call.action.clone()) {
            Some(action) => self.emit_from(&action, fact),
            None => self.push(None, None, fact),
        }
    }

    pub(super) fn is_background_question(&self, id: &str) -> bool {
        self.progress.hosts.asked().is_some_and(|asked| asked.approval_id.0 == id)
    }

    pub(super) fn close_background_question(&mut self, decision: Answer, reason: Option<&str>) {
        if let Some((source, resolved)) =
            self.progress.hosts.question.as_ref().and_then(|open| resolution(open, decision, reason))
        {
            self.push(None, Some(source), resolved);
        }
    }
}

/// The event that closes a permission, with its source.
pub(crate) fn resolution(
    open: &OpenQuestion,
    decision: Answer,
    reason: Option<&str>,
) -> Option<(EventId, Fact)> {
    let approval_id = open.permission()?.approval_id.clone();
    Some((
        open.event.clone(),
        ApprovalResolved { approval_id, decision, reason: reason.map(str::to_owned) }.into(),
    ))
}
