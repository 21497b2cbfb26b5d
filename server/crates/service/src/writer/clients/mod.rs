//! The connected clients: who they are, what they follow, and what they have been sent.

mod audience;
mod waits;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;
use sidekeep_domain::Environment;
use sidekeep_engine::Chore;
use sidekeep_protocol::notifications::{Notice, Stopping};
use sidekeep_protocol::outbox::Outbox;
use sidekeep_protocol::rpc::Answer;
use sidekeep_protocol::{ErrorCode, SessionId};
use tokio::sync::oneshot;
use tracing::debug;

use self::audience::Attachment;
use self::waits::Waiter;
use super::sessions::Sessions;
use crate::inbox::ClientId;

#[derive(Default)]
pub struct Clients {
    connected: BTreeMap<ClientId, Client>,
}

struct Client {
    outbox: Outbox,
    /// The front's command, such as `lsp`.
    name: String,
    /// A client that only reads has no environment.
    environment: Option<Arc<Environment>>,
    attachments: BTreeMap<SessionId, Attachment>,
    waiters: Vec<Waiter>,
    /// Its outbox holds a mark, and it gets no more events until that is reached.
    is_behind: bool,
    /// The warnings about the settings that it has had.
    warned: Vec<String>,
}

impl Client {
    fn follows(&self, session: &SessionId) -> bool {
        self.attachments.contains_key(session) || self.waiters.iter().any(|waiter| waiter.session == *session)
    }

    /// A client that only reads leaves no trace in the journal.
    fn name_to_record(&self) -> Option<String> {
        self.environment.is_some().then(|| self.name.clone())
    }
}

/// Whoever waits for a request's answer. Their next request is read once they have it.
pub struct Caller {
    client: ClientId,
    id: Value,
    outbox: Outbox,
    _done: Option<oneshot::Sender<()>>,
}

impl Caller {
    pub fn client(&self) -> ClientId {
        self.client
    }

    /// Lets their next request be read before this one has its answer.
    pub fn unblock(self) -> Self {
        Self { _done: None, ..self }
    }

    pub fn answer(self, answer: &Answer) {
        self.outbox.answer(&self.id, answer);
    }
}

impl Clients {
    pub fn join(&mut self, id: ClientId, outbox: Outbox) {
        let client = Client {
            outbox,
            name: String::new(),
            environment: None,
            attachments: BTreeMap::new(),
            waiters: Vec::new(),
            is_behind: false,
            warned: Vec::new(),
        };
        self.connected.insert(id, client);
    }

    pub fn identify(&mut self, id: ClientId, name: String, environment: Option<Arc<Environment>>) {
        if let Some(client) = self.connected.get_mut(&id) {
            client.name = name;
            client.environment = environment;
        }
    }

    pub fn disconnect(&mut self, id: ClientId, sessions: &mut Sessions) {
        let Some(client) = self.connected.remove(&id) else { return };
        debug!(client = client.name, "left");
        let Some(name) = client.name_to_record() else { return };
        for session in client.attachments.keys() {
            record_presence(session, Chore::Detached { client: name.clone() }, sessions);
        }
    }

    /// Returns `None` if the client has left.
    pub fn caller(&self, client: ClientId, id: Value, done: oneshot::Sender<()>) -> Option<Caller> {
        let outbox = self.connected.get(&client)?.outbox.clone();
        Some(Caller { client, id, outbox, _done: Some(done) })
    }

    pub fn count(&self) -> usize {
        self.connected.len()
    }

    pub fn environment(&self, id: ClientId) -> Option<Arc<Environment>> {
        self.connected.get(&id)?.environment.clone()
    }

    pub fn can_any_change_things(&self) -> bool {
        self.connected.values().any(|client| client.environment.is_some())
    }

    pub fn does_any_follow(&self, session: &SessionId) -> bool {
        self.connected.values().any(|client| client.follows(session))
    }

    /// Each client hears each warning once.
    pub fn warn_of_settings(&mut self, id: ClientId, session: &SessionId, warnings: &[String]) {
        let Some(client) = self.connected.get_mut(&id) else { return };
        for message in warnings.iter().filter(|warning| !client.warned.contains(warning)).cloned() {
            let notice = Notice { session_id: session.clone(), code: ErrorCode::ConfigInvalid, message };
            client.outbox.notify(&notice);
        }
        client.warned = warnings.to_vec();
    }

    pub fn announce_stop(&self) {
        self.connected.values().for_each(|client| client.outbox.notify(&Stopping {}));
    }

    pub fn close_all(&self) {
        self.connected.values().for_each(|client| client.outbox.close());
    }
}

/// A full disk must not keep anyone from watching a session, so a failure is only logged.
fn record_presence(id: &SessionId, presence: Chore, sessions: &mut Sessions) {
    if let Err(refusal) = sessions.load(id).map(drop).and_then(|()| sessions.record(id, presence, None)) {
        debug!(session = %id, %refusal, "cannot record who is attached");
    }
}
