//! What waits to be sent to one client. Adding to it never blocks.

use std::io;
use std::sync::Arc;

use serde_json::Value;
use sidekeep_protocol::notifications::Notification;
use sidekeep_protocol::rpc::{self, Answer};
use tokio::io::{AsyncWrite, AsyncWriteExt, BufWriter};
use tokio::sync::{mpsc, watch};

/// Past this, the writer holds back events and deltas: the journal keeps them just as well.
const FULL_BYTES: usize = 1 << 20;
/// Past this, no further request is read. Only unread answers can add up to it.
const OVERFLOW_BYTES: usize = 64 << 20;

#[derive(Clone)]
pub struct Outbox {
    items: mpsc::UnboundedSender<Item>,
    bytes: Arc<watch::Sender<usize>>,
}

enum Item {
    Line(String),
    Mark,
    Close,
}

/// The end that writes to the socket.
pub struct Courier {
    items: mpsc::UnboundedReceiver<Item>,
    bytes: Arc<watch::Sender<usize>>,
}

pub fn open() -> (Outbox, Courier) {
    let (sender, receiver) = mpsc::unbounded_channel();
    let bytes = Arc::new(watch::Sender::new(0));
    (Outbox { items: sender, bytes: bytes.clone() }, Courier { items: receiver, bytes })
}

impl Outbox {
    pub fn answer(&self, id: &Value, answer: &Answer) {
        self.send(rpc::response(id, answer));
    }

    pub fn notify<N: Notification>(&self, notification: &N) {
        self.send(rpc::notification(N::NAME, notification));
    }

    pub fn send(&self, line: String) {
        self.bytes.send_modify(|bytes| *bytes += line.len());
        self.push(Item::Line(line));
    }

    /// Asks to be told when everything before this point has been sent.
    pub fn mark(&self) {
        self.push(Item::Mark);
    }

    /// Hangs up once everything before this point has been sent.
    pub fn close(&self) {
        self.push(Item::Close);
    }

    pub fn is_full(&self) -> bool {
        *self.bytes.borrow() > FULL_BYTES
    }

    pub async fn room_for_an_answer(&self) {
        let mut bytes = self.bytes.subscribe();
        tokio::select! {
            _ = bytes.wait_for(|bytes| *bytes <= OVERFLOW_BYTES) => {}
            () = self.items.closed() => {}
        }
    }

    /// A client that has gone needs nothing more.
    fn push(&self, item: Item) {
        self.items.send(item).ok();
    }
}

impl Courier {
    /// Returns once the outbox is closed.
    pub async fn deliver(mut self, socket: impl AsyncWrite + Unpin, on_mark: impl Fn()) -> io::Result<()> {
        let mut socket = BufWriter::new(socket);
        while let Some(item) = self.items.recv().await {
            match item {
                Item::Line(line) => {
                    socket.write_all(line.as_bytes()).await?;
                    socket.write_all(b"\n").await?;
                    self.bytes.send_modify(|bytes| *bytes -= line.len());
                }
                Item::Mark => on_mark(),
                Item::Close => break,
            }
            if self.items.is_empty() {
                socket.flush().await?;
            }
        }
        socket.shutdown().await
    }
}
