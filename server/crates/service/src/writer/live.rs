//! A loaded session: its fold, and what is known of it only in memory.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use sidekeep_domain::Environment;
use sidekeep_engine::Session;
use sidekeep_journal::{Error, Journal};
use sidekeep_models::RequestWriter;
use sidekeep_protocol::notifications::Notice;
use sidekeep_protocol::{Sequence, SessionId, Status, TurnId};

use super::draft::Drafting;
use super::jobs::RunningJob;
use crate::reader;

pub struct Live {
    pub session: Session,
    pub environments: Environments,
    pub jobs: Vec<RunningJob>,
    pub drafting: Drafting,
    /// With the event that began its epoch.
    pub requests: Option<(Sequence, RequestWriter)>,
    /// An earlier service left it at work. Nothing runs until that is an event.
    pub needs_recovery: bool,
    pub stall: Option<Stall>,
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
            environments: Environments::default(),
            jobs: Vec::new(),
            drafting: Drafting::default(),
            requests: None,
            stall: None,
            used_at: Instant::now(),
        }
    }

    pub fn load(journal: &Journal, id: &SessionId) -> Result<Self, Error> {
        let mut live = Self::new(reader::load(journal, id, None)?);
        if live.needs_recovery {
            live.drafting.draft = journal.draft(id)?;
        }
        Ok(live)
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
