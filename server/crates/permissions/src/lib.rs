//! Decides whether a call may go ahead. Internal.
//!
//! Everything here is a pure function of the call and the rules: there is no I/O and no clock.

mod bounds;
mod builtins;
mod cautions;
mod command;
mod credentials;
mod deletions;
mod full_parser;
mod grammar;
mod hosts;
mod known;
mod mentions;
mod options;
mod paths;
mod places;
mod rule;
mod script;
#[cfg(test)]
mod tests;
mod wrappers;

use std::sync::Arc;

pub use bounds::panic_is_expected;
pub use cautions::cautions;
pub use command::can_switch_branch;
pub use deletions::{Deletion, NamePattern, deletions};
pub use hosts::answer_covers;
pub use places::{place_read_by, rule_to_read};
pub use rule::{check_grant, check_rule, grant_for};
use sidekeep_domain::is_likely_secret;
use sidekeep_protocol::facts::{Access, Mode, OnApproval, Permissions, Place, Policy};

use self::command::Command;
use self::rule::{Match, Rule};

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Allow,
    Ask,
    /// The text is the reason, which the model is told.
    Deny(String),
}

/// Everything that bears on one call's permission. A worker carries it, so that a harmless read needs no
/// second trip to the writer.
#[derive(Clone, Debug, PartialEq)]
pub struct Clearance {
    pub permissions: Permissions,
    pub mode: Mode,
    pub on_approval: OnApproval,
    /// What a person has approved for the session.
    pub always: Arc<Vec<Access>>,
    /// The rules that a person granted a successor.
    pub granted: Vec<String>,
    /// The access that a person has approved for this one call.
    pub approved: Option<Access>,
}

impl Clearance {
    pub fn allows(&self, access: &Access) -> bool {
        self.judge(access) == Verdict::Allow
    }

    /// Whether a person has allowed it in so many words, rather than by a policy that asks nothing.
    pub fn has_a_rule_for(&self, access: &Access) -> bool {
        let texts = self.permissions.allow.iter().chain(&self.granted);
        let allow = rules(texts.filter(|rule| Rule::may_concern(rule, access)));
        (self.always.contains(access) || allow.iter().any(|rule| rule.names(access))) && self.allows(access)
    }

    /// Whether a search may show a file that it comes upon.
    pub fn lets_search(&self) -> impl Fn(&str) -> bool + Sync + use<> {
        let deny = rules_against_reading(&self.permissions);
        move |path| {
            let access = || Access::Read { path: path.to_owned(), place: Place::Workspace };
            !is_likely_secret(path) && !deny.iter().any(|rule| rule.may_name(&access()))
        }
    }

    /// A denial comes first, so that no approval can override it.
    pub fn judge(&self, access: &Access) -> Verdict {
        let command = command_of(access);
        let denial = match self.denial(access, command.as_ref()) {
            Some((Match::Yes, reason)) => return Verdict::Deny(reason),
            denial => denial.map(|(_, doubt)| doubt),
        };
        let is_approved = self.approved.as_ref() == Some(access) || self.is_approved_for_the_session(access);
        if is_approved || (denial.is_none() && self.is_free(access, command.as_ref())) {
            return Verdict::Allow;
        }
        match (self.on_approval, denial) {
            (OnApproval::Wait, _) => Verdict::Ask,
            (_, Some(doubt)) => Verdict::Deny(doubt),
            (OnApproval::Allow, None) if credentials::lets_the_project_direct_a_login(access) => {
                Verdict::Deny(format!(
                    "the project would choose the host that gets a login, so this takes the user's own answer, or \
                     the rule {:?} in permissions.allow",
                    grant_for(access).unwrap_or_default()
                ))
            }
            (OnApproval::Allow, None) => Verdict::Allow,
            (OnApproval::Deny, None) => {
                Verdict::Deny("this needs approval, and nobody is there to give it".to_owned())
            }
        }
    }

    fn is_approved_for_the_session(&self, access: &Access) -> bool {
        self.always.iter().any(|approved| match (approved, access) {
            (Access::Host { host: asked }, Access::Host { host }) => answer_covers(asked, host),
            _ => approved == access,
        })
    }

    /// Returns what `always` would add to the workspace's rules.
    pub fn rules_to_save(&self, access: &Access) -> Vec<String> {
        if let Access::Credential { .. } | Access::Host { .. } | Access::Mcp { .. } = access {
            return grant_for(access).into_iter().collect();
        }
        let allow = rules(self.permissions.allow.iter());
        command_of(access).map(|command| command.rules_to_save(&self.permissions, &allow)).unwrap_or_default()
    }

    fn denial(&self, access: &Access, command: Option<&Command>) -> Option<(Match, String)> {
        let Permissions { edit, shell, deny, .. } = &self.permissions;
        let writes = matches!(access, Access::Write { .. });
        let only_reads = matches!(access, Access::Read { .. } | Access::Host { .. } | Access::Fetch { .. })
            || command.is_some_and(Command::only_reads);
        let denial_by_policy = if self.mode == Mode::Plan && !only_reads {
            Some(
                "in plan mode or a read-only role nothing may be changed, and only commands such as `ls` and `git log` run",
            )
        } else if writes && *edit == Policy::Deny {
            Some("the user's settings forbid changing files (permissions.edit)")
        } else {
            (command.is_some() && *shell == Policy::Deny)
                .then_some("the user's settings forbid running commands (permissions.shell)")
        };
        if let Some(reason) = denial_by_policy {
            return Some((Match::Yes, reason.to_owned()));
        }
        let matching = |text: &String| match (Rule::parse(text), command) {
            (Ok(Rule::Host(rule)), _) => match access {
                Access::Host { host } if rule.denies(host) => Match::Yes,
                Access::Credential { name }
                    if credentials::host_of(name).is_some_and(|host| rule.denies(&host)) =>
                {
                    Match::Yes
                }
                Access::Command { command, confinement } => rule.denies_command(command, *confinement),
                _ => Match::No,
            },
            (Ok(rule), Some(command)) => command.is_denied_by(&rule),
            (Ok(rule), None) if rule.names(access) => Match::Yes,
            (Ok(rule), None) if rule.may_name(access) => Match::Maybe,
            _ => Match::No,
        };
        let concerning = deny.iter().filter(|rule| Rule::may_concern(rule, access));
        match concerning.map(|rule| (matching(rule), rule)).max_by_key(|(found, _)| *found)? {
            (Match::Yes, rule) => {
                Some((Match::Yes, format!("the user's rule {rule:?} forbids this (permissions.deny)")))
            }
            (Match::Maybe, rule) => Some((
                Match::Maybe,
                format!(
                    "this could be what the user's rule {rule:?} forbids. If it is not, write it more plainly"
                ),
            )),
            (Match::No, _) => None,
        }
    }

    fn is_free(&self, access: &Access, command: Option<&Command>) -> bool {
        let texts = || self.permissions.allow.iter().chain(&self.granted);
        let allow = || rules(texts().filter(|rule| Rule::may_concern(rule, access)));
        match access {
            _ if credentials::lets_the_project_direct_a_login(access) => {
                allow().iter().any(|rule| rule.names(access))
            }
            // With this policy a command can leave the sandbox unasked, and use the credentials there.
            Access::Credential { .. } if self.permissions.shell == Policy::Allow => true,
            Access::Read { path, place: Place::Workspace | Place::Sandbox } if !is_likely_secret(path) => {
                true
            }
            Access::Write { place: Place::Workspace | Place::Sandbox, .. }
                if self.permissions.edit != Policy::Ask =>
            {
                true
            }
            Access::Command { command: script, confinement } => {
                self.granted.contains(&format!("{}{}", rule::prefix(*confinement), script.trim()))
                    || command.is_some_and(|command| command.is_free(&self.permissions, &allow()))
            }
            // With this policy a command can have the whole network unasked.
            Access::Host { .. } if self.permissions.shell == Policy::Allow => true,
            Access::Fetch { .. } => true,
            Access::Unkept { .. } => grant_for(access).is_some_and(|grant| self.granted.contains(&grant)),
            _ => allow().iter().any(|rule| rule.names(access)),
        }
    }
}

/// Whether one of the user's `deny` rules forbids reading this file.
pub fn denies_reading(permissions: &Permissions, path: &str) -> bool {
    let access = Access::Read { path: path.to_owned(), place: Place::Workspace };
    rules_against_reading(permissions).iter().any(|rule| rule.may_name(&access))
}

fn rules_against_reading(permissions: &Permissions) -> Vec<Rule> {
    rules(permissions.deny.iter().filter(|rule| rule.starts_with("read:")))
}

fn command_of(access: &Access) -> Option<Command> {
    match access {
        Access::Command { command, confinement } => Some(Command::new(command, *confinement)),
        _ => None,
    }
}

fn rules<'a>(texts: impl Iterator<Item = &'a String>) -> Vec<Rule> {
    texts.filter_map(|text| Rule::parse(text).ok()).collect()
}

/// Returns what blocks a child as a person reads it, and the grant with which a successor gets past it.
pub fn advice_for(access: &Access) -> (String, Option<String>) {
    if let Access::Host { host } = access
        && let Some((summary, grant)) = hosts::advice_before_a_look_up(host)
    {
        return (summary, Some(grant));
    }
    (summary(access), grant_for(access))
}

/// Returns the question as a person reads it.
pub fn summary(access: &Access) -> String {
    let note = |place: &Place| match place {
        Place::Workspace | Place::Sandbox => "",
        Place::Protected => " (git's or Sidekeep's own files)",
        Place::Outside => " (outside the workspace)",
    };
    match access {
        Access::Read { path, place } if is_likely_secret(path) => {
            format!("Read {path}, which may hold secrets{}", note(place))
        }
        Access::Read { path, place } => format!("Read {path}{}", note(place)),
        Access::Write { path, place } => format!("Change {path}{}", note(place)),
        Access::Command { command, confinement } => match Command::new(command, *confinement).caution() {
            Some(caution) => format!("Run, {caution}: {command}"),
            None => format!("Run {command}"),
        },
        Access::Mcp { server, tool, arguments } => {
            format!("Call the MCP tool {server}/{tool} with {arguments}")
        }
        Access::Credential { name } => credentials::summary(name),
        Access::Branch { from, to } => {
            format!("Go on, though the git branch was switched from {from} to {to}")
        }
        Access::Unkept { path, size: 0 } => {
            format!("Let the command change {path}, and any other file that undo cannot keep, for good")
        }
        Access::Unkept { path, size } => format!(
            "Let the command change {path} ({}), and any other file that undo cannot keep, for good",
            bytesize::ByteSize(*size)
        ),
        Access::Host { host } => hosts::summary(host),
        Access::Fetch { url } => format!("Fetch {url}"),
        Access::Other { kind, details } if details.is_empty() => format!("Allow {kind}"),
        Access::Other { kind, details } => {
            let details: Vec<_> = details.iter().map(|(name, value)| format!("{name}={value}")).collect();
            format!("Allow {kind} with {}", details.join(" "))
        }
    }
}
