//! One run of a server: its start, its lists and its end.

use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::ProtocolVersion;
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, serve_client_with_lifecycle};
use rmcp::transport::{DynamicTransportError, Transport};
use rmcp::{Peer, RoleClient, ServiceError};
use sidekeep_domain::{Environment, McpEndpoint, McpServer, McpTransport};
use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::sync::CancellationToken;

use crate::client::{Client, roots};
use crate::http::{Http, Undelivered};
use crate::interview::OpenCalls;
use crate::listing::{self, Listing};
use crate::masking::Masker;
use crate::process::Process;
use crate::transport::{Paced, Pipes, Signals};
use crate::variables::{Filled, fill};
use crate::{Surroundings, limits};

/// At least this long passes between two lists, however often a server says that they have changed.
const RELIST_REST: Duration = Duration::from_millis(200);
/// A link lingers this long, so that a remote server can be told that its session is over.
const SESSION_END_WAIT: Duration = Duration::from_secs(2);

pub struct Link {
    pub settings: McpServer,
    /// The workspace.
    pub root: PathBuf,
    pub surroundings: Surroundings,
    pub masker: Masker,
    pub calls: Arc<OpenCalls>,
    pub unwanted: CancellationToken,
}

pub enum News {
    Listed(Peer<RoleClient>, Listing),
    /// No news comes after a failure.
    Failed(Failure),
}

#[derive(Clone)]
pub struct Failure {
    /// This is a phrase to print after the server's name.
    pub reason: String,
    /// Only `sidekeep mcp login` can mend it.
    pub awaits_login: bool,
    /// The `WWW-Authenticate` header of the server's refusal.
    pub challenge: Option<String>,
}

enum End {
    Gone,
    RefusesHandshake(String),
    Failed(Failure),
}

impl Failure {
    pub fn because(reason: String) -> Self {
        Self { reason, awaits_login: false, challenge: None }
    }

    pub fn for_want_of_login(need: &str, server: &str, challenge: Option<&str>) -> Self {
        let reason = format!("{need}: run `{}`", Self::login_command(server));
        Self { reason, awaits_login: true, challenge: challenge.map(str::to_owned) }
    }

    /// A person will paste it into a shell, and a project chooses the name.
    pub fn login_command(server: &str) -> String {
        match server.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)) {
            true => format!("sidekeep mcp login {server}"),
            false => "sidekeep mcp login NAME".to_owned(),
        }
    }
}

/// Most servers begin with `initialize`, and some fall silent at anything else. The protocol's latest version has
/// `server/discover` in its place.
fn handshakes() -> [ClientLifecycleMode; 2] {
    [
        ClientLifecycleMode::Initialize,
        ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] },
    ]
}

impl Link {
    /// Returns once the process or the connection is gone.
    pub async fn run(self, tell: impl Fn(News)) {
        let Filled { server, warning } =
            match fill(&self.settings, &self.root, &self.surroundings, &self.masker) {
                Ok(filled) => filled,
                Err(failure) => return tell(News::Failed(failure)),
            };
        let tell = |mut news: News| {
            match (&mut news, &warning) {
                (News::Listed(_, listing), Some(warning)) => listing.complaints.push(warning.clone()),
                (News::Failed(failure), Some(warning)) => {
                    failure.reason = format!("{warning}. It {}", failure.reason)
                }
                (_, None) => {}
            }
            tell(news);
        };
        match &server.transport {
            McpTransport::Stdio(command) => self.run_program(&server, command, &tell).await,
            McpTransport::Http(endpoint) => self.connect(endpoint, &tell).await,
        }
    }

    async fn run_program(&self, server: &McpServer, command: &[String], tell: &impl Fn(News)) {
        let fail = |reason| tell(News::Failed(Failure::because(reason)));
        let folder: PathBuf = match &server.cwd {
            Some(cwd) => self.root.join(cwd).components().collect(),
            None => self.surroundings.environment.home().to_owned(),
        };
        let environment: Environment = self.surroundings.inherited.iter().chain(server.env.iter()).collect();
        let mut refusal = None;
        for handshake in handshakes() {
            let (mut process, input, output) = match Process::start(command, &folder, &environment) {
                Ok(started) => started,
                Err(_) if !folder.is_dir() => {
                    return fail(format!("cannot be started: {} is no folder", folder.display()));
                }
                Err(error) => return fail(format!("cannot be started: {}: {error}", command[0])),
            };
            let signals = Arc::new(Signals::default());
            let pipes = Pipes::new(input, output, signals.clone());
            let end = tokio::select! {
                end = self.talk(pipes, handshake, &signals, tell) => end,
                // A child of the server may hold its output open. Its last answer may still be in the pipe.
                () = async { process.exited().await; sleep(Duration::from_millis(200)).await } => End::Gone,
                () = self.unwanted.cancelled() => return process.end().await,
            };
            fail(match (signals.violation.get().cloned(), end, refusal.take()) {
                (_, End::RefusesHandshake(reason), None) => {
                    refusal = Some(reason);
                    tokio::spawn(process.end());
                    continue;
                }
                (_, End::RefusesHandshake(_), Some(reason))
                | (Some(reason), ..)
                | (_, End::Failed(Failure { reason, .. }), _) => reason,
                (None, End::Gone, _) => process.exit_reason().await,
            });
            return process.end().await;
        }
    }

    async fn connect(&self, endpoint: &McpEndpoint, tell: &impl Fn(News)) {
        let http = match Http::new(endpoint, &self.surroundings.vault, &self.masker) {
            Ok(http) => http,
            Err(reason) => return tell(News::Failed(Failure::because(reason))),
        };
        let mut refusal = None;
        for handshake in handshakes() {
            let signals = Arc::new(Signals::default());
            let talk = self.talk(Paced::new(http.transport(), signals.clone()), handshake, &signals, tell);
            let Some(end) = self.unwanted.run_until_cancelled(talk).await else { break };
            tell(News::Failed(match (end, refusal.take()) {
                (End::RefusesHandshake(reason), None) => {
                    refusal = Some(reason);
                    continue;
                }
                (End::RefusesHandshake(_), Some(reason)) => Failure::because(reason),
                (End::Failed(failure), _) => failure,
                (End::Gone, _) => Failure::because("closed the connection".to_owned()),
            }));
            break;
        }
        sleep(SESSION_END_WAIT).await;
        if let Some(tokens) = &http.tokens {
            tokens.settled().await;
        }
    }

    async fn talk(
        &self,
        transport: impl Transport<RoleClient> + 'static,
        handshake: ClientLifecycleMode,
        signals: &Signals,
        tell: &impl Fn(News),
    ) -> End {
        let name = &self.settings.name;
        let client = Client { roots: roots(&self.root), calls: self.calls.clone() };
        let failed = |reason| End::Failed(Failure::because(reason));
        let late = || failed(format!("did not list its tools within {} s", limits::START.as_secs()));
        let undelivered = |error: &DynamicTransportError| {
            Undelivered::of(error, name, self.settings.endpoint())
                .map_or(End::Gone, |it| End::Failed(it.failure))
        };
        let mut deadline = Instant::now() + limits::START;
        let running =
            match timeout_at(deadline, serve_client_with_lifecycle(client, transport, handshake)).await {
                Ok(Ok(running)) => running,
                Ok(Err(ClientInitializeError::ConnectionClosed(_))) => return End::Gone,
                Ok(Err(ClientInitializeError::TransportError { error, .. })) => return undelivered(&error),
                Ok(Err(ClientInitializeError::JsonRpcError(error))) => {
                    return End::RefusesHandshake(format!("refused to begin: {}", error.message));
                }
                Ok(Err(error)) => return failed(format!("does not speak MCP as expected: {error}")),
                Err(_) => return late(),
            };
        let peer = running.peer().clone();
        let mut closed = pin!(running.waiting());
        loop {
            match timeout_at(deadline, listing::list(&peer, name, &self.masker)).await {
                Ok(Ok(listing)) => {
                    self.surroundings.prompts.iter().for_each(|cache| cache.remember(name, &listing.prompts));
                    tell(News::Listed(peer.clone(), listing));
                }
                Ok(Err(ServiceError::TransportClosed)) => return End::Gone,
                Ok(Err(ServiceError::TransportSend(error))) => return undelivered(&error),
                Ok(Err(error)) => return failed(format!("did not list its tools: {error}")),
                Err(_) => return late(),
            }
            tokio::select! {
                _ = &mut closed => return End::Gone,
                () = async { sleep(RELIST_REST).await; signals.lists_changed.notified().await } => {}
            }
            deadline = Instant::now() + limits::START;
        }
    }
}
