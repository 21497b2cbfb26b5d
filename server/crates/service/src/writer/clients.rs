//! Clients come, ask and go.

use std::collections::BTreeMap;
use std::sync::Arc;

use semver::Version;
use serde_json::Value;
use sidekeep_domain::Environment;
use sidekeep_engine::Chore;
use sidekeep_protocol::link::{Connect, Connected};
use sidekeep_protocol::methods::{Kind, StateAt};
use sidekeep_protocol::rpc::{Answer, to_raw};
use sidekeep_protocol::{ErrorCode, Refusal, SessionId, VERSION, limits};
use tokio::sync::oneshot;
use tracing::{debug, info};

use super::audience::Attachment;
use super::waits::Waiter;
use super::{ClientId, Writer};
use crate::outbox::Outbox;
use crate::request::{Call, Request};

pub struct Client {
    pub outbox: Outbox,
    /// The front's command, such as `lsp`.
    pub name: String,
    /// Absent for a client that only reads.
    pub environment: Option<Arc<Environment>>,
    pub attachments: BTreeMap<SessionId, Attachment>,
    pub waiters: Vec<Waiter>,
    /// Its outbox holds a mark, and it gets no more events until that is reached.
    pub is_behind: bool,
    /// The warnings about the settings that it has had.
    pub warned: Vec<String>,
}

impl Client {
    pub fn new(outbox: Outbox) -> Self {
        Self {
            outbox,
            name: String::new(),
            environment: None,
            attachments: BTreeMap::new(),
            waiters: Vec::new(),
            is_behind: false,
            warned: Vec::new(),
        }
    }

    pub fn follows(&self, session: &SessionId) -> bool {
        self.attachments.contains_key(session) || self.waiters.iter().any(|waiter| waiter.session == *session)
    }
}

/// Whoever waits for a request's answer. Their next request is read once they have it.
pub struct Caller {
    pub client: ClientId,
    id: Value,
    outbox: Outbox,
    _done: Option<oneshot::Sender<()>>,
}

impl Caller {
    /// Lets their next request be read before this one has its answer.
    pub fn step_aside(self) -> Self {
        Self { _done: None, ..self }
    }

    pub fn answer(self, answer: &Answer) {
        self.outbox.answer(&self.id, answer);
    }
}

impl Writer {
    pub(super) fn answer(&mut self, client: ClientId, call: Call, done: oneshot::Sender<()>) {
        let Some(outbox) = self.clients.get(&client).map(|client| client.outbox.clone()) else { return };
        let Call { id, request, kind, receipt } = call;
        let caller = Caller { client, id, outbox, _done: Some(done) };
        let answer = match request {
            request if kind == Some(Kind::Changes) => {
                return self.change(caller, request, receipt.as_deref());
            }
            Request::Connect(connect) => self.connect(client, connect),
            Request::Attach(attach) => self.attach(client, &attach),
            Request::Reattach(reattach) => self.reattach(client, &reattach),
            Request::Detach(detach) => self.detach(client, &detach.session_id),
            Request::State(state) => self.state(&state.session_id).map(|state| to_raw(&state)),
            Request::Commands(_) => Ok(to_raw(&self.settings.config.commands(&self.root))),
            Request::Models(_) => return self.list_models(caller),
            Request::Wait(wait) => match self.wait(client, caller.id.clone(), wait) {
                Ok(()) => return,
                Err(refusal) => Err(refusal),
            },
            request => self.reader.answer(&request, &self.root),
        };
        caller.answer(&answer);
    }

    /// Providers can be slow, so the client's later requests do not wait for this one.
    fn list_models(&mut self, Caller { client, id, outbox, .. }: Caller) {
        self.refresh_settings();
        if let Some(fault) = self.settings.fault.clone() {
            return outbox.answer(&id, &Err(fault));
        }
        let environment = self.clients.get(&client).and_then(|client| client.environment.clone());
        let answer = move |list| outbox.answer(&id, &Ok(to_raw(&list)));
        self.workers.list_models(self.settings.config.clone(), environment.unwrap_or_default(), answer);
    }

    pub(super) fn state(&mut self, id: &SessionId) -> Result<StateAt, Refusal> {
        let live = self.live(id)?;
        let mut state = live.session.state(live.drafting.draft.clone());
        state.detail = live.stall.as_ref().map(|stall| stall.notice.message.clone()).or(state.detail);
        Ok(StateAt { sequence: live.session.sequence(), state, warnings: Vec::new() })
    }

    fn connect(
        &mut self,
        id: ClientId,
        Connect { client, version, workspace, environment, interrupts }: Connect,
    ) -> Answer {
        debug!(client, version, "connected");
        if self.clients.len() > limits::CLIENTS {
            let message = format!("the service already has {} clients, which is its limit", limits::CLIENTS);
            return Err(Refusal::new(ErrorCode::LimitExceeded, message).with("limit", limits::CLIENTS));
        }
        let environment = environment.map(|variables| Arc::new(variables.into_iter().collect()));
        // With another front connected, the two would take turns at starting their own release.
        let yielding =
            environment.is_some() && is_newer(&version) && self.clients.len() == 1 && !self.is_working();
        if yielding {
            info!(version, "making way for a newer release");
            self.exiting = true;
        } else if let Some(environment) = &environment {
            self.root = workspace;
            self.wake(environment, interrupts);
        }
        if let Some(entry) = self.clients.get_mut(&id) {
            (entry.name, entry.environment) = (client, environment);
        }
        Ok(to_raw(&Connected { version: VERSION.to_owned(), yielding }))
    }

    pub(super) fn see_off(&mut self, id: ClientId) {
        let Some(client) = self.clients.remove(&id) else { return };
        debug!(client = client.name, "left");
        for session in client.attachments.keys().filter(|_| client.environment.is_some()) {
            self.note_presence(session, Chore::Detached { client: client.name.clone() });
        }
        self.refresh_settings();
    }

    /// A full disk must not keep anyone from watching a session, so a failure is only logged.
    pub(super) fn note_presence(&mut self, session: &SessionId, presence: Chore) {
        if let Err(refusal) =
            self.live(session).map(drop).and_then(|()| self.keep_house(session, presence, None))
        {
            debug!(%session, %refusal, "cannot record who is attached");
        }
    }
}

fn is_newer(version: &str) -> bool {
    matches!((Version::parse(version), Version::parse(VERSION)), (Ok(theirs), Ok(ours)) if theirs > ours)
}
