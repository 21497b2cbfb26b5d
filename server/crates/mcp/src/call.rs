//! One call of a tool, sent at most once.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::Duration;

use rmcp::model::{CallToolRequestParams, CallToolResponse};
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::Value;
use sidekeep_domain::{Environment, ToolOutcome};
use sidekeep_protocol::facts::ToolStatus;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::masking::tame;
use crate::server::Phase;
use crate::{Server, limits, results};

/// For the reason why a server has gone.
const INQUEST: Duration = Duration::from_secs(2);

const CHECK_FIRST: &str = "The call may have taken effect, so check before you repeat it";

impl Server {
    /// The outcome of a call that an earlier service sent, if one did.
    pub fn cut_off(spool: &Path) -> Option<ToolOutcome> {
        spool.exists().then(|| unknown("Sidekeep was restarted while the MCP server was at work"))
    }

    /// Creates the folder `spool` before it sends anything, for `cut_off` to find.
    pub async fn call(
        &self,
        tool: &str,
        arguments: &Value,
        environment: &Environment,
        spool: &Path,
        stop: &CancellationToken,
    ) -> ToolOutcome {
        let peer = match stop.run_until_cancelled(self.peer(environment)).await {
            Some(Ok(peer)) => peer,
            Some(Err(failure)) => {
                return ToolOutcome::error(format!("the call was not sent, since {}", self.named(&failure)));
            }
            None => return ToolOutcome::not_ok(ToolStatus::NotStarted, "the turn was interrupted"),
        };
        let spool = spool.to_owned();
        let claimed = tokio::task::spawn_blocking(move || claim(&spool)).await;
        if let Err(error) = claimed.map_err(io::Error::from).flatten() {
            return ToolOutcome::error(format!(
                "the call was not sent, since it cannot be recorded: {error}"
            ));
        }
        stop.run_until_cancelled(self.ask(&peer, tool, arguments)).await.unwrap_or_else(|| {
            let message = format!("the MCP server was told to cancel the call. {CHECK_FIRST}");
            ToolOutcome::not_ok(ToolStatus::Interrupted, message)
        })
    }

    async fn peer(&self, environment: &Environment) -> Result<Peer<RoleClient>, String> {
        if matches!(&self.state.borrow().phase, Phase::Ready(peer) if peer.is_transport_closed()) {
            self.cause_of_death().await;
        }
        self.wake(environment);
        self.settled().await;
        let state = self.state.borrow();
        match &state.phase {
            Phase::Ready(peer) => Ok(peer.clone()),
            _ => Err(state.failure.clone().unwrap_or_default()),
        }
    }

    /// Dropping this tells the server to cancel.
    async fn ask(&self, peer: &Peer<RoleClient>, tool: &str, arguments: &Value) -> ToolOutcome {
        let (patience, variables) = (self.settings.timeout, &self.settings.env);
        let mut request = CallToolRequestParams::new(tool.to_owned());
        request.arguments = arguments.as_object().cloned();
        let why = match timeout(patience, peer.call_tool_once(request)).await {
            Ok(Ok(CallToolResponse::Complete(result))) => {
                // Scaling a picture takes long enough to hold up other sessions.
                let variables = variables.clone();
                let reading = tokio::task::spawn_blocking(move || results::outcome(result, &variables));
                return reading.await.unwrap_or_else(|error| ToolOutcome::error(error.to_string()));
            }
            Ok(Err(ServiceError::McpError(error))) => {
                return ToolOutcome::error(tame(error.message.into(), limits::RESULT, variables));
            }
            Ok(Ok(_)) => "asked for input or began a task, neither of which Sidekeep supports".to_owned(),
            Ok(Err(ServiceError::TransportClosed | ServiceError::TransportSend(_))) => {
                self.cause_of_death().await
            }
            Ok(Err(_)) => "sent an answer that is no tool's result".to_owned(),
            Err(_) => {
                format!("gave no answer within its timeout of {}", humantime::format_duration(patience))
            }
        };
        unknown(&self.named(&why))
    }

    async fn cause_of_death(&self) -> String {
        let mut state = self.state.subscribe();
        let failed = timeout(INQUEST, state.wait_for(|state| state.failure.is_some())).await;
        let failure = failed.ok().and_then(|state| state.ok()?.failure.clone());
        failure.unwrap_or_else(|| "ended".to_owned())
    }

    fn named(&self, predicate: &str) -> String {
        format!("the MCP server {} {predicate}", self.settings.name)
    }
}

fn unknown(why: &str) -> ToolOutcome {
    ToolOutcome::not_ok(ToolStatus::Unknown, format!("{why}. {CHECK_FIRST}"))
}

fn claim(spool: &Path) -> io::Result<()> {
    fs::create_dir_all(spool)?;
    File::open(spool.parent().unwrap_or(spool))?.sync_all()
}
