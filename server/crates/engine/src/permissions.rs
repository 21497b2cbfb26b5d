//! Whether a call may go ahead.

use std::sync::Arc;

use sidekeep_protocol::facts::{Access, Mode, OnApproval, Place, Policy};
use sidekeep_protocol::{ErrorCode, Refusal, limits};

use crate::Glob;
use crate::state::{PendingCall, Progress, Turn};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Verdict {
    Allow,
    Ask,
    /// With the reason, for the model.
    Deny(String),
}

/// Everything that bears on one call's permission. A worker carries it, so that a harmless read needs no
/// second trip to the writer.
#[derive(Clone, Debug, PartialEq)]
pub struct Clearance {
    edit: Policy,
    shell: Policy,
    mode: Mode,
    on_approval: OnApproval,
    grants: Arc<Vec<Access>>,
    /// The rules that a person granted a successor.
    granted: Vec<String>,
    approved: Option<Access>,
}

impl Clearance {
    pub(crate) fn of(progress: &Progress, turn: &Turn, call: &PendingCall) -> Self {
        let rules = progress.rules.as_ref();
        Self {
            edit: rules.map_or(Policy::Ask, |rules| rules.edit),
            shell: rules.map_or(Policy::Ask, |rules| rules.shell),
            mode: progress.mode,
            on_approval: turn.on_approval,
            grants: progress.grants.clone(),
            granted: progress
                .member
                .as_ref()
                .map(|member| member.briefed.node.grant.clone())
                .unwrap_or_default(),
            approved: call.approved.as_ref().map(|asked| asked.access.clone()),
        }
    }

    pub fn allows(&self, access: &Access) -> bool {
        self.judge(access) == Verdict::Allow
    }

    /// A denial in the settings comes first, so that no approval can override it.
    pub(crate) fn judge(&self, access: &Access) -> Verdict {
        let free = match access {
            Access::Write { .. } | Access::Command { .. } if self.mode == Mode::Plan => {
                return Verdict::Deny("the session is in plan mode, where nothing may be changed".to_owned());
            }
            Access::Write { .. } if self.edit == Policy::Deny => {
                return Verdict::Deny(
                    "the user's settings forbid changing files (permissions.edit)".to_owned(),
                );
            }
            Access::Command { .. } if self.shell == Policy::Deny => {
                return Verdict::Deny(
                    "the user's settings forbid running commands (permissions.shell)".to_owned(),
                );
            }
            Access::Read { place, .. } => *place != Place::Outside,
            Access::Write { place, .. } => *place == Place::Workspace && self.edit != Policy::Ask,
            Access::Command { .. } => self.shell == Policy::Allow,
            Access::Branch { .. } => false,
        };
        let is_granted =
            || self.grants.contains(access) || self.granted.iter().any(|rule| grants(rule, access));
        if free || self.approved.as_ref() == Some(access) || is_granted() {
            return Verdict::Allow;
        }
        match self.on_approval {
            OnApproval::Allow => Verdict::Allow,
            OnApproval::Wait => Verdict::Ask,
            OnApproval::Deny => {
                Verdict::Deny("this needs approval, and nobody is there to give it".to_owned())
            }
        }
    }
}

/// A grant is `read:GLOB`, `write:GLOB`, or a shell rule.
fn grants(rule: &str, access: &Access) -> bool {
    match (rule.split_once(':'), access) {
        (Some(("read", glob)), Access::Read { path, .. })
        | (Some(("write", glob)), Access::Write { path, .. }) => {
            let relative = |text| str::trim_start_matches(text, '/');
            glob.starts_with('/') == path.starts_with('/')
                && Glob::new(relative(glob)).is_ok_and(|glob| glob.matches(relative(path)))
        }
        (_, Access::Command { command, .. }) => {
            let is_plain = |rest: &str| !rest.contains([';', '&', '|', '<', '>', '`', '$', '(', '\n']);
            let rest = rule.strip_suffix(" *").and_then(|start| command.trim().strip_prefix(start));
            rule == command.trim()
                || rest.is_some_and(|rest| (rest.is_empty() || rest.starts_with(' ')) && is_plain(rest))
        }
        _ => false,
    }
}

pub(crate) fn check_grant(rule: &str) -> Result<(), Refusal> {
    Refusal::check_size("grant", rule, limits::MISSION)?;
    let problem = match rule.split_once(':') {
        Some(("read" | "write", glob)) => Glob::new(glob.trim_start_matches('/')).err(),
        _ => rule.trim().is_empty().then_some("is empty"),
    };
    let refuse = |problem| {
        Refusal::new(ErrorCode::InvalidParams, format!("the grant {rule:?} {problem}")).with("field", "grant")
    };
    problem.map(refuse).map_or(Ok(()), Err)
}

/// The narrowest grant that allows it. There is none for a command such as `rm *`, which as a rule says more.
pub(crate) fn grant_for(access: &Access) -> Option<String> {
    let reads_as_a_pattern =
        |rule: &str| rule.ends_with(" *") || matches!(rule.split_once(':'), Some(("read" | "write", _)));
    let rule = match access {
        Access::Read { path, .. } => format!("read:{}", Glob::escape(path)),
        Access::Write { path, .. } => format!("write:{}", Glob::escape(path)),
        Access::Command { command, .. } if !reads_as_a_pattern(command.trim()) => command.trim().to_owned(),
        Access::Command { .. } | Access::Branch { .. } => return None,
    };
    check_grant(&rule).is_ok().then_some(rule)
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
        Access::Command { command, .. } => format!("Run {command}"),
        Access::Branch { from, to } => {
            format!("Go on, though the git branch was switched from {from} to {to}")
        }
    }
}
