//! Carries out the work that the engine wants, off the writer's thread, and reports back to it.

mod asker;
mod assist;
mod broker;
mod calls;
mod changes;
mod commands;
mod erasing;
mod hidden;
mod host;
mod layer;
pub mod listing;
mod live_output;
pub mod mcp;
mod model;
pub mod network;
mod notify;
mod proof;
mod sight;
mod undo;
mod unkept;
pub mod watching;

use std::path::Path;
use std::sync::Arc;

use sidekeep_config::Config;
use sidekeep_domain::Environment;
use sidekeep_engine::Input;
use sidekeep_host::Folders;
use sidekeep_mcp::{Server, Vault};
use sidekeep_models::Models;
use sidekeep_runner::IdleRunners;
use sidekeep_secrets::Redactor;
use tokio::runtime::Handle;

pub use self::erasing::Erasing;
use crate::buffers::{Buffers, Loss, Scene};
use crate::executor::{Assignment, Errand, Executor, Report, Task};
use crate::inbox::{Inbox, Message};
use crate::reader::Reader;
use crate::secrets::{CallGuard, Secrets};

#[derive(Clone)]
pub struct Workers {
    runtime: Handle,
    inbox: Inbox,
    models: Models,
    listings: assist::Listings,
    reader: Arc<Reader>,
    folders: Arc<Folders>,
    buffers: Arc<Buffers>,
    erasing: Erasing,
    layer: Arc<layer::LayerCare>,
    idle_runners: IdleRunners,
}

impl Executor for Workers {
    fn start(&self, assignment: Assignment, task: Task) {
        match task {
            Task::Reply { model, request } => self.reply(assignment, model, request),
            Task::AskAboutModel(model) => self.ask_about_model(assignment, model),
            Task::Summarise { model, request } => self.summarise(assignment, model, request),
            Task::Examine { job, mcp, clearance } => self.examine(assignment, job, mcp, clearance),
            Task::Perform { job, mcp, started, spool, standing } => {
                self.perform(assignment, job, mcp, started, spool, standing);
            }
            Task::AwaitMcpServers(servers) => self.await_servers(assignment, servers),
            Task::Restore { revert, reverted } => self.restore(assignment, revert, reverted),
            Task::Assist(task) => self.assist(assignment, task),
        }
    }

    fn run_errand(&self, errand: Errand) {
        match errand {
            Errand::WatchCommand(watch) => self.watch_command(watch),
            Errand::FetchMcpPrompt(fetch) => self.fetch_prompt(fetch),
            Errand::Read(read) => {
                let (inbox, reader) = (self.inbox.clone(), self.reader.clone());
                self.runtime.spawn_blocking(move || inbox.send(read(&reader)));
            }
            Errand::Discard(folder) => self.discard(folder),
            Errand::CloseTurn { root, turn } => {
                self.idle_runners.dismiss(&root);
                self.close_turn(root, turn);
            }
            Errand::AwaitCuts(folder) => self.await_cuts(folder),
            Errand::ForgetSessions { sessions, then } => self.forget(sessions, then),
            Errand::Notify { command, folder, environment, news } => {
                self.notify(&command, &folder, &environment, news)
            }
            Errand::ListModels { config, environment, then } => self.list_models(config, environment, then),
        }
    }

    fn start_mcp_servers(&self, assignment: &Assignment, servers: &[Arc<Server>]) {
        self.start_servers(assignment, servers);
    }

    fn secrets(&self, config: &Config, environment: &Environment) -> Secrets {
        Secrets::of(config, environment, self.models.command_keys())
    }

    fn redactor(&self, root: &Path, config: &Config, environment: &Environment) -> Redactor {
        self.guard_in(root, config, environment, None).into()
    }

    fn overwritten_changes(&self, scene: Scene) -> Option<Loss> {
        self.buffers.loss(scene)
    }
}

impl Workers {
    pub fn new(
        runtime: Handle,
        inbox: Inbox,
        reader: Arc<Reader>,
        folders: Folders,
        erasing: Erasing,
    ) -> Self {
        Self {
            buffers: Arc::new(Buffers::new(runtime.clone(), folders.clone(), reader.clone())),
            runtime,
            inbox,
            models: Models::default(),
            listings: Default::default(),
            erasing,
            layer: Arc::default(),
            idle_runners: IdleRunners::default(),
            reader,
            folders: Arc::new(folders),
        }
    }

    fn secrets_of(&self, assignment: &Assignment) -> Secrets {
        self.secrets(&assignment.config, &assignment.environment)
    }

    /// `file` is the one that the call reads or changes. This reads files, and so it blocks.
    fn guard(&self, assignment: &Assignment, file: Option<&str>) -> CallGuard {
        self.guard_in(&assignment.root, &assignment.config, &assignment.environment, file)
    }

    fn guard_in(
        &self,
        root: &Path,
        config: &Config,
        environment: &Environment,
        file: Option<&str>,
    ) -> CallGuard {
        let from_files = self.reader.secret_files.lock().learn(root, Some(environment), file);
        let logins = Vault::in_state(&self.folders.state);
        CallGuard::new(&self.secrets(config, environment), config, environment, &logins, from_files)
    }

    /// Runs work that blocks, and reports its result.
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
