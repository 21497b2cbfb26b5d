//! A server across its runs: it starts on need, and again after a failure.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rmcp::{Peer, RoleClient};
use sidekeep_domain::{Environment, McpServer, McpTool};
use tokio::runtime;
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tracing::subscriber::{NoSubscriber, with_default};

use crate::limits;
use crate::link::{Link, News};
use crate::masking::tame;
use crate::tools::Listing;

/// Only its async methods wait. Dropping it ends the process.
pub struct Server {
    pub settings: McpServer,
    pub root: PathBuf,
    pub(crate) state: watch::Sender<State>,
    unwanted: CancellationToken,
}

#[derive(Default)]
pub(crate) struct State {
    pub phase: Phase,
    /// The last that it gave. A failure leaves it, so that the tools on offer do not come and go.
    listing: Option<Listing>,
    /// Until it has listed its tools again.
    pub failure: Option<String>,
    failed_at: Vec<Instant>,
    first_started_at: Option<Instant>,
}

#[derive(Default)]
pub(crate) enum Phase {
    #[default]
    Down,
    Starting,
    Ready(Peer<RoleClient>),
}

impl Server {
    /// It starts nothing.
    pub fn new(settings: McpServer, root: &Path) -> Self {
        Self { settings, root: root.to_owned(), state: Default::default(), unwanted: Default::default() }
    }

    /// Starts it for a request that could offer its tools, unless it has only just failed.
    pub fn prepare(&self, environment: &Environment) {
        if self.state.borrow().failed_at.last().is_none_or(|moment| moment.elapsed() >= limits::RETRY) {
            self.wake(environment);
        }
    }

    /// Starts it, unless it runs or has failed too often. It gets all of `environment`.
    pub(crate) fn wake(&self, environment: &Environment) {
        if !self.state.send_if_modified(State::begin) {
            return;
        }
        let folder = match &self.settings.cwd {
            Some(cwd) => self.root.join(cwd).components().collect(),
            None => environment.home().to_owned(),
        };
        let link = Link {
            server: self.settings.clone(),
            root: self.root.clone(),
            folder,
            environment: environment.iter().chain(self.settings.env.iter()).collect(),
            unwanted: self.unwanted.clone(),
        };
        let (state, variables) = (self.state.clone(), self.settings.env.clone());
        let tell = move |news| state.send_modify(|state| state.hear(news, &variables));
        let on_failure = tell.clone();
        // rmcp logs what servers say, and the service's log holds no output.
        let started = std::thread::Builder::new().name("mcp".to_owned()).spawn(move || {
            match runtime::Builder::new_current_thread().enable_all().build() {
                Ok(runtime) => with_default(NoSubscriber::new(), || runtime.block_on(link.run(tell))),
                Err(error) => tell(News::Failed(format!("cannot be started: {error}"))),
            }
        });
        if let Err(error) = started {
            on_failure(News::Failed(format!("cannot be started: {error}")));
        }
    }

    /// `None` until it has listed them.
    pub fn tools(&self) -> Option<Vec<McpTool>> {
        self.state.borrow().listing.as_ref().map(|listing| listing.tools.clone())
    }

    /// What the user should know. It follows the server's name.
    pub fn trouble(&self) -> Option<String> {
        let state = self.state.borrow();
        state.failure.clone().or_else(|| state.listing.as_ref()?.complaint())
    }

    /// How much longer a request should wait for its first list.
    pub fn patience(&self) -> Option<Duration> {
        let state = self.state.borrow();
        let is_awaited = state.listing.is_none() && state.failure.is_none();
        self.settings.wait.checked_sub(state.first_started_at.filter(|_| is_awaited)?.elapsed())
    }

    /// Waits while it is starting.
    pub async fn settled(&self) {
        self.state.subscribe().wait_for(|state| !matches!(state.phase, Phase::Starting)).await.ok();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.unwanted.cancel();
    }
}

impl State {
    fn begin(&mut self) -> bool {
        self.failed_at.retain(|moment| moment.elapsed() < limits::FAILURE_MEMORY);
        let may_start = matches!(self.phase, Phase::Down) && self.failed_at.len() < limits::FAILURES;
        if may_start {
            self.phase = Phase::Starting;
            self.first_started_at.get_or_insert_with(Instant::now);
        }
        may_start
    }

    fn hear(&mut self, news: News, variables: &Environment) {
        match news {
            News::Listed(peer, listing) => {
                (self.phase, self.listing, self.failure) = (Phase::Ready(peer), Some(listing), None);
            }
            News::Failed(reason) => {
                let mut reason = tame(reason, 2 * limits::LAST_WORDS, variables);
                self.failed_at.push(Instant::now());
                if self.failed_at.len() >= limits::FAILURES {
                    let (count, minutes) = (limits::FAILURES, limits::FAILURE_MEMORY.as_secs() / 60);
                    reason = format!(
                        "has failed {count} times, so it rests for up to {minutes} minutes. It {reason}"
                    );
                }
                (self.phase, self.failure) = (Phase::Down, Some(reason));
            }
        }
    }
}

pub struct Checked {
    pub tools: usize,
    /// Why some are not among them. It follows the server's name.
    pub left_out: Option<String>,
}

/// Starts a server, has it list its tools, and ends it. The error follows the server's name.
pub async fn check(
    settings: &McpServer,
    root: &Path,
    environment: &Environment,
    patience: Duration,
) -> Result<Checked, String> {
    let server = Server::new(settings.clone(), root);
    server.wake(environment);
    timeout(patience, server.settled()).await.ok();
    let state = server.state.borrow();
    match (&state.failure, &state.listing) {
        (Some(failure), _) => Err(failure.clone()),
        (None, Some(listing)) => Ok(Checked { tools: listing.tools.len(), left_out: listing.complaint() }),
        (None, None) => {
            Err(format!("did not list its tools within {}", humantime::format_duration(patience)))
        }
    }
}
