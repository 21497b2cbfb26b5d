//! Carries out the work that the engine wants, off the writer's thread, and reports back to it.

pub mod assist;
mod calls;
mod commands;
pub mod listing;
pub mod mcp;
mod model;
mod notify;
mod undo;

use std::path::PathBuf;
use std::sync::Arc;

use sidekeep_config::Config;
use sidekeep_domain::{Environment, Reply};
use sidekeep_engine::Input;
use sidekeep_host::Folders;
use sidekeep_models::{Models, Progress};
use sidekeep_protocol::{Digest, SessionId, TurnId};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

pub use self::commands::CommandContext;
use crate::buffers::{Buffers, Scene};
use crate::reader::Reader;
use crate::secrets::Secrets;
use crate::writer::{Inbox, Message};

/// Names one start of one piece of work, so that a late report of abandoned work is known for what it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ticket {
    pub session: SessionId,
    pub number: u64,
}

pub enum Report {
    Progress(Progress),
    Replied { request_hash: Digest, reply: Reply },
    Done(Input),
}

/// What a piece of work may use.
#[derive(Clone)]
pub struct Assignment {
    pub ticket: Ticket,
    /// The session's open one.
    pub turn: Option<TurnId>,
    pub root: PathBuf,
    pub config: Arc<Config>,
    /// That of the client that asked for the turn.
    pub environment: Arc<Environment>,
    pub commands: CommandContext,
    pub stop: CancellationToken,
}

impl Assignment {
    fn scene(&self) -> Scene<'_> {
        Scene { session: &self.ticket.session, root: &self.root }
    }
}

#[derive(Clone)]
pub struct Workers {
    runtime: Handle,
    inbox: Inbox,
    models: Models,
    listings: assist::Listings,
    reader: Arc<Reader>,
    folders: Arc<Folders>,
    pub buffers: Arc<Buffers>,
}

impl Workers {
    pub fn new(runtime: Handle, inbox: Inbox, reader: Arc<Reader>, folders: Folders) -> Self {
        Self {
            buffers: Arc::new(Buffers::new(runtime.clone(), folders.clone(), reader.clone())),
            runtime,
            inbox,
            models: Models::default(),
            listings: Default::default(),
            reader,
            folders: Arc::new(folders),
        }
    }

    pub fn secrets(&self, config: &Config, environment: &Environment) -> Secrets {
        Secrets::of(config, environment, self.models.command_keys())
    }

    pub fn secrets_of(&self, assignment: &Assignment) -> Secrets {
        self.secrets(&assignment.config, &assignment.environment)
    }

    /// For work that blocks.
    fn on_a_thread(
        &self,
        assignment: Assignment,
        work: impl FnOnce(&Self, &Assignment) -> Input + Send + 'static,
    ) {
        let workers = self.clone();
        self.runtime
            .spawn_blocking(move || workers.report(&assignment, Report::Done(work(&workers, &assignment))));
    }

    fn report(&self, assignment: &Assignment, report: Report) {
        self.inbox.send(Message::Reported(assignment.ticket.clone(), Box::new(report)));
    }
}
