//! Carries a client's calls to the service in order, and the answers and notifications back.

use std::time::Duration;

use sidekeep_protocol::rpc::{Answer, Malformed};
use tokio::time::timeout;

use super::message::{Call, Id};
use super::outbox::{Framing, Outbox};
use super::relay::Relay;
use crate::client::Client;

/// Past this much unread output nothing is taken from the service, which then holds the events back.
const BACKLOG_THAT_PAUSES_SERVICE: usize = 256 << 10;
/// Higher, so that a client that has stopped reading can still interrupt or leave.
const BACKLOG_THAT_PAUSES_INPUT: usize = 4 << 20;
/// At the end of input, how long a replay of events may stand still before it is given up.
const REPLAY_PATIENCE: Duration = Duration::from_secs(5);

pub struct Bridge {
    relay: Relay,
    outbox: Outbox,
    /// An answer of the front's own, which keeps its place behind the open calls.
    held: Option<String>,
    /// Nobody reads the output any more.
    closed: bool,
}

impl Bridge {
    pub fn new(client: Client, framing: Framing) -> Self {
        Self { relay: Relay::new(client), outbox: Outbox::new(framing), held: None, closed: false }
    }

    /// For a front that learns its workspace late. No call may be open.
    pub fn redirect(&mut self, client: Client) {
        self.relay = Relay::new(client);
    }

    /// Carries messages until there is room for `input` and it is ready. `None` if the output is closed.
    pub async fn until<T>(&mut self, input: impl Future<Output = T>) -> Option<T> {
        let mut input = std::pin::pin!(input);
        while !self.closed {
            let has_room = self.held.is_none()
                && self.relay.client.has_room()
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

    pub async fn forward(&mut self, call: Call) {
        let id = call.id.clone();
        if let Err(refusal) = self.relay.forward(call).await {
            self.answer(id, &Err(refusal));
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

    pub fn cancel_waits(&mut self, chosen: impl Fn(&Id) -> bool) {
        self.relay.cancel_waits(chosen).iter().for_each(|answer| self.outbox.push(answer));
    }

    /// Answers what is pending, and sends the past events that an `attach` asked for.
    pub async fn finish(&mut self) {
        while !self.closed {
            let is_catching_up = self.relay.client.is_catching_up();
            if self.relay.owes_answers() || (self.is_paused() && is_catching_up) {
                self.step().await;
            } else if !is_catching_up || timeout(REPLAY_PATIENCE, self.step()).await.is_err() {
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
            messages = self.relay.next(), if !is_paused => {
                messages.iter().for_each(|message| self.outbox.push(message));
                self.release();
            }
        }
    }

    fn release(&mut self) {
        if let Some(response) = self.held.take_if(|_| !self.relay.has_open_calls()) {
            self.outbox.push(&response);
        }
    }
}
