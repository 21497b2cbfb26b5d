//! Which session a command means.

use sidekeep_protocol::methods::{Sessions, State, StateAt};
use sidekeep_protocol::{Refusal, SessionId, SessionSummary, Status};

use super::failure::Failure;
use crate::client::Client;
use crate::show::{safe, words};

const LISTED: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// The latest session.
    Look,
    /// The latest session, unless several are active, since a guess could change the wrong one.
    Continue,
    /// This is like `Continue`, but the only active session comes before the latest.
    Control,
}

/// A workspace's sessions, the latest first. An archived one or a subsession is meant only when it is named.
pub struct Choice(pub Vec<SessionSummary>);

impl Choice {
    pub async fn load(client: &mut Client) -> Result<Self, Refusal> {
        Ok(Self(client.call(&Sessions::ALL).await?.sessions))
    }

    pub fn pick(&self, prefix: Option<&str>, purpose: Purpose) -> Result<&SessionSummary, Failure> {
        if let Some(prefix) = prefix {
            return self.named(prefix);
        }
        match (purpose, self.active().as_slice()) {
            (Purpose::Control, [only]) => Ok(only),
            (Purpose::Control | Purpose::Continue, several @ [_, _, ..]) => {
                Err(ambiguous("several sessions are active; name one with --session ID", several))
            }
            _ => self.latest().ok_or_else(|| {
                Failure::usage(if self.0.is_empty() {
                    "this workspace has no sessions yet; `sidekeep run` or `sidekeep attach` begins one"
                } else {
                    "every session here is archived; name one that `sidekeep session list --all` shows"
                })
            }),
        }
    }

    /// Finds a subsession by the start of its id.
    pub fn node(&self, prefix: &str) -> Result<&SessionSummary, Failure> {
        let matches =
            |session: &&SessionSummary| !prefix.is_empty() && session.session_id.0.starts_with(prefix);
        let found: Vec<_> = self.0.iter().filter(|session| session.node.is_some()).filter(matches).collect();
        match found.as_slice() {
            [] => Err(Failure::usage(format!(
                "this workspace has no subsession {prefix:?}; `sidekeep tree` lists them"
            ))),
            [only] => Ok(only),
            several => Err(ambiguous(
                &format!("several subsessions start with {prefix:?}; give more of the id"),
                several,
            )),
        }
    }

    pub fn latest(&self) -> Option<&SessionSummary> {
        self.roots().find(|session| !session.archived)
    }

    pub fn active(&self) -> Vec<&SessionSummary> {
        self.roots().filter(|session| matches!(session.status, Status::Running | Status::Waiting)).collect()
    }

    fn roots(&self) -> impl Iterator<Item = &SessionSummary> {
        self.0.iter().filter(|session| session.node.is_none())
    }

    fn named(&self, prefix: &str) -> Result<&SessionSummary, Failure> {
        if prefix.is_empty() {
            // The cause is most likely a script's unset variable.
            return Err(Failure::usage("--session is empty; `sidekeep ps` lists the sessions"));
        }
        let found: Vec<_> =
            self.0.iter().filter(|session| session.session_id.0.starts_with(prefix)).collect();
        match found.as_slice() {
            [] => Err(Failure::usage(format!(
                "this workspace has no session {prefix:?}; `sidekeep ps` lists them"
            ))),
            [only] => Ok(only),
            several => Err(ambiguous(
                &format!("several sessions start with {prefix:?}; give more of the id"),
                several,
            )),
        }
    }
}

pub async fn find(
    client: &mut Client,
    prefix: Option<&str>,
    purpose: Purpose,
) -> Result<SessionSummary, Failure> {
    Choice::load(client).await?.pick(prefix, purpose).cloned()
}

pub async fn state(client: &mut Client, session: &SessionId) -> Result<StateAt, Refusal> {
    client.call(&State { session_id: session.clone(), at_sequence: None }).await
}

fn ambiguous(problem: &str, sessions: &[&SessionSummary]) -> Failure {
    let row = |session: &&SessionSummary| {
        format!(
            "\n  {}  {:11}  {}",
            session.session_id,
            session.node.as_ref().map_or(words::status(session.status), |node| node.status.name()),
            safe::defuse(&session.title)
        )
    };
    Failure::usage(format!("{problem}:{}", sessions.iter().take(LISTED).map(row).collect::<String>()))
}
