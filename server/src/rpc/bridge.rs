//! Carries a client's calls to the service in order, and the answers and notifications back.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Map;
use sidekeep_protocol::methods::{self, Method, Wait};
use sidekeep_protocol::notifications::{Notice, Notification};
use sidekeep_protocol::rpc::{self, Answer, Malformed};
use sidekeep_protocol::{ErrorCode, Refusal};
use tokio::time::timeout;

use super::message::{Call, Id};
use super::outbox::{Framing, Outbox};
use crate::client::{Arrival, Client};

/// Past this much unread output nothing is taken from the service, which then holds the events back.
const BACKLOG_THAT_PAUSES_SERVICE: usize = 256 << 10;
/// Higher, so that a client that has stopped reading can still interrupt or leave.
const BACKLOG_THAT_PAUSES_INPUT: usize = 4 << 20;
/// At the end of input, how long a replay of events may stand still before it is given up.
const REPLAY_PATIENCE: Duration = Duration::from_secs(5);

pub struct Bridge {
    client: Client,
    outbox: Outbox,
    /// Calls that the service answers at once, by ticket. A notification has no id.
    calls: BTreeMap<u64, Option<Id>>,
    waits: BTreeMap<u64, Id>,
    /// An answer of the front's own, which keeps its place behind `calls`.
    held: Option<String>,
    /// Nobody reads the output any more.
    closed: bool,
}

impl Bridge {
    pub fn new(client: Client, framing: Framing) -> Self {
        let outbox = Outbox::new(framing);
        Self { client, outbox, calls: BTreeMap::new(), waits: BTreeMap::new(), held: None, closed: false }
    }

    /// For a front that learns its workspace late. Nothing may have been forwarded yet.
    pub fn redirect(&mut self, client: Client) {
        self.client = client;
    }

    /// Carries messages until there is room for `input` and it is ready. `None` if the output is closed.
    pub async fn until<T>(&mut self, input: impl Future<Output = T>) -> Option<T> {
        let mut input = std::pin::pin!(input);
        while !self.closed {
            let has_room = self.held.is_none()
                && self.client.has_room()
                && self.outbox.backlog() < BACKLOG_THAT_PAUSES_INPUT;
            tokio::select! {
                input = &mut input, if has_room => return Some(input),
                () = self.step() => {}
            }
        }
        None
    }

    /// Refuses a message that is not JSON-RPC.
    pub fn parse(&mut self, message: &[u8]) -> Option<Call> {
        Call::parse(message).map_err(|malformed| self.refuse(*malformed)).ok()?
    }

    pub async fn forward(&mut self, Call { id, method, params }: Call) {
        let waits = method == Wait::NAME;
        if waits && id.is_none() {
            return;
        }
        let started = match rpc::params_object(params) {
            Ok(params) => self.client.start(&method, params).await,
            Err(_) if methods::kind(&method, &Map::new()).is_none() => Err(rpc::method_not_found(&method)),
            Err(refusal) => Err(refusal),
        };
        match (started, id) {
            (Ok(ticket), Some(id)) if waits => drop(self.waits.insert(ticket, id)),
            (Ok(ticket), id) => drop(self.calls.insert(ticket, id)),
            (Err(refusal), id) => self.answer(id, &Err(refusal)),
        }
    }

    /// Answers a call without the service. At most one for each input.
    pub fn answer(&mut self, id: Option<Id>, answer: &Answer) {
        self.held = id.map(|id| id.response(answer));
        self.release();
    }

    /// A whole message of the front's own.
    pub fn send(&mut self, message: &str) {
        self.outbox.push(message);
    }

    pub fn refuse(&mut self, Malformed { id, refusal }: Malformed) {
        self.answer(Some(Id::of(&id)), &Err(refusal));
    }

    /// Only a `wait` can be cancelled: any other request has taken effect, or is about to.
    pub fn cancel_waits(&mut self, chosen: impl Fn(&Id) -> bool) {
        for (ticket, id) in self.waits.extract_if(.., |_, id| chosen(id)) {
            self.client.forget(ticket);
            let refusal =
                Refusal::new(ErrorCode::RequestCancelled, "the wait was cancelled; the turn goes on");
            self.outbox.push(&id.response(&Err(refusal)));
        }
    }

    /// Answers what is pending, and sends the past events that an `attach` asked for.
    pub async fn finish(&mut self) {
        while !self.closed {
            if !self.calls.is_empty()
                || !self.waits.is_empty()
                || (self.is_paused() && self.client.is_catching_up())
            {
                self.step().await;
            } else if !self.client.is_catching_up() || timeout(REPLAY_PATIENCE, self.step()).await.is_err() {
                break;
            }
        }
        while !self.closed && !self.outbox.is_flushed() {
            self.closed = self.outbox.write().await.is_err();
        }
    }

    fn is_paused(&self) -> bool {
        self.outbox.backlog() >= BACKLOG_THAT_PAUSES_SERVICE
    }

    /// Dropping the future loses nothing.
    async fn step(&mut self) {
        let is_paused = self.is_paused();
        tokio::select! {
            biased;
            written = self.outbox.write(), if !self.outbox.is_flushed() => self.closed = written.is_err(),
            arrival = self.client.next(), if !is_paused => self.deliver(arrival),
        }
    }

    fn deliver(&mut self, arrival: Arrival) {
        match arrival {
            Arrival::Answer { ticket, answer } => {
                if let Some(id) = self.calls.remove(&ticket).flatten().or_else(|| self.waits.remove(&ticket))
                {
                    self.outbox.push(&id.response(&answer));
                }
                self.release();
            }
            Arrival::Notification { method, params } => {
                self.outbox.push(&rpc::notification(&method, &params))
            }
            Arrival::Lost(Refusal { code, message, .. }) => {
                for session in self.client.attached() {
                    let notice = Notice { session_id: session.clone(), code, message: message.clone() };
                    self.outbox.push(&rpc::notification(Notice::NAME, &notice));
                }
            }
        }
    }

    fn release(&mut self) {
        if let Some(response) = self.held.take_if(|_| self.calls.is_empty()) {
            self.outbox.push(&response);
        }
    }
}
