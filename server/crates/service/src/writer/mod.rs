//! The one writer: takes a message, decides, commits, publishes, and starts what should run.

mod assist;
mod audience;
mod changes;
mod clients;
mod commands;
mod commit;
mod consider;
mod copies;
mod draft;
mod instructions;
mod jobs;
mod keeping;
mod live;
mod mcp;
mod notify;
mod pending;
mod recovery;
mod requests;
mod reverts;
mod settings;
mod tenure;
mod timers;
mod tree;
mod waits;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::Instant;

use sidekeep_engine::Input;
use sidekeep_host::Store;
use sidekeep_journal::{Error, Journal};
use sidekeep_protocol::notifications::Stopping;
use sidekeep_protocol::{Refusal, SessionId};
use tokio::sync::oneshot;
use tracing::info;

use self::clients::Client;
use self::commands::Watched;
use self::keeping::Compression;
use self::live::Live;
use self::settings::CurrentSettings;
use self::tenure::Tenure;
use crate::Options;
use crate::outbox::Outbox;
use crate::reader::{Reader, unreadable};
use crate::request::Call;
use crate::workers::assist::Generated;
use crate::workers::{Report, Ticket, Workers};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ClientId(pub u64);

pub enum Message {
    Joined(ClientId, Outbox),
    Called {
        client: ClientId,
        call: Box<Call>,
        done: oneshot::Sender<()>,
    },
    /// A client has been sent everything up to its outbox's mark.
    CaughtUp(ClientId),
    Left(ClientId),
    Reported(Ticket, Box<Report>),
    Assisted(Ticket, Box<Result<Generated, Refusal>>),
    /// One that ran in the background.
    CommandEnded {
        session: SessionId,
        id: String,
        message: String,
    },
    Stop,
}

#[derive(Clone)]
pub struct Inbox(mpsc::Sender<Message>);

impl Inbox {
    pub fn open() -> (Self, mpsc::Receiver<Message>) {
        let (sender, receiver) = mpsc::channel();
        (Self(sender), receiver)
    }

    /// Once the writer has gone, the process is about to follow.
    pub fn send(&self, message: Message) {
        self.0.send(message).ok();
    }
}

pub struct Writer {
    store: Store,
    tenure: Tenure,
    root: PathBuf,
    journal: Journal,
    reader: Arc<Reader>,
    workers: Workers,
    settings: CurrentSettings,
    /// Those of the settings.
    mcp_servers: mcp::Servers,
    sessions: BTreeMap<SessionId, Live>,
    clients: BTreeMap<ClientId, Client>,
    /// Sessions with news for their clients and their workers.
    changed: BTreeSet<SessionId>,
    jobs_started: u64,
    watched: Watched,
    compression: Compression,
    /// When there last was work, or a client that could ask for some.
    needed_at: Instant,
    exiting: bool,
}

impl Writer {
    pub fn new(options: Options, journal: Journal, reader: Arc<Reader>, workers: Workers) -> Self {
        let mut writer = Self {
            settings: CurrentSettings::load(options.folders.config_file, &options.workspace),
            tenure: Tenure::of(&options.store),
            store: options.store,
            root: options.workspace,
            journal,
            reader,
            workers,
            mcp_servers: mcp::Servers::default(),
            sessions: BTreeMap::new(),
            clients: BTreeMap::new(),
            changed: BTreeSet::new(),
            jobs_started: 0,
            watched: Watched::new(),
            compression: Compression::default(),
            needed_at: Instant::now(),
            exiting: false,
        };
        if let Some(environment) = options.environment {
            writer.wake(&Arc::new(environment.into_iter().collect()), Vec::new());
        }
        writer
    }

    pub fn run(mut self, messages: &mpsc::Receiver<Message>) {
        self.follow_up();
        while !self.exiting {
            let message = match self.time_to_next_timer() {
                Some(patience) => messages.recv_timeout(patience).ok(),
                None => messages.recv().ok(),
            };
            if self.is_needed() {
                self.needed_at = Instant::now();
            }
            if let Some(message) = message {
                self.receive(message);
                self.follow_up();
            }
            if !self.exiting {
                self.fire_timers();
            }
        }
        self.clients.values().for_each(|client| client.outbox.close());
        self.reader.close();
    }

    fn receive(&mut self, message: Message) {
        match message {
            Message::Joined(id, outbox) => drop(self.clients.insert(id, Client::new(outbox))),
            // Left unanswered, the request is sent again to whichever service comes next.
            Message::Called { .. } if self.check_tenure().is_err() => {}
            Message::Called { client, call, done } => self.answer(client, *call, done),
            Message::CaughtUp(client) => self.catch_up(client),
            Message::Left(client) => self.see_off(client),
            Message::Reported(ticket, report) => self.take_report(&ticket, *report),
            Message::Assisted(ticket, result) => self.conclude_assist(&ticket, *result),
            Message::CommandEnded { session, id, message } => self.command_ended(session, id, message),
            Message::Stop => self.stop(),
        }
    }

    /// Comes after a request's answer, so a client learns a turn's id before the turn's events.
    fn follow_up(&mut self) {
        while let Some(id) = self.changed.pop_first() {
            self.publish(&id);
            self.answer_reverts(&id);
            self.reconcile(&id);
            self.reconcile_commands(&id);
        }
    }

    fn stop(&mut self) {
        info!("stopping on request");
        // For a front that is too far behind to hear of it, and would take this for a crash.
        std::fs::write(self.store.stop_mark(), std::process::id().to_string()).ok();
        let taken_up = self.sessions.iter().filter(|(_, live)| !live.needs_recovery);
        for id in taken_up.map(|(id, _)| id.clone()).collect::<Vec<_>>() {
            // If this fails, the next start takes the stop for a crash, which loses nothing either.
            self.decide(&id, &Input::Suspend, None).ok();
        }
        std::mem::take(&mut self.changed).iter().for_each(|id| self.publish(id));
        self.clients.values().for_each(|client| client.outbox.notify(&Stopping {}));
        self.exiting = true;
    }

    /// A session, loaded if need be.
    fn live(&mut self, id: &SessionId) -> Result<&mut Live, Refusal> {
        if !self.sessions.contains_key(id) {
            self.load(id).map_err(|error| self.unreadable(error))?;
        }
        let live = self.sessions.get_mut(id).expect("it was just loaded");
        live.used_at = Instant::now();
        Ok(live)
    }

    fn unreadable(&self, error: Error) -> Refusal {
        unreadable(self.journal.path(), error)
    }

    fn refresh_settings(&mut self) {
        self.settings.refresh(&self.root);
        self.mcp_servers.follow(&self.settings.config.settings.mcp, &self.root);
        self.reader.versions.set_quota(self.settings.config.settings.journal.undo_quota);
    }
}
