//! One run of a server: its start, its lists of tools and its end.

use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{ClientRequest, ListToolsRequest, PaginatedRequestParams, ProtocolVersion};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, serve_client_with_lifecycle};
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::Value;
use sidekeep_domain::{Environment, McpServer};
use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::sync::CancellationToken;

use crate::client::Client;
use crate::limits;
use crate::masking::tame;
use crate::process::Process;
use crate::tools::Listing;
use crate::transport::{Pipes, Signals};

/// Between two lists, however often a server says that its tools have changed.
const RELIST_REST: Duration = Duration::from_millis(200);

pub struct Link {
    pub server: McpServer,
    /// The workspace.
    pub root: PathBuf,
    /// Where the server starts.
    pub folder: PathBuf,
    pub environment: Environment,
    pub unwanted: CancellationToken,
}

pub enum News {
    Listed(Peer<RoleClient>, Listing),
    /// With the reason, which follows the server's name. Nothing comes after it.
    Failed(String),
}

enum Failure {
    Gone,
    RefusesHandshake(String),
    Other(String),
}

impl Link {
    /// Returns once the process is gone.
    pub async fn run(self, tell: impl Fn(News)) {
        // Most servers begin with `initialize`, and some fall silent at anything else. The protocol's
        // latest version has `server/discover` in its place.
        let discover = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
        let mut refusal = None;
        for lifecycle in [ClientLifecycleMode::Initialize, discover] {
            let (mut process, input, output) =
                match Process::start(&self.server.command, &self.folder, &self.environment) {
                    Ok(started) => started,
                    Err(_) if !self.folder.is_dir() => {
                        return tell(News::Failed(format!(
                            "cannot be started: {} is no folder",
                            self.folder.display()
                        )));
                    }
                    Err(error) => {
                        let program = &self.server.command[0];
                        return tell(News::Failed(format!("cannot be started: {program}: {error}")));
                    }
                };
            let signals = Arc::new(Signals::default());
            let pipes = Pipes::new(input, output, signals.clone());
            let failure = tokio::select! {
                failure = self.talk(pipes, lifecycle, &signals, &tell) => failure,
                // A child of the server may hold its output open. Its last answer may still be in the pipe.
                () = async { process.exited().await; sleep(Duration::from_millis(200)).await } => Failure::Gone,
                () = self.unwanted.cancelled() => return process.end().await,
            };
            let reason = match (signals.offence.get().cloned(), failure, refusal.take()) {
                (_, Failure::RefusesHandshake(reason), None) => {
                    refusal = Some(reason);
                    tokio::spawn(process.end());
                    continue;
                }
                (_, Failure::RefusesHandshake(_), Some(reason))
                | (Some(reason), ..)
                | (_, Failure::Other(reason), _) => reason,
                (None, Failure::Gone, _) => process.fate().await,
            };
            tell(News::Failed(reason));
            return process.end().await;
        }
    }

    async fn talk(
        &self,
        pipes: Pipes,
        lifecycle: ClientLifecycleMode,
        signals: &Signals,
        tell: &impl Fn(News),
    ) -> Failure {
        let client = Client::new(&self.root);
        let late = || Failure::Other(format!("did not list its tools within {} s", limits::START.as_secs()));
        let mut deadline = Instant::now() + limits::START;
        let running = match timeout_at(deadline, serve_client_with_lifecycle(client, pipes, lifecycle)).await
        {
            Ok(Ok(running)) => running,
            Ok(Err(ClientInitializeError::ConnectionClosed(_))) => return Failure::Gone,
            Ok(Err(ClientInitializeError::JsonRpcError(error))) => {
                return Failure::RefusesHandshake(format!("refused to begin: {}", error.message));
            }
            Ok(Err(error)) => return Failure::Other(format!("does not speak MCP as expected: {error}")),
            Err(_) => return late(),
        };
        let peer = running.peer().clone();
        let mut closed = pin!(running.waiting());
        loop {
            match timeout_at(deadline, self.list(&peer)).await {
                Ok(Ok(listing)) => tell(News::Listed(peer.clone(), listing)),
                Ok(Err(ServiceError::TransportClosed)) => return Failure::Gone,
                Ok(Err(error)) => return Failure::Other(format!("did not list its tools: {error}")),
                Err(_) => return late(),
            }
            tokio::select! {
                _ = &mut closed => return Failure::Gone,
                () = async { sleep(RELIST_REST).await; signals.tools_changed.notified().await } => {}
            }
            deadline = Instant::now() + limits::START;
        }
    }

    /// Each tool is read by itself, so that one that is malformed does not cost the rest.
    async fn list(&self, peer: &Peer<RoleClient>) -> Result<Listing, ServiceError> {
        let (mut listing, mut cursor) = (Listing::default(), None);
        if peer.peer_info().is_some_and(|server| server.capabilities.tools.is_none()) {
            return Ok(listing);
        }
        for _ in 0..limits::PAGES {
            let request = ListToolsRequest::with_param(PaginatedRequestParams::default().with_cursor(cursor));
            let page = peer.send_request(ClientRequest::ListToolsRequest(request)).await?;
            let page: Value = serde_json::to_value(page).unwrap_or_default();
            for tool in page["tools"].as_array().ok_or(ServiceError::UnexpectedResponse)? {
                listing.add(&self.server, tool);
            }
            cursor = page["nextCursor"].as_str().filter(|cursor| !cursor.is_empty()).map(str::to_owned);
            if cursor.is_none() {
                break;
            }
        }
        // The same tools must make the same request, in whatever order they come.
        listing.tools.sort_by(|a, b| a.tool.cmp(&b.tool));
        let said = peer.peer_info().and_then(|server| server.instructions.clone());
        let said = said.filter(|said| !said.trim().is_empty());
        let said = said.map(|said| Arc::<str>::from(tame(said, limits::INSTRUCTIONS, &self.server.env)));
        listing.tools.iter_mut().for_each(|tool| tool.instructions.clone_from(&said));
        Ok(listing)
    }
}
