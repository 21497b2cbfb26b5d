//! Starts MCP servers, waits for them and calls them.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::Value;
use sidekeep_config::Config;
use sidekeep_domain::{Environment, McpServer, ToolOutcome};
use sidekeep_engine::Input;
use sidekeep_mcp::{Checked, Server};
use sidekeep_protocol::Sequence;
use sidekeep_protocol::facts::ToolStatus;
use sidekeep_recorder::BackEnd;

use super::{Assignment, Report, Workers};
use crate::secrets::Secrets;

/// Starts a server as a session would, has it list its tools, and ends it. The error follows its name.
pub async fn check_mcp_server(
    config: &Config,
    server: &McpServer,
    root: &Path,
    environment: &Environment,
    patience: Duration,
) -> Result<Checked, String> {
    let environment = Secrets::of(config, environment, Vec::new()).withhold_credentials(
        config,
        environment,
        &config.exposure.mcp_variables,
    );
    sidekeep_mcp::check(server, root, &environment, patience).await
}

impl Workers {
    pub fn wake_servers(&self, assignment: &Assignment, servers: &[Arc<Server>]) {
        let environment = self.server_environment(assignment);
        servers.iter().for_each(|server| server.prepare(&environment));
    }

    /// Waits for each as long as it deserves.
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

    /// The error of `server` says why it cannot be called.
    pub(super) async fn call_server(
        &self,
        assignment: &Assignment,
        call: Sequence,
        server: Result<&Server, String>,
        tool: &str,
        arguments: &Value,
        spool: &Path,
    ) -> ToolOutcome {
        // It can change files as a command can.
        let watch = self.watch(assignment, call, Self::recording_in(spool));
        let mut outcome = match (Server::cut_off(spool), server) {
            (Some(outcome), _) => outcome,
            (None, Err(problem)) => return ToolOutcome::error(problem),
            (None, Ok(server)) => {
                self.begin_watch(assignment, &watch, BackEnd::Comparing, false).await;
                let environment = self.server_environment(assignment);
                server.call(tool, arguments, &environment, spool, &assignment.stop).await
            }
        };
        if outcome.status != ToolStatus::NotStarted {
            self.finish_watch(watch, &mut outcome).await;
        }
        outcome
    }

    fn server_environment(&self, assignment: &Assignment) -> Environment {
        let Assignment { config, environment, .. } = assignment;
        self.secrets_of(assignment).withhold_credentials(config, environment, &config.exposure.mcp_variables)
    }
}
