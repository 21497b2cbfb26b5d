//! Whether a call may go ahead.

use std::sync::Arc;

use sidekeep_protocol::facts::{Access, OnApproval, Place, Policy};

use crate::state::{PendingCall, Progress, Turn};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Verdict {
    Allow,
    Ask,
    /// With the reason, for the model.
    Deny(&'static str),
}

/// Everything that bears on one call's permission. A worker carries it, so that a harmless read needs no
/// second trip to the writer.
#[derive(Clone, Debug, PartialEq)]
pub struct Clearance {
    edit: Policy,
    shell: Policy,
    on_approval: OnApproval,
    grants: Arc<Vec<Access>>,
    approved: Option<Access>,
}

impl Clearance {
    pub(crate) fn of(progress: &Progress, turn: &Turn, call: &PendingCall) -> Self {
        let rules = progress.rules.as_ref();
        Self {
            edit: rules.map_or(Policy::Ask, |rules| rules.edit),
            shell: rules.map_or(Policy::Ask, |rules| rules.shell),
            on_approval: turn.on_approval,
            grants: progress.grants.clone(),
            approved: call.approved.clone(),
        }
    }

    pub fn allows(&self, access: &Access) -> bool {
        self.judge(access) == Verdict::Allow
    }

    /// A denial in the settings comes first, so that no approval can override it.
    pub(crate) fn judge(&self, access: &Access) -> Verdict {
        let free = match access {
            Access::Write { .. } if self.edit == Policy::Deny => {
                return Verdict::Deny("the user's settings forbid changing files (permissions.edit)");
            }
            Access::Command { .. } if self.shell == Policy::Deny => {
                return Verdict::Deny("the user's settings forbid running commands (permissions.shell)");
            }
            Access::Read { place, .. } => *place != Place::Outside,
            Access::Write { place, .. } => *place == Place::Workspace && self.edit != Policy::Ask,
            Access::Command { .. } => self.shell == Policy::Allow,
            Access::Branch { .. } => false,
        };
        if free || self.approved.as_ref() == Some(access) || self.grants.contains(access) {
            return Verdict::Allow;
        }
        match self.on_approval {
            OnApproval::Allow => Verdict::Allow,
            OnApproval::Wait => Verdict::Ask,
            OnApproval::Deny => Verdict::Deny("this needs approval, and nobody is there to give it"),
        }
    }
}

/// The question, as a person reads it.
pub(crate) fn summary(access: &Access) -> String {
    let note = |place: &Place| match place {
        Place::Workspace => "",
        Place::Protected => " (git's or Sidekeep's own files)",
        Place::Outside => " (outside the workspace)",
    };
    match access {
        Access::Read { path, place } => format!("Read {path}{}", note(place)),
        Access::Write { path, place } => format!("Change {path}{}", note(place)),
        Access::Command { command } => format!("Run {command}"),
        Access::Branch { from, to } => {
            format!("Go on, though the git branch was switched from {from} to {to}")
        }
    }
}
