//! The one writer: it takes a message, decides, commits, publishes, and starts what should run.
//!
//! Each kind of state has a type that owns it, and [`Writer`] only passes news between them. They depend on
//! each other in one direction: all may use the [`Context`] and [`Sessions`], which know none of the others.

mod aside;
mod assignment;
mod assist;
mod background;
mod changes;
mod clients;
mod compression;
mod context;
mod copies;
mod deletions;
mod hosts;
mod inherited;
mod jobs;
mod mcp;
mod mcp_prompts;
mod notify;
mod ports;
mod recordings;
mod recovery;
mod requests;
mod reverts;
mod server_facts;
mod sessions;
mod settings;
mod slices;
mod timers;
mod work;

use std::sync::{Arc, mpsc};
use std::time::Instant;

use sidekeep_journal::Journal;
use sidekeep_protocol::SessionId;
use tracing::info;

use self::assist::AssistRuns;
use self::background::BackgroundCommands;
use self::clients::Clients;
use self::compression::Compression;
use self::context::Context;
pub use self::context::Outside;
use self::copies::Copies;
use self::deletions::Deletions;
use self::hosts::HostRequests;
use self::jobs::Jobs;
use self::mcp::McpServers;
pub use self::mcp_prompts::FetchedPrompt;
use self::ports::OpenPorts;
use self::reverts::Reverts;
use self::sessions::Sessions;
use self::slices::Pace;
use crate::Options;
use crate::executor::Errand;
use crate::inbox::Message;
use crate::reader::Reader;

pub struct Writer {
    context: Context,
    sessions: Sessions,
    clients: Clients,
    jobs: Jobs,
    background: BackgroundCommands,
    hosts: HostRequests,
    ports: OpenPorts,
    mcp: McpServers,
    assist: AssistRuns,
    reverts: Reverts,
    copies: Copies,
    deletions: Deletions,
    compression: Compression,
    pace: Pace,
    /// When there last was work, or a client that could ask for some.
    needed_at: Instant,
    exiting: bool,
}

impl Writer {
    pub fn new(options: Options, journal: Journal, reader: Arc<Reader>, outside: Outside) -> Self {
        let context = Context::new(&options, reader, outside);
        let mut writer = Self {
            copies: Copies::new(),
            deletions: Deletions::left_in(&journal),
            pace: Pace::default(),
            sessions: Sessions::new(options.store, journal, context.clock.clone()),
            clients: Clients::default(),
            jobs: Jobs::default(),
            background: BackgroundCommands::default(),
            hosts: HostRequests::default(),
            ports: OpenPorts::default(),
            mcp: McpServers::default(),
            assist: AssistRuns::default(),
            reverts: Reverts::default(),
            compression: Compression::default(),
            needed_at: context.clock.instant(),
            exiting: false,
            context,
        };
        if writer.context.reader.has_unsettled_copies() {
            writer.read_aside(Reader::settle_earlier_copies, |_, ()| ());
        }
        if let Some(environment) = options.environment {
            writer.wake(&Arc::new(environment.into_iter().collect()), Vec::new());
        }
        writer.follow_up();
        writer
    }

    pub fn run(mut self, messages: &mpsc::Receiver<Message>) {
        while !self.is_exiting() {
            self.step(match self.time_to_next_timer() {
                Some(patience) => messages.recv_timeout(patience).ok(),
                None => messages.recv().ok(),
            });
        }
        self.clients.close_all();
        self.context.reader.close();
    }

    /// Takes a message, if one has come, and then fires the timers that are due.
    pub fn step(&mut self, message: Option<Message>) {
        if self.is_needed() {
            self.needed_at = self.context.clock.instant();
        }
        if let Some(message) = message {
            self.receive(message);
            self.follow_up();
            self.pace.note_a_message(&*self.context.clock);
        }
        self.fire_timers();
    }

    pub fn is_exiting(&self) -> bool {
        self.exiting || self.sessions.has_lost_the_store()
    }

    fn receive(&mut self, message: Message) {
        let Self { context, sessions, clients, .. } = self;
        match message {
            Message::Joined(client, outbox) => clients.join(client, outbox),
            Message::Called { client, call, done } => {
                // A request that is left unanswered is sent again to whichever service comes next.
                if sessions.check_store().is_ok()
                    && let Some(caller) = clients.caller(client, call.id.clone(), done)
                {
                    self.load_and_answer(caller, *call);
                }
            }
            Message::Read(go_on) => {
                if sessions.check_store().is_ok() {
                    go_on(self);
                }
            }
            Message::FoundModified(session, files) => {
                if let Ok(loaded) = sessions.load(&session) {
                    loaded.modified_before = Some(files);
                }
            }
            Message::CaughtUp(client) => clients.catch_up(client, sessions),
            Message::Left(client) => {
                clients.disconnect(client, sessions);
                context.refresh_settings();
            }
            Message::Reported(ticket, report) => self.take_report(&ticket, *report),
            Message::Assisted(ticket, result) => self.assist.finish(&ticket, *result, sessions, context),
            Message::CommandEnded { session, id, message } => {
                self.background.record_end(session, id, message, sessions, context);
            }
            Message::Recorded(_done) => recordings::collect(sessions, context),
            Message::SettingsWanted(asker) => {
                context.refresh_settings();
                asker.send(context.config().clone()).ok();
            }
            Message::PromptFetched(fetched) => self.take_mcp_prompt(*fetched),
            Message::HostsWanted => self.hosts.collect(sessions, context),
            Message::Stop => self.stop(),
        }
    }

    /// This comes after a request's answer, so a client learns a turn's id before the turn's events.
    fn follow_up(&mut self) {
        self.mcp.follow_settings(&self.context);
        self.pass_on_commits();
        while let Some(id) = self.sessions.take_changed() {
            self.hosts.settle(&id, &mut self.sessions, &mut self.context);
            self.ports.reconcile(&id, &self.sessions, &self.context);
            self.clients.publish(&id, &self.sessions);
            self.reverts.answer_finished(&id, &self.sessions);
            self.reconcile_jobs(&id);
            self.background.reconcile(&id, &self.sessions, &self.context);
            self.pass_on_commits();
        }
    }

    /// Tells each part what it must know of the decisions that were committed since the last call.
    fn pass_on_commits(&mut self) {
        let context = &self.context;
        for commit in self.sessions.take_commits() {
            let id = commit.session.id();
            for turn in commit.ended_turns().filter(|_| commit.session.root() == id) {
                context.executor.run_errand(Errand::CloseTurn { root: id.clone(), turn: turn.clone() });
            }
            recordings::cut_at_turns(&commit, context);
            self.assist.observe(&commit, context);
            notify::notify_user(&commit, context);
            if let Some(call) = commit.finished_call {
                context.executor.run_errand(Errand::Discard(context.spool(id, call)));
            }
            if let Some(checkpoint) = commit.checkpoint() {
                self.compression.plan(id, checkpoint.base_sequence, context);
            }
            if commit.changes_the_tree() {
                self.clients.tree_changed(id, &mut self.sessions);
            }
        }
    }

    /// Drops all that is kept for a session that was unloaded or deleted.
    fn forget(&mut self, id: &SessionId) {
        self.pass_on_commits();
        self.jobs.forget(id);
        self.mcp.forget(id);
        self.assist.forget(id);
        self.ports.reconcile(id, &self.sessions, &self.context);
        self.background.clear_scratch(id, &self.sessions, &self.context);
    }

    fn stop(&mut self) {
        info!("stopping on request");
        // A front that is too far behind to hear of the stop would otherwise take it for a crash.
        std::fs::write(self.context.store.stop_mark(), std::process::id().to_string()).ok();
        self.sessions.suspend_all(&mut self.context);
        self.pass_on_commits();
        while let Some(id) = self.sessions.take_changed() {
            self.clients.publish(&id, &self.sessions);
        }
        self.clients.announce_stop();
        self.exiting = true;
    }
}
