//! One service's part of a front: it remembers who asked what, and turns each arrival into messages.

use std::collections::BTreeMap;

use serde_json::Map;
use sidekeep_protocol::methods::{self, Method, Wait};
use sidekeep_protocol::notifications::{Notice, Notification};
use sidekeep_protocol::{ErrorCode, Refusal, SessionId, rpc};

use super::message::{Call, Id};
use crate::client::{Arrival, Client};

pub struct Relay {
    pub client: Client,
    /// Calls that the service answers at once, by ticket. A notification has no id.
    calls: BTreeMap<u64, Option<Id>>,
    waits: BTreeMap<u64, Id>,
}

impl Relay {
    pub fn new(client: Client) -> Self {
        Self { client, calls: BTreeMap::new(), waits: BTreeMap::new() }
    }

    /// A refusal is for the caller to answer with.
    pub async fn forward(&mut self, Call { id, method, params }: Call) -> Result<(), Refusal> {
        let waits = method == Wait::NAME;
        if waits && id.is_none() {
            return Ok(());
        }
        let params = rpc::params_object(params).map_err(|refusal| {
            methods::kind(&method, &Map::new()).map_or_else(|| rpc::method_not_found(&method), |_| refusal)
        })?;
        let ticket = self.client.start(&method, params).await?;
        match id {
            Some(id) if waits => drop(self.waits.insert(ticket, id)),
            id => drop(self.calls.insert(ticket, id)),
        }
        Ok(())
    }

    /// Dropping the future loses nothing.
    pub async fn next(&mut self) -> Vec<String> {
        match self.client.next().await {
            Arrival::Answer { ticket, answer } => {
                let id = self.calls.remove(&ticket).flatten().or_else(|| self.waits.remove(&ticket));
                id.iter().map(|id| id.response(&answer)).collect()
            }
            Arrival::Notification { method, params } => vec![rpc::notification(&method, &params)],
            Arrival::Lost(Refusal { code, message, .. }) => {
                let notice =
                    |id: &SessionId| Notice { session_id: id.clone(), code, message: message.clone() };
                self.client.attached().map(|id| rpc::notification(Notice::NAME, &notice(id))).collect()
            }
        }
    }

    /// Leaves out each `wait`, which may take any time.
    pub fn has_open_calls(&self) -> bool {
        !self.calls.is_empty()
    }

    pub fn owes_answers(&self) -> bool {
        self.has_open_calls() || !self.waits.is_empty()
    }

    /// Gives the answers to the waits that it cancels. Only a `wait` can be cancelled: any other request has taken
    /// effect, or is about to.
    pub fn cancel_waits(&mut self, chosen: impl Fn(&Id) -> bool) -> Vec<String> {
        let cancel = |(ticket, id)| {
            self.client.forget(ticket);
            cancelled(&id, "the wait was cancelled; the turn goes on")
        };
        self.waits.extract_if(.., |_, id| chosen(id)).map(cancel).collect()
    }

    /// Gives the answers to all that is pending.
    pub fn abandon(self, why: &str) -> Vec<String> {
        let ids = self.calls.into_values().flatten().chain(self.waits.into_values());
        ids.map(|id| cancelled(&id, why)).collect()
    }
}

fn cancelled(id: &Id, why: &str) -> String {
    id.response(&Err(Refusal::new(ErrorCode::RequestCancelled, why)))
}
