//! Sessions come into being, as new ones, forks or imports, and are deleted.

use std::collections::HashSet;

use sidekeep_domain::Environment;
use sidekeep_engine::{Chore, Decision, Input, Session, decide_chore};
use sidekeep_journal::{Error, Journal, Receipt, SessionCopy, Source, Swept};
use sidekeep_protocol::facts::{SessionEvent, Trigger};
use sidekeep_protocol::methods::{CreateSession, Created};
use sidekeep_protocol::rpc::{Answer, to_raw};
use sidekeep_protocol::{ErrorCode, Refusal, Sequence, SessionId, limits};
use tracing::warn;

use super::commit::PendingCommit;
use super::{LoadedSession, Sessions};
use crate::past::check_reached;
use crate::transfer::Staged;
use crate::writer::context::Context;
use crate::writer::settings::IfBroken;

/// What new sessions are copied from.
pub enum Original {
    Fork(Box<PreparedFork>),
    Import(Box<Staged>),
}

pub struct PreparedFork {
    pub from: SessionId,
    pub title: Option<String>,
    /// The titles that the workspace's sessions had when the fork began.
    pub titles: HashSet<String>,
    /// The original as it was at the last event to copy, under the fork's id.
    pub session: Session,
}

impl Original {
    /// This is `None` for a fork, whose original is in the workspace's own journal.
    fn journal(&self) -> Option<&Journal> {
        match self {
            Self::Fork(_) => None,
            Self::Import(staged) => Some(&staged.journal),
        }
    }
}

/// A session that no reader can find yet.
struct NewSession<'a> {
    session: Session,
    decision: Decision,
    copy: Option<&'a SessionCopy>,
}

impl Sessions {
    pub fn create(
        &mut self,
        create: CreateSession,
        environment: &Environment,
        receipt: Option<&str>,
        context: &Context,
    ) -> Answer {
        let checked = create.model.is_some();
        let model = create.model.filter(|name| !name.is_empty());
        if checked {
            Refusal::check_size("model", model.as_deref().unwrap_or_default(), limits::LABEL)?;
            context.settings.model(model.as_deref(), environment, IfBroken::Refuse)?;
        }
        let session = Session::new((context.new_session_id)());
        let decision =
            decide_chore(&session, Chore::Create { title: create.title, model }, self.clock.now())?;
        self.admit(vec![NewSession { session, decision, copy: None }], receipt)
    }

    /// Returns the last event that a fork is to copy.
    pub fn check_fork(&mut self, from: &SessionId, at: Option<Sequence>) -> Result<Sequence, Refusal> {
        match self.load(from) {
            Ok(loaded) => loaded.session.check_root("forked").and(loaded.session.check_settled("forked"))?,
            // A fork from before the damage saves what it can.
            Err(refusal) if refusal.code == ErrorCode::JournalUnreadable && at.is_some() => {
                if self.journal.summary(from).map_err(|error| self.unreadable(error))?.node.is_some() {
                    return Err(refusal);
                }
            }
            Err(refusal) => return Err(refusal),
        }
        let last = self.journal.last_sequence(from).map_err(|error| self.unreadable(error))?;
        let at = at.unwrap_or(last).max(Sequence(1));
        check_reached("atSequence", at, last).map(|()| at)
    }

    pub fn begin_copies(&mut self, original: &Original) -> Result<Vec<SessionCopy>, Refusal> {
        let sources = match original {
            Original::Fork(fork) => {
                let (through, owner) = (fork.session.sequence(), Some(fork.session.id()));
                vec![Source { session: &fork.from, through, owner }]
            }
            // An owner would keep its ids taken, and a request that is repeated after a crash should get the same ones.
            Original::Import(staged) => (staged.sessions.iter())
                .map(|session| Source { session: session.id(), through: session.sequence(), owner: None })
                .collect(),
        };
        self.journal.begin_copies(original.journal(), &sources).map_err(|error| self.uncopied(error))
    }

    pub fn copy_slice(&mut self, original: &Original, copy: &mut SessionCopy) -> Result<(), Refusal> {
        self.journal.copy_slice(original.journal(), copy).map_err(|error| self.uncopied(error))
    }

    /// Makes sessions of whole copies, in one commit.
    pub fn admit_copies(
        &mut self,
        original: &Original,
        copies: &[SessionCopy],
        receipt: Option<&str>,
        context: &Context,
    ) -> Answer {
        let beginnings = match original {
            Original::Fork(fork) => vec![(&fork.session, self.begin_fork(fork, context)?)],
            Original::Import(staged) => (staged.sessions.iter())
                .map(|session| Ok((session, self.bring_to_rest(session, SessionEvent::Imported, context)?)))
                .collect::<Result<_, Refusal>>()?,
        };
        let new_sessions = beginnings.into_iter().zip(copies).map(|((session, decision), copy)| NewSession {
            session: session.clone(),
            decision,
            copy: Some(copy),
        });
        self.admit(new_sessions.collect(), receipt)
    }

    fn begin_fork(&self, fork: &PreparedFork, context: &Context) -> Result<Decision, Refusal> {
        let PreparedFork { from, title, titles, session } = fork;
        // A session that got its title since then is still loaded.
        let newer: HashSet<_> = self.all().map(|loaded| loaded.session.summary().title).collect();
        let is_taken = |title: &String| titles.contains(title) || newer.contains(title);
        let own_title = title_of_a_fork(&session.summary().title, is_taken).filter(|_| title.is_none());
        let origin = SessionEvent::Forked { from: from.clone(), at: session.sequence(), title: own_title };
        let mut decision = self.bring_to_rest(session, origin, context)?;
        if let Some(title) = title.clone() {
            let mut forked = session.clone();
            decision.records.iter().for_each(|record| forked.apply(record));
            decision.append(decide_chore(&forked, Chore::Rename { title }, self.clock.now())?);
        }
        Ok(decision)
    }

    /// A copy reads as well as writes.
    fn uncopied(&self, error: Error) -> Refusal {
        match error {
            Error::NoSession(_) | Error::Damaged(_) => self.unreadable(error),
            _ => self.unwritable(&error),
        }
    }

    pub fn is_log_long(&mut self) -> bool {
        self.journal.is_log_long()
    }

    pub fn sweep(&mut self) -> Result<Swept, Error> {
        self.journal.sweep()
    }

    /// Returns the sessions that are gone: the root, and its whole tree.
    pub fn delete(&mut self, id: &SessionId, receipt: Option<&str>) -> Result<Vec<SessionId>, Refusal> {
        let mut ids: Vec<_> = match self.load(id) {
            Ok(LoadedSession { session, .. }) => {
                session.check_root("deleted").and(session.check_at_rest("deleted"))?;
                session.tree().nodes().map(|node| node.id().clone()).collect()
            }
            // Deleting is the one way to be rid of a damaged session, whose children only their summaries name.
            Err(refusal) if refusal.code == ErrorCode::JournalUnreadable => {
                let all = self.journal.sessions().map_err(|error| self.unreadable(error))?.into_iter();
                let children =
                    all.filter(|other| other.node.as_ref().is_some_and(|node| node.root_id == *id));
                children.map(|child| child.session_id).collect()
            }
            Err(refusal) => return Err(refusal),
        };
        // A damaged child can have been deleted by itself.
        ids.retain(|child| !matches!(self.journal.last_sequence(child), Err(Error::NoSession(_))));
        ids.push(id.clone());
        ids.iter()
            .filter_map(|id| self.loaded.get(id))
            .try_for_each(|loaded| loaded.session.check_at_rest("deleted"))?;
        let result = to_raw(&());
        let receipt = receipt.map(|request| Receipt { request, result: &result });
        self.journal.delete(&ids, receipt).map_err(|error| self.unwritable(&error))?;
        ids.iter().for_each(|id| drop(self.loaded.remove(id)));
        Ok(ids)
    }

    /// Ending what the original was in the middle of needs no conversation.
    fn bring_to_rest(
        &self,
        session: &Session,
        origin: SessionEvent,
        context: &Context,
    ) -> Result<Decision, Refusal> {
        self.ask_engine(session, None, &Input::Copied(origin), IfBroken::UseLastGood, context)
    }

    /// Commits new sessions together. The first is the one that the client is told of.
    fn admit(&mut self, new_sessions: Vec<NewSession>, receipt: Option<&str>) -> Answer {
        let ids: Vec<_> = new_sessions.iter().map(|new_session| new_session.session.id().clone()).collect();
        let result = to_raw(&ids.first().map(|id| Created { session_id: id.clone() }));
        let (mut receipt, mut pending) = (receipt, Vec::new());
        for NewSession { session, decision, copy } in new_sessions {
            self.loaded
                .insert(session.id().clone(), LoadedSession::uncommitted(session, self.clock.instant()));
            pending.push(PendingCommit { copy, ..PendingCommit::new(decision, receipt.take(), &result) });
        }
        if let Err(refusal) = self.commit(pending) {
            self.loaded.retain(|id, _| !ids.contains(id));
            return Err(refusal);
        }
        // An export has the events of automatic checkpoints, but not their snapshots.
        let lacks_its_snapshot = |session: &&Session| {
            let latest = self.journal.checkpoints(session.id()).ok().and_then(|mut all| all.pop());
            latest.map(|latest| latest.base_sequence).unwrap_or_default() < session.unsaved().base
        };
        let repair = |session: &Session| {
            decide_chore(
                session,
                Chore::Checkpoint { trigger: Trigger::Repair, label: None },
                self.clock.now(),
            )
            .ok()
        };
        let sessions = ids.iter().map(|id| &self.loaded[id].session);
        let repairs = sessions.filter(lacks_its_snapshot).filter_map(repair).collect();
        if let Err(refusal) = self.commit_round(repairs, None, &result) {
            warn!(%refusal, "cannot take a checkpoint");
        }
        Ok(result)
    }
}

/// The original's title with "(fork)", or with the first number after that word which no session has.
fn title_of_a_fork(original: &str, is_taken: impl Fn(&String) -> bool) -> Option<String> {
    let is_mark = |rest: &str| {
        rest.strip_suffix(')').is_some_and(|number| number.trim().bytes().all(|b| b.is_ascii_digit()))
    };
    let stem =
        original.rsplit_once(" (fork").filter(|(_, rest)| is_mark(rest)).map_or(original, |(stem, _)| stem);
    let numbered = (2..u32::MAX).map(|number| format!("{stem} (fork {number})"));
    let mut titles = std::iter::once(format!("{stem} (fork)")).chain(numbered);
    titles.find(|title| !is_taken(title)).filter(|_| !original.is_empty())
}
