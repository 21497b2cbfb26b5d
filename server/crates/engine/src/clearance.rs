//! Gathers from a session's state what the permission of one call depends on.

use std::sync::Arc;

use sidekeep_domain::Answers;
use sidekeep_permissions::{Clearance, Verdict};
use sidekeep_protocol::facts::{Access, Mode, Permissions, Policy};

use crate::state::{PendingCall, Progress, Turn};

pub(crate) fn clearance_for(progress: &Progress, turn: &Turn, call: &PendingCall) -> Clearance {
    let approved = call.approved.last().map(|asked| asked.access.clone());
    Clearance { on_approval: turn.on_approval, approved, ..session_clearance(progress) }
}

/// A session that has recorded no rules yet asks about every change and every command.
pub(crate) fn session_clearance(progress: &Progress) -> Clearance {
    let cautious = || Permissions { edit: Policy::Ask, shell: Policy::Ask, ..Permissions::default() };
    // A read-only child may do just what plan mode allows.
    let is_read_only = progress.member.as_ref().is_some_and(|member| member.briefed.node.read_only);
    let mut permissions = progress.rules.as_ref().map_or_else(cautious, |rules| rules.permissions.clone());
    if permissions.edit == Policy::Ask && progress.grants.contains(&Access::to_all_edits()) {
        permissions.edit = Policy::Allow;
    }
    Clearance {
        permissions,
        mode: if is_read_only { Mode::Plan } else { progress.mode },
        on_approval: progress.turn.as_ref().map(|turn| turn.on_approval).unwrap_or_default(),
        always: progress.grants.clone(),
        granted: progress.member.as_ref().map(|member| member.briefed.node.grant.clone()).unwrap_or_default(),
        approved: None,
    }
}

/// What the worker of a started call needs to know before it asks anything. It changes while the call runs.
#[derive(Clone, Debug, PartialEq)]
pub struct Standing {
    pub clearance: Clearance,
    pub answers: Arc<Answers>,
    pub has_person: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Permit {
    Given,
    /// The reason is for the model.
    Refused(String),
    /// The worker sends `Input::Ask`, and looks again when the standing has changed.
    MustAsk,
    /// A person would have to be asked, and a child has none.
    Blocked,
}

impl Standing {
    pub(crate) fn of(progress: &Progress, turn: &Turn, call: &PendingCall) -> Self {
        Self {
            clearance: clearance_for(progress, turn, call),
            answers: call.answers.clone(),
            has_person: progress.person().is_some(),
        }
    }

    pub fn permit(&self, access: &Access) -> Permit {
        match (self.clearance.judge(access), self.answers.permission(access).cloned()) {
            (Verdict::Deny(reason), _) | (_, Some(Err(reason))) => Permit::Refused(reason),
            (Verdict::Allow, _) | (_, Some(Ok(()))) => Permit::Given,
            (Verdict::Ask, None) if self.has_person => Permit::MustAsk,
            (Verdict::Ask, None) => Permit::Blocked,
        }
    }
}
