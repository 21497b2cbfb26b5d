//! Carries a client's calls to the service in order, and the answers and notifications back.

use std::time::Duration;

use sidekeep_protocol::outbox::{Framing, Outbox};
use sidekeep_protocol::rpc::{Answer, Malformed};
use tokio::time::timeout;

use super::message::{Call, Id};
use super::relay::Relay;
use crate::client::Client;

/// Past this much unread output nothing is taken from the service, which then holds the events back.
const BACKLOG_THAT_PAUSES_SERVICE: usize = 256 << 10;
/// This limit is higher, so that a client that has stopped reading can still interrupt or leave.
const BACKLOG_THAT_PAUSES_INPUT: usize = 4 << 20;
/// At the end of input, how long a replay of events may stand still before it is given up.
const REPLAY_PATIENCE: Duration = Duration::from_secs(5);

pub struct Bridge {
    relay: Relay,
    outbox: Outbox,
    /// An answer of the front's own, which keeps its place behind the open calls.
    held: Option<String>,
}

impl Bridge {
    pub fn new(client: Client, framing: Framing) -> Self {
        Self { relay: Relay::new(client), outbox: super::output(framing).0, held: None }
    }

    /// Replaces the client, for a front that learns its workspace late. No call may be open.
    pub fn redirect(&mut self, client: Client) {
        self.relay = Relay::new(client);
    }

    /// Carries messages until there is room for `input` and it is ready. Gives `None` if the output is closed.
    pub async fn until<T>(&mut self, input: impl Future<Output = T>) -> Option<T> {
        let mut input = std::pin::pin!(input);
        while !self.outbox.has_ended() {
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

    /// Answers a call without the service. There can be at most one such answer for each input.
    pub fn answer(&mut self, id: Option<Id>, answer: &Answer) {
        self.held = id.map(|id| id.response(answer));
        self.release();
    }

    /// Sends a whole message of the front's own.
    pub fn send(&mut self, message: &str) {
        self.outbox.send(message.to_owned());
    }

    pub fn refuse(&mut self, Malformed { id, refusal }: Malformed) {
        self.answer(Some(Id::of(&id)), &Err(refusal));
    }

    pub fn cancel_waits(&mut self, chosen: impl Fn(&Id) -> bool) {
        self.relay.cancel_waits(chosen).into_iter().for_each(|answer| self.outbox.send(answer));
    }

    /// Answers what is pending, and sends the past events that an `attach` asked for.
    pub async fn finish(&mut self) {
        while !self.outbox.has_ended() {
            let is_catching_up = self.relay.client.is_catching_up();
            if self.relay.owes_answers() || (self.is_paused() && is_catching_up) {
                self.step().await;
            } else if !is_catching_up || timeout(REPLAY_PATIENCE, self.step()).await.is_err() {
                break;
            }
        }
        self.outbox.drained().await;
    }

    fn is_paused(&self) -> bool {
        self.outbox.backlog() >= BACKLOG_THAT_PAUSES_SERVICE
    }

    /// Takes messages from the service, or waits for the client to read some. Dropping the future loses nothing.
    async fn step(&mut self) {
        let (is_paused, backlog) = (self.is_paused(), self.outbox.backlog());
        tokio::select! {
            biased;
            () = self.outbox.ended() => {}
            _ = self.outbox.backlog_below(backlog), if is_paused => {}
            messages = self.relay.next(), if !is_paused => {
                messages.into_iter().for_each(|message| self.outbox.send(message));
                self.release();
            }
        }
    }

    fn release(&mut self) {
        if let Some(response) = self.held.take_if(|_| !self.relay.has_open_calls()) {
            self.outbox.send(response);
        }
    }
}
