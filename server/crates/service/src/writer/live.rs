//! A loaded session: its fold, and what is known of it only in memory.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use sidekeep_domain::Environment;
use sidekeep_engine::{Conversation, Session, Work};
use sidekeep_journal::{Error, Journal};
use sidekeep_models::RequestWriter;
use sidekeep_protocol::facts::SessionEvent;
use sidekeep_protocol::notifications::Notice;
use sidekeep_protocol::{Fact, Record, Sequence, Status, TurnId};

use super::assist::Assisting;
use super::draft::Drafting;
use super::instructions::Nested;
use super::jobs::RunningJob;
use super::mcp::SessionMcp;
use super::reverts::HeldRevert;
use crate::reader::past;

pub struct Live {
    pub session: Session,
    /// Read when a decision needs it, so that attaching costs the same however long the session is.
    pub conversation: Option<Conversation>,
    pub nested: Nested,
    pub mcp: SessionMcp,
    pub environments: Environments,
    pub jobs: Vec<RunningJob>,
    pub drafting: Drafting,
    pub assisting: Assisting,
    /// With the event that began its epoch.
    pub requests: Option<(Sequence, RequestWriter)>,
    /// An earlier service left it at work. Nothing runs until that is an event.
    pub needs_recovery: bool,
    /// For a root: until then, its recovery waits for a front that has its model's key.
    pub recover_at: Option<Instant>,
    /// For a child: its last sign of life, by a clock that stands still while the machine sleeps. Absent once
    /// that is longer ago than `retire_timeout`.
    pub heard_at: Option<Instant>,
    pub stall: Option<Stall>,
    pub reverts: Vec<HeldRevert>,
    /// When an automatic checkpoint last failed.
    pub checkpoint_failed_at: Option<Instant>,
    pub used_at: Instant,
}

/// A commit failed, and the session waits until it succeeds.
pub struct Stall {
    pub notice: Notice,
    pub retry_at: Instant,
}

impl Live {
    pub fn new(session: Session) -> Self {
        Self {
            needs_recovery: session.summary().status == Status::Running,
            session,
            conversation: None,
            nested: Nested::default(),
            mcp: SessionMcp::default(),
            environments: Environments::default(),
            jobs: Vec::new(),
            drafting: Drafting::default(),
            assisting: Assisting::default(),
            requests: None,
            recover_at: None,
            heard_at: Some(Instant::now()),
            stall: None,
            reverts: Vec::new(),
            checkpoint_failed_at: None,
            used_at: Instant::now(),
        }
    }

    /// For a session that is about to be committed for the first time.
    pub fn unborn(session: Session) -> Self {
        let conversation = (session.sequence().0 == 0).then(Conversation::default);
        Self { needs_recovery: false, conversation, ..Self::new(session) }
    }

    pub fn load_conversation(&mut self, journal: &Journal, root: &Path) -> Result<(), Error> {
        if self.conversation.is_none() {
            let conversation = past::conversation(journal, self.session.id(), self.session.sequence())?;
            conversation.paths_seen().for_each(|path| self.nested.notice(root, path));
            self.conversation = Some(conversation);
            self.mcp.load(journal, &self.session);
        }
        Ok(())
    }

    pub fn apply(&mut self, record: &Record) {
        if !self.session.can_fall_silent()
            || matches!(record.fact, Fact::SessionEvent(SessionEvent::Resumed { .. }))
        {
            self.heard_at = Some(Instant::now());
        }
        self.session.apply(record);
        self.conversation.take_if(|_| !Conversation::follows(record));
        self.conversation.iter_mut().for_each(|conversation| conversation.apply(record));
    }

    /// Empty until it is loaded. Only a decision can make a session want the model, and a decision loads it.
    pub fn conversation(&self) -> Cow<'_, Conversation> {
        self.conversation.as_ref().map(Cow::Borrowed).unwrap_or_default()
    }

    pub fn work(&self) -> Vec<Work> {
        self.session.work(&self.conversation())
    }

    pub fn open_turn_environment(&self) -> &Arc<Environment> {
        self.environments.of(self.session.open_turn())
    }
}

/// Whose environment each unfinished turn uses.
#[derive(Default)]
pub struct Environments {
    prompted: BTreeMap<TurnId, Arc<Environment>>,
    /// For turns that were prompted before this service started.
    inherited: Arc<Environment>,
}

impl Environments {
    pub fn of(&self, turn: Option<&TurnId>) -> &Arc<Environment> {
        turn.and_then(|turn| self.prompted.get(turn)).unwrap_or(&self.inherited)
    }

    pub fn all(&self) -> impl Iterator<Item = &Arc<Environment>> {
        self.prompted.values().chain([&self.inherited])
    }

    pub fn assign(&mut self, turn: TurnId, environment: &Arc<Environment>) {
        self.prompted.insert(turn, environment.clone());
    }

    pub fn inherit(&mut self, environment: &Arc<Environment>) {
        self.inherited = environment.clone();
    }

    /// Keys stay in memory no longer than they are needed.
    pub fn keep_for(&mut self, session: &Session) {
        self.prompted.retain(|turn, _| session.unfinished_turns().any(|unfinished| unfinished == turn));
        if session.open_turn().is_none() {
            self.inherited = Arc::default();
        }
    }
}
