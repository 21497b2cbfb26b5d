//! Starts MCP servers, waits for them and calls them.

use std::path::Path;
use std::sync::Arc;

use futures_util::future::{BoxFuture, join_all};
use serde_json::{Map, Value, json};
use sidekeep_config::Config;
use sidekeep_domain::{Environment, McpTool, ToolOutcome};
use sidekeep_engine::Input;
use sidekeep_host::Folders;
use sidekeep_mcp::{Person, PromptCache, Server, Surroundings, Vault};
use sidekeep_protocol::SessionId;
use sidekeep_protocol::facts::{Access, Inquiry, QuestionAnswered, ToolStatus};
use sidekeep_recorder::BackEnd;

use super::asker::Asker;
use super::host::CallHost;
use super::{Assignment, Report, Workers};
use crate::executor::{Executor, PromptFetch};
use crate::inbox::Message;
use crate::secrets::Secrets;

/// What a server would be started with for a client that has this environment.
pub fn mcp_surroundings(config: &Config, environment: &Environment, folders: &Folders) -> Surroundings {
    surroundings(&Secrets::of(config, environment, Vec::new()), config, environment, folders)
}

fn surroundings(
    keys: &Secrets,
    config: &Config,
    environment: &Environment,
    folders: &Folders,
) -> Surroundings {
    Surroundings {
        environment: environment.clone(),
        inherited: keys.withhold_credentials(config, environment, &config.exposure.mcp_variables),
        vault: Vault::in_state(&folders.state),
        prompts: None,
    }
}

impl Workers {
    pub fn start_servers(&self, assignment: &Assignment, servers: &[Arc<Server>]) {
        let surroundings = self.surroundings_of(assignment);
        servers.iter().for_each(|server| server.prepare(&surroundings));
    }

    /// Waits for each server until it has settled, or its `patience` has run out.
    pub fn await_servers(&self, assignment: Assignment, servers: Vec<Arc<Server>>) {
        let workers = self.clone();
        self.runtime.spawn(async move {
            let waits = servers
                .iter()
                .filter_map(|server| Some(tokio::time::timeout(server.patience()?, server.settled())));
            if assignment.stop.run_until_cancelled(join_all(waits)).await.is_some() {
                workers.report(&assignment, Report::Done(Input::ToolsListed));
            }
        });
    }

    pub fn fetch_prompt(&self, fetch: PromptFetch) {
        let PromptFetch { server, command, line, config, environment, then } = fetch;
        let (surroundings, inbox) =
            (self.surroundings(&config, &environment, &server.root), self.inbox.clone());
        self.runtime.spawn(async move {
            let fetched = then(server.prompt(&command, &line, &surroundings).await);
            inbox.send(Message::PromptFetched(Box::new(fetched)));
        });
    }

    fn surroundings_of(&self, assignment: &Assignment) -> Surroundings {
        self.surroundings(&assignment.config, &assignment.environment, &assignment.root)
    }

    fn surroundings(&self, config: &Config, environment: &Environment, root: &Path) -> Surroundings {
        let keys = self.secrets(config, environment);
        let prompts = Some(PromptCache::in_state(&self.folders.state, root));
        Surroundings { prompts, ..surroundings(&keys, config, environment, &self.folders) }
    }
}

impl CallHost {
    /// This blocks while the server starts.
    pub(super) fn list_server_tools(&self) -> Result<Vec<McpTool>, String> {
        let (server, surroundings) = (self.server()?, self.workers.surroundings_of(&self.assignment));
        let listing = self.assignment.stop.run_until_cancelled(server.tools(&surroundings));
        self.workers.runtime.block_on(listing).unwrap_or_else(|| Err("the turn was interrupted".to_owned()))
    }

    pub(super) async fn send_to_server(
        &self,
        server: &str,
        tool: &str,
        arguments: &Value,
        spool: &Path,
        asker: &Asker,
    ) -> ToolOutcome {
        let Self { workers, assignment, job, .. } = self;
        // An MCP call can change files as a command can.
        let watch = workers.watch(assignment, job.sequence, Workers::recording_in(spool), None);
        let mut outcome = match (Server::cut_off(spool), self.server()) {
            (Some(outcome), _) => outcome,
            (None, Err(problem)) => return ToolOutcome::error(problem),
            (None, Ok(found)) => {
                workers.begin_watch(assignment, &watch, BackEnd::Comparing, false).await;
                let (surroundings, person) = (
                    workers.surroundings_of(assignment),
                    Questioner { server, session: &assignment.ticket.session, asker },
                );
                found.call(tool, arguments, &surroundings, &person, spool, &assignment.stop).await
            }
        };
        if outcome.status != ToolStatus::NotStarted {
            workers.finish_watch(watch, &mut outcome).await;
        }
        outcome
    }

    fn server(&self) -> Result<&Server, String> {
        let target = self.mcp.as_ref().ok_or("this call is for no MCP server")?;
        target
            .server
            .as_deref()
            .ok_or_else(|| format!("the MCP server {} is no longer set up", target.tool.server))
    }
}

/// Puts a server's questions as its call's own. A child has nobody to ask, and ends blocked on the question.
struct Questioner<'a> {
    server: &'a str,
    session: &'a SessionId,
    asker: &'a Asker,
}

impl Person for Questioner<'_> {
    fn session(&self) -> &SessionId {
        self.session
    }

    fn ask(&self, inquiry: Inquiry) -> BoxFuture<'_, QuestionAnswered> {
        if !self.asker.has_person() {
            let details = [("server", self.server), ("question", &inquiry.title)];
            let details: Map<_, _> =
                details.into_iter().map(|(name, text)| (name.to_owned(), json!(text))).collect();
            self.asker.block_on(Access::Other { kind: "mcp_question".to_owned(), details });
        }
        Box::pin(self.asker.ask(inquiry))
    }
}
