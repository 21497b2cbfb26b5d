//! What a session knows of the hosts that its running commands want, and of the credentials that those in the
//! background want.
//!
//! A call that is under way asks through its turn's question, as for anything else. A background command outlives
//! turns, so its question and its answers are kept here.

use serde::{Deserialize, Serialize};
use sidekeep_domain::denial_text;
use sidekeep_permissions::{Verdict, answer_covers};
use sidekeep_protocol::facts::{Access, Answer, ApprovalRequested, Host, SessionEvent};
use sidekeep_protocol::{Fact, Record};

use super::{Asked, OpenQuestion, PendingCall, Progress, Turn, background_id};
use crate::Session;
use crate::clearance::session_clearance;

/// What was asked, and the answer. An error is the refusal, in words for the model.
type Answered = (Access, Result<(), String>);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Hosts {
    /// The question of a background command.
    pub question: Option<OpenQuestion>,
    /// The answers that background commands have had, each with the command's id.
    answers: Vec<(String, Answered)>,
    /// A child's command was refused this host for want of a person, and no call has ended since.
    pub blocked_on: Option<Host>,
}

/// Where a command's wish for a host or a credential stands.
#[derive(Clone, Debug, PartialEq)]
pub enum HostVerdict {
    Allowed,
    /// The reason is for the model.
    Refused(String),
    /// A person would have to be asked, and a child has none.
    Blocked,
    MustAsk,
    /// This question or another is open, or the command is not yet listed as one in the background.
    Waits,
    /// The command has ended, or is being stopped.
    Moot,
}

impl HostVerdict {
    /// What the command is told, once there is something to tell.
    pub fn answer(&self) -> Option<Result<(), String>> {
        match self {
            Self::Allowed => Some(Ok(())),
            Self::Refused(reason) => Some(Err(reason.clone())),
            Self::Blocked => Some(Err("this needs an approval that only the user can give".to_owned())),
            Self::Moot => Some(Err("the command is being stopped".to_owned())),
            Self::MustAsk | Self::Waits => None,
        }
    }
}

impl Hosts {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn asked(&self) -> Option<&ApprovalRequested> {
        self.question.as_ref()?.permission().map(AsRef::as_ref)
    }

    pub fn apply(&mut self, record: &Record) {
        use SessionEvent::{Archived, BackgroundEnded, Forked, HostRefused, Imported};
        match &record.fact {
            Fact::ApprovalRequested(asked) if record.turn.is_none() => {
                let asked = Asked::Permission(asked.clone().into());
                self.question = Some(OpenQuestion { event: record.id.clone(), asked });
            }
            Fact::ApprovalResolved(resolved) if record.turn.is_none() => {
                let Some(asked) = self.question.take().and_then(|open| open.permission().cloned()) else {
                    return;
                };
                let answer = match resolved.decision {
                    Answer::Withdrawn => return,
                    Answer::Deny => Err(denial_text(resolved.reason.as_deref())),
                    _ => Ok(()),
                };
                let id = asked.needed_by.as_ref().map(|needed_by| needed_by.id.clone()).unwrap_or_default();
                self.answers.push((id, (asked.access.clone(), answer)));
            }
            Fact::SessionEvent(BackgroundEnded { id, .. }) => {
                self.answers.retain(|(command, _)| command != id)
            }
            Fact::SessionEvent(Archived | Forked { .. } | Imported) => self.answers.clear(),
            Fact::SessionEvent(HostRefused { host, is_blocked: true, .. }) => {
                self.blocked_on.get_or_insert_with(|| host.clone());
            }
            Fact::ToolResult(_) => self.blocked_on = None,
            _ => {}
        }
    }
}

impl Progress {
    /// The call that is under way, if it has this id.
    pub fn call_with_id(&self, id: &str) -> Option<&PendingCall> {
        self.turn.as_ref()?.started_call().filter(|call| background_id(call.sequence) == id)
    }

    pub fn judge_wish(&self, id: &str, access: &Access) -> HostVerdict {
        let (answers, is_asking): (Vec<_>, _) = match self.call_with_id(id) {
            Some(_) if self.turn.as_ref().is_some_and(Turn::is_ending) => return HostVerdict::Moot,
            Some(call) if call.params["background"] == true => return HostVerdict::Waits,
            Some(call) => (
                call.answers.permissions.iter().collect(),
                self.turn.as_ref().is_some_and(|turn| turn.question.is_some()),
            ),
            None if self.background.running().iter().any(|command| command.id == id) => {
                let own = self.hosts.answers.iter().filter(|(command, _)| command == id);
                (own.map(|(_, answer)| answer).collect(), self.hosts.question.is_some())
            }
            None => return HostVerdict::Moot,
        };
        let answer =
            answers.into_iter().find(|(asked, _)| is_about(asked, access)).map(|(_, answer)| answer.clone());
        match (session_clearance(self).judge(access), answer) {
            (Verdict::Deny(reason), _) | (_, Some(Err(reason))) => HostVerdict::Refused(reason),
            (Verdict::Allow, _) | (_, Some(Ok(()))) => HostVerdict::Allowed,
            (Verdict::Ask, None) if self.person().is_none() => HostVerdict::Blocked,
            (Verdict::Ask, None) if is_asking => HostVerdict::Waits,
            (Verdict::Ask, None) => HostVerdict::MustAsk,
        }
    }

    /// The question of a background command that no longer runs, which must be withdrawn.
    pub fn moot_host_question(&self) -> Option<&OpenQuestion> {
        let id = &self.hosts.asked()?.needed_by.as_ref()?.id;
        self.hosts
            .question
            .as_ref()
            .filter(|_| !self.background.running().iter().any(|command| command.id == *id))
    }
}

/// Whether a question about `asked` is one about what is wanted.
pub(crate) fn is_about(asked: &Access, wanted: &Access) -> bool {
    match (asked, wanted) {
        (Access::Host { host: asked }, Access::Host { host }) => answer_covers(asked, host),
        _ => asked == wanted,
    }
}

impl Session {
    /// `id` is that of a background command, or what the started call's would be.
    pub fn judge_wish(&self, id: &str, access: &Access) -> HostVerdict {
        self.progress.judge_wish(id, access)
    }
}
