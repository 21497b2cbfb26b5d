//! Sessions come into being, as new ones, forks or imports, and are deleted.

use sidekeep_domain::Environment;
use sidekeep_engine::{Chore, Decision, Input, Session, decide_chore};
use sidekeep_journal::{Receipt, Source};
use sidekeep_protocol::facts::{SessionEvent, Trigger};
use sidekeep_protocol::methods::{CreateSession, Created, Fork};
use sidekeep_protocol::rpc::{Answer, to_raw};
use sidekeep_protocol::{ErrorCode, Refusal, Sequence, SessionId, SessionSummary, limits};

use super::commit::PendingCommit;
use super::{LoadedSession, Sessions};
use crate::past::{self, check_reached};
use crate::transfer::Staged;
use crate::writer::context::Context;
use crate::writer::settings::IfBroken;

/// A session that is not yet in the journal.
struct Newcomer<'a> {
    session: Session,
    decision: Decision,
    copy: Option<Source<'a>>,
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
        self.admit(vec![Newcomer { session, decision, copy: None }], receipt)
    }

    pub fn fork(
        &mut self,
        Fork { session_id: from, at_sequence, title }: Fork,
        receipt: Option<&str>,
        context: &Context,
    ) -> Answer {
        match self.load(&from) {
            Ok(loaded) => loaded.session.check_root("forked").and(loaded.session.check_settled("forked"))?,
            // A fork from before the damage saves what it can.
            Err(refusal) if refusal.code == ErrorCode::JournalUnreadable && at_sequence.is_some() => {
                if self.journal.summary(&from).map_err(|error| self.unreadable(error))?.node.is_some() {
                    return Err(refusal);
                }
            }
            Err(refusal) => return Err(refusal),
        }
        let last = self.journal.last_sequence(&from).map_err(|error| self.unreadable(error))?;
        let at = at_sequence.unwrap_or(last).max(Sequence(1));
        check_reached("atSequence", at, last)?;
        let original = past::load(&self.journal, &from, at).map_err(|error| self.unreadable(error))?.session;
        let session = original.copied_as((context.new_session_id)());
        let others = self.journal.sessions().map_err(|error| self.unreadable(error))?;
        let own_title = title_of_a_fork(&session.summary().title, &others).filter(|_| title.is_none());
        let origin = SessionEvent::Forked { from: from.clone(), at, title: own_title };
        let mut decision = self.bring_to_rest(&session, origin, context)?;
        if let Some(title) = title {
            let mut forked = session.clone();
            decision.records.iter().for_each(|record| forked.apply(record));
            decision.append(decide_chore(&forked, Chore::Rename { title }, self.clock.now())?);
        }
        context.reader.versions.share([&from], session.id()).map_err(|error| {
            Refusal::new(
                ErrorCode::UndoUnavailable,
                format!("cannot share the files that undo needs: {error}"),
            )
        })?;
        let copy = Some(Source { journal: None, session: &from, through: at });
        self.admit(vec![Newcomer { session, decision, copy }], receipt)
    }

    pub fn import(&mut self, staged: &Staged, receipt: Option<&str>, context: &Context) -> Answer {
        let mut newcomers = Vec::new();
        for session in &staged.sessions {
            if self.journal.last_sequence(session.id()).is_ok() {
                let message = format!(
                    "session {} was imported meanwhile; import the file again for a copy",
                    session.id()
                );
                return Err(Refusal::new(ErrorCode::ImportInvalid, message));
            }
            let decision = self.bring_to_rest(session, SessionEvent::Imported, context)?;
            let copy =
                Source { journal: Some(&staged.journal), session: session.id(), through: session.sequence() };
            newcomers.push(Newcomer { session: session.clone(), decision, copy: Some(copy) });
        }
        self.admit(newcomers, receipt)
    }

    /// Returns the sessions that are gone: the root, and its whole tree.
    pub fn delete(&mut self, id: &SessionId, receipt: Option<&str>) -> Result<Vec<SessionId>, Refusal> {
        match self.load(id) {
            Ok(loaded) => {
                loaded.session.check_root("deleted").and(loaded.session.check_at_rest("deleted"))?
            }
            // Deleting is the one way to be rid of a damaged session.
            Err(refusal) if refusal.code == ErrorCode::JournalUnreadable => {}
            Err(refusal) => return Err(refusal),
        }
        let all = self.journal.sessions().map_err(|error| self.unreadable(error))?.into_iter();
        let children = all.filter(|other| other.node.as_ref().is_some_and(|node| node.root_id == *id));
        let ids: Vec<_> = children.map(|child| child.session_id).chain([id.clone()]).collect();
        ids.iter()
            .filter_map(|id| self.loaded.get(id))
            .try_for_each(|loaded| loaded.session.check_at_rest("deleted"))?;
        let result = to_raw(&());
        let receipt = receipt.map(|request| Receipt { request, result: &result });
        self.journal.delete(&ids, receipt).map_err(|error| self.unwritable(&error))?;
        self.loaded.retain(|id, _| !ids.contains(id));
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
    fn admit(&mut self, newcomers: Vec<Newcomer>, receipt: Option<&str>) -> Answer {
        let ids: Vec<_> = newcomers.iter().map(|newcomer| newcomer.session.id().clone()).collect();
        let result = to_raw(&ids.first().map(|id| Created { session_id: id.clone() }));
        let (mut receipt, mut pending) = (receipt, Vec::new());
        for Newcomer { session, decision, copy } in newcomers {
            self.loaded
                .insert(session.id().clone(), LoadedSession::uncommitted(session, self.clock.instant()));
            pending.push(PendingCommit { copy, ..PendingCommit::new(decision, receipt.take(), &result) });
        }
        if let Err(refusal) = self.commit(pending) {
            self.loaded.retain(|id, _| !ids.contains(id));
            return Err(refusal);
        }
        // An export has the events of automatic checkpoints, but not their snapshots.
        for id in &ids {
            let latest = self.journal.checkpoints(id).ok().and_then(|mut checkpoints| checkpoints.pop());
            if latest.map(|latest| latest.base_sequence).unwrap_or_default()
                < self.loaded[id].session.unsaved().base
            {
                self.checkpoint(id, Trigger::Repair);
            }
        }
        Ok(result)
    }
}

/// The original's title with "(fork)", or with the first number after that word which no session has.
fn title_of_a_fork(original: &str, others: &[SessionSummary]) -> Option<String> {
    let is_mark = |rest: &str| {
        rest.strip_suffix(')').is_some_and(|number| number.trim().bytes().all(|b| b.is_ascii_digit()))
    };
    let stem =
        original.rsplit_once(" (fork").filter(|(_, rest)| is_mark(rest)).map_or(original, |(stem, _)| stem);
    let numbered = (2..others.len() + 3).map(|number| format!("{stem} (fork {number})"));
    let mut titles = std::iter::once(format!("{stem} (fork)")).chain(numbered);
    titles.find(|title| others.iter().all(|other| other.title != *title)).filter(|_| !original.is_empty())
}
