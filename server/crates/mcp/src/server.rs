//! A server across its runs: it starts on need, and again after a failure.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use rmcp::{Peer, RoleClient};
use sidekeep_domain::{Environment, McpServer, McpTool};
use tokio::runtime;
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tracing::subscriber::{NoSubscriber, with_default};

use crate::interview::OpenCalls;
use crate::link::{Failure, Link, News};
use crate::listing::Listing;
use crate::masking::Masker;
use crate::{PromptCache, Vault, limits};

/// Only its async methods wait. Dropping it ends the process or the connection.
pub struct Server {
    pub settings: McpServer,
    pub root: PathBuf,
    pub(crate) state: watch::Sender<State>,
    pub(crate) masker: Masker,
    pub(crate) calls: Arc<OpenCalls>,
}

/// What a server's start takes from the client that wants it.
#[derive(Clone)]
pub struct Surroundings {
    /// All of the client's variables. A server gets only those that its settings name.
    pub environment: Environment,
    /// The variables that a server's program gets unasked.
    pub inherited: Environment,
    pub vault: Vault,
    /// Without it, nothing is noted of the server's prompts.
    pub prompts: Option<PromptCache>,
}

#[derive(Default)]
pub(crate) struct State {
    pub phase: Phase,
    /// This is the server's last listing. A failure leaves it, so that the tools on offer do not come and go.
    listing: Option<Arc<Listing>>,
    /// A failure is kept until the server has listed its tools again.
    pub failure: Option<Failure>,
    /// The failures that no login could mend.
    failed_at: Vec<Instant>,
    last_failed_at: Option<Instant>,
    first_started_at: Option<Instant>,
    /// This is the vault's stamp as it was at the server's last start.
    vault_stamp: Option<SystemTime>,
    inputs_stamp: Option<SystemTime>,
    /// This ends the present run.
    unwanted: CancellationToken,
}

#[derive(Default)]
pub(crate) enum Phase {
    #[default]
    Down,
    Starting,
    Ready(Peer<RoleClient>),
}

impl Server {
    /// Making a `Server` starts no process and opens no connection.
    pub fn new(settings: McpServer, root: &Path) -> Self {
        let (state, masker, calls) = Default::default();
        Self { settings, root: root.to_owned(), state, masker, calls }
    }

    /// Starts the server for a request that could offer its tools, unless it has only just failed.
    pub fn prepare(&self, surroundings: &Surroundings) {
        self.follow_inputs(&surroundings.vault);
        let state = self.state.borrow();
        let is_due = state.last_failed_at.is_none_or(|moment| moment.elapsed() >= limits::RETRY)
            || state.has_news_of_login(&surroundings.vault);
        drop(state);
        if is_due {
            self.wake(surroundings);
        }
    }

    /// A server has its inputs from its start, so new ones give it a new start, whatever became of the last.
    pub(crate) fn follow_inputs(&self, vault: &Vault) {
        if self.settings.inputs().is_empty() || !self.calls.is_empty() {
            return;
        }
        let inputs_stamp = vault.inputs_stamp(&self.root, &self.settings.name);
        self.state.send_modify(|state| {
            if state.inputs_stamp != inputs_stamp {
                state.unwanted.cancel();
                *state = State { listing: state.listing.take(), inputs_stamp, ..State::default() };
            }
        });
    }

    /// Starts the server, unless it runs or has failed too often.
    pub(crate) fn wake(&self, surroundings: &Surroundings) {
        if !self.state.send_if_modified(|state| state.begin(&surroundings.vault)) {
            return;
        }
        let unwanted = self.state.borrow().unwanted.clone();
        let link = Link {
            settings: self.settings.clone(),
            root: self.root.clone(),
            surroundings: surroundings.clone(),
            masker: self.masker.clone(),
            calls: self.calls.clone(),
            unwanted: unwanted.clone(),
        };
        let (state, masker) = (self.state.clone(), self.masker.clone());
        let tell = move |news| {
            state.send_modify(|state| {
                if !unwanted.is_cancelled() {
                    state.hear(news, &masker);
                }
            });
        };
        let on_failure = tell.clone();
        let unstarted = |error| News::Failed(Failure::because(format!("cannot be started: {error}")));
        // rmcp logs what servers say, and the service's log holds no output.
        let started = std::thread::Builder::new().name("mcp".to_owned()).spawn(move || {
            match runtime::Builder::new_current_thread().enable_all().build() {
                Ok(runtime) => with_default(NoSubscriber::new(), || runtime.block_on(link.run(tell))),
                Err(error) => tell(unstarted(error)),
            }
        });
        if let Err(error) = started {
            on_failure(unstarted(error));
        }
    }

    /// Has the next request begin a new session, since a remote server that was restarted may know ours no more.
    /// Other calls that are under way keep the old one.
    pub(crate) fn disconnect(&self) {
        self.state.send_modify(|state| {
            if matches!(state.phase, Phase::Ready(_)) && self.calls.is_empty() {
                state.unwanted.cancel();
                state.phase = Phase::Down;
            }
        });
    }

    /// Gives `None` until the server has listed its tools.
    pub(crate) fn listing(&self) -> Option<Arc<Listing>> {
        self.state.borrow().listing.clone()
    }

    /// Starts the server if it has listed no tools yet. The error is a whole sentence.
    pub async fn tools(&self, surroundings: &Surroundings) -> Result<Vec<McpTool>, String> {
        if self.listing().is_none() {
            self.peer(surroundings).await.map_err(|failure| self.named(&failure))?;
        }
        let listing = self.listing().unwrap_or_default();
        Ok(listing.tools.usable.iter().map(|(tool, _)| tool.clone()).collect())
    }

    /// What the user should know is worded as a phrase to print after the server's name.
    pub(crate) fn trouble(&self) -> Option<String> {
        let state = self.state.borrow();
        let complaints =
            || Some(state.listing.as_ref()?.complaints.join(", and ")).filter(|all| !all.is_empty());
        state.failure.as_ref().map(|failure| failure.reason.clone()).or_else(complaints)
    }

    /// How much longer a request should wait for its first list.
    pub fn patience(&self) -> Option<Duration> {
        let state = self.state.borrow();
        let is_awaited = state.listing.is_none() && state.failure.is_none();
        self.settings.wait.checked_sub(state.first_started_at.filter(|_| is_awaited)?.elapsed())
    }

    /// Waits while the server is starting.
    pub async fn settled(&self) {
        self.state.subscribe().wait_for(|state| !matches!(state.phase, Phase::Starting)).await.ok();
    }

    pub(crate) fn named(&self, predicate: &str) -> String {
        format!("the MCP server {} {predicate}", self.settings.name)
    }

    pub(crate) async fn start_and_list(
        &self,
        surroundings: &Surroundings,
        patience: Duration,
    ) -> Result<Arc<Listing>, Failure> {
        self.wake(surroundings);
        timeout(patience, self.settled()).await.ok();
        let state = self.state.borrow();
        let late = || {
            Failure::because(format!(
                "did not list its tools within {}",
                humantime::format_duration(patience)
            ))
        };
        match &state.failure {
            Some(failure) => Err(failure.clone()),
            None => state.listing.clone().ok_or_else(late),
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.state.borrow().unwanted.cancel();
    }
}

impl State {
    fn has_news_of_login(&self, vault: &Vault) -> bool {
        self.failure.as_ref().is_some_and(|failure| failure.awaits_login) && vault.stamp() != self.vault_stamp
    }

    fn begin(&mut self, vault: &Vault) -> bool {
        self.failed_at.retain(|moment| moment.elapsed() < limits::FAILURE_MEMORY);
        if !matches!(self.phase, Phase::Down) || self.failed_at.len() >= limits::FAILURES {
            return false;
        }
        // Whoever has just logged in expects the tools in their next request, so that waits for them.
        if self.has_news_of_login(vault) {
            self.failure = None;
            self.first_started_at = None;
        }
        self.phase = Phase::Starting;
        self.first_started_at.get_or_insert_with(Instant::now);
        self.vault_stamp = vault.stamp();
        self.unwanted = CancellationToken::new();
        true
    }

    fn hear(&mut self, news: News, masker: &Masker) {
        match news {
            News::Listed(peer, listing) => {
                self.phase = Phase::Ready(peer);
                self.listing = Some(Arc::new(listing));
                self.failure = None;
                self.last_failed_at = None;
            }
            News::Failed(failure) => {
                let mut reason = masker.cut_and_redact(failure.reason, 2 * limits::ERROR_TEXT);
                self.last_failed_at = Some(Instant::now());
                self.failed_at.extend(self.last_failed_at.filter(|_| !failure.awaits_login));
                if self.failed_at.len() >= limits::FAILURES {
                    let (count, minutes) = (limits::FAILURES, limits::FAILURE_MEMORY.as_secs() / 60);
                    reason = format!(
                        "has failed {count} times, so it rests for up to {minutes} minutes. It {reason}"
                    );
                }
                self.phase = Phase::Down;
                self.failure = Some(Failure { reason, ..failure });
            }
        }
    }
}

pub struct Checked {
    pub tools: usize,
    pub prompts: usize,
    pub has_resources: bool,
    /// What the user should know is worded as a phrase to print after the server's name.
    pub complaint: Option<String>,
}

/// Starts a server, has it list its tools, and ends it. The error is a phrase to print after the server's name.
pub async fn check(
    settings: &McpServer,
    root: &Path,
    surroundings: &Surroundings,
    patience: Duration,
) -> Result<Checked, String> {
    let server = Server::new(settings.clone(), root);
    let listing = server.start_and_list(surroundings, patience).await.map_err(|failure| failure.reason)?;
    Ok(Checked {
        tools: listing.tools.usable.len(),
        prompts: listing.prompts.len(),
        has_resources: listing.has_resources,
        complaint: server.trouble(),
    })
}
