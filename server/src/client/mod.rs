//! The one way from a front to its service. It starts the service when there is work, and hides a crash:
//! what was unanswered is sent again, and each attachment goes on from its cursor.
//!
//! It knows nothing of terminals or LSP. It has no task of its own, so it reads only while its front
//! asks for more, and a front that falls behind holds nothing in memory.

mod attachments;
mod commands;
mod connection;
mod dial;
mod launch;
mod link;
mod local;
mod mcp_prompts;
pub mod news;
pub mod pages;
mod pending;
mod stop;
mod target;
mod trust;

use std::collections::{BTreeMap, VecDeque};

use serde_json::value::RawValue;
use serde_json::{Map, Value};
use sidekeep_protocol::methods::{self, Commands, Kind, Method, Prompt, RunCommand, Trust};
use sidekeep_protocol::{ErrorCode, Refusal, SessionId, rpc};
use sidekeep_service::desk::Drafts;

use attachments::Attachments;
pub use attachments::attach_with_items;
pub use dial::environment;
pub use launch::{SERVICE_ARGUMENT, service_main};
use link::Link;
use pending::{Pending, Request};
pub use stop::{running as service_pid, stop_service};
pub use target::{Target, home};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Starts the service for a request that changes or follows something.
    Work,
    /// Never starts the service and sends no environment, so it resumes no turn.
    Read,
    /// Reads the journal itself, even beside a service, and so never keeps one from exiting.
    Watch,
}

#[derive(Debug)]
pub enum Arrival {
    Answer {
        ticket: u64,
        answer: rpc::Answer,
    },
    Notification {
        method: String,
        params: Box<RawValue>,
    },
    /// Reconnecting failed, and every pending request has been refused. The next request tries afresh.
    Lost(Refusal),
}

pub struct Client {
    target: Target,
    name: &'static str,
    mode: Mode,
    link: Link,
    /// Connections in a row that broke with nothing to show.
    breaks: u32,
    /// The connections that have been made so far.
    connections: u64,
    pending: Pending,
    attachments: Attachments,
    /// The sessions whose `link/reattach` is unanswered, by ticket.
    reattaching: BTreeMap<u64, SessionId>,
    commands: Vec<commands::Running>,
    arrivals: VecDeque<Arrival>,
    /// This is present once the front has asked to `watch`.
    sightings: Option<local::Sightings>,
    drafts: Drafts,
}

impl Client {
    /// Connects to nothing yet.
    pub fn new(target: Target, name: &'static str, mode: Mode) -> Self {
        Self {
            target,
            name,
            mode,
            link: Link::Down,
            breaks: 0,
            connections: 0,
            pending: Pending::default(),
            attachments: Attachments::default(),
            reattaching: BTreeMap::new(),
            commands: Vec::new(),
            arrivals: VecDeque::new(),
            sightings: None,
            drafts: Drafts::default(),
        }
    }

    /// In `Mode::Work`, this starts the service and lets open turns go on.
    pub async fn connect(&mut self) -> Result<(), Refusal> {
        self.reach(Kind::Changes, None).await
    }

    /// Whatever else arrives meanwhile is kept for `next`, so a request that takes long on an attached
    /// session is better made with `start`.
    pub async fn call<M: Method>(&mut self, params: &M) -> Result<M::Result, Refusal> {
        let params = serde_json::to_value(params)
            .map_err(|error| Refusal::new(ErrorCode::InvalidParams, format!("invalid params: {error}")))?;
        let wanted = self.start(M::NAME, rpc::params_object(params)?).await?;
        let is_wanted = |arrival: &_| matches!(arrival, Arrival::Answer { ticket, .. } if *ticket == wanted);
        let mut seen = 0;
        let result = loop {
            let place = self.arrivals.range(seen..).position(is_wanted);
            if let Some(Arrival::Answer { answer, .. }) = place.and_then(|at| self.arrivals.remove(seen + at))
            {
                break answer?;
            }
            seen = self.arrivals.len();
            self.step().await;
        };
        serde_json::from_str(result.get()).map_err(|error| {
            let advice = "the service may be of another release: run `sidekeep server stop`";
            unavailable(format!("cannot read the answer to {} ({error}); {advice}", M::NAME))
        })
    }

    /// Sends a request. Its one answer comes from `next`, under the ticket that this returns.
    pub async fn start(&mut self, method: &str, params: Map<String, Value>) -> Result<u64, Refusal> {
        match method {
            RunCommand::NAME => self.start_command(params).await,
            Commands::NAME => self.answer_in_order(self.list_commands(params)).await,
            Trust::NAME => self.answer_in_order(trust::answer(&self.target, params)).await,
            _ if local::METHODS.contains(&method) => self.start_local(method, params).await,
            _ => self.send(method, params).await,
        }
    }

    async fn send(&mut self, method: &str, mut params: Map<String, Value>) -> Result<u64, Refusal> {
        if method == Prompt::NAME && params.get("folder").is_none_or(Value::is_null) {
            params.insert("folder".to_owned(), self.target.persons_folder().into());
        }
        let kind = methods::kind(method, &params).ok_or_else(|| rpc::method_not_found(method))?;
        let ticket = self.pending.ticket();
        let mut request = Request::new(ticket, method, kind, params)?;
        if let Some(session) = request.followed()
            && !self.link.is_working()
            && self.target.store()?.is_none()
        {
            let message = format!("there is no session {:?}: this workspace has none yet", session.0);
            return Err(Refusal::new(ErrorCode::SessionNotFound, message).with("sessionId", &*session.0));
        }
        self.reach(kind, request.interrupt()).await?;
        if let Link::Up(connection) = &mut self.link {
            connection.send(&request.line);
            request.came_late = connection.is_closed();
        }
        self.pending.insert(ticket, request);
        Ok(ticket)
    }

    /// Pends while nothing can arrive. Dropping the future loses nothing.
    pub async fn next(&mut self) -> Arrival {
        loop {
            match (self.arrivals.pop_front(), self.sightings.clone()) {
                (Some(arrival), _) => return arrival,
                (None, None) => self.step().await,
                (None, Some(sightings)) => tokio::select! {
                    () = self.step() => {}
                    sighting = sightings.next() => self.announce_sighting(sighting),
                },
            }
        }
    }

    /// Gives up on a request: it is not sent again after a crash.
    pub fn forget(&mut self, ticket: u64) {
        self.pending.remove(ticket);
    }

    /// Returns false while so much is unanswered that the front should take no more requests.
    pub fn has_room(&self) -> bool {
        self.pending.has_room()
    }

    /// Whether events that existed at an `attach` are still on their way.
    pub fn is_catching_up(&self) -> bool {
        !self.arrivals.is_empty() || (self.link.is_working() && self.attachments.are_behind())
    }

    /// When this number grows, the service may be a new one that has lost what it held in memory.
    pub fn connections(&self) -> u64 {
        self.connections
    }

    pub fn attached(&self) -> impl Iterator<Item = &SessionId> {
        self.attachments.sessions()
    }
}

fn unavailable(message: impl ToString) -> Refusal {
    Refusal::new(ErrorCode::ServiceUnavailable, message.to_string())
}
