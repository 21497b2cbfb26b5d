//! The JSON-RPC messages that wait to be written to one peer.
//!
//! Adding a message never waits, so a peer that has stopped reading can still be heard. The outbox sets no
//! bound itself: its owner reads the backlog, and stops taking in whatever would add to it.

use std::io;

use serde_json::Value;
use tokio::io::{AsyncWrite, AsyncWriteExt, BufWriter};
use tokio::sync::{mpsc, watch};

use crate::notifications::Notification;
use crate::rpc::{self, Answer};

/// How one message is told from the next.
#[derive(Clone, Copy)]
pub enum Framing {
    Lines,
    ContentLength,
}

#[derive(Clone)]
pub struct Outbox {
    entries: mpsc::UnboundedSender<Outgoing>,
    backlog: watch::Sender<usize>,
}

/// The end of an outbox that its messages are taken from.
pub struct Delivery {
    entries: mpsc::UnboundedReceiver<Outgoing>,
    backlog: watch::Sender<usize>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Outgoing {
    Message(String),
    Mark,
    Close,
}

pub fn open() -> (Outbox, Delivery) {
    let (sender, receiver) = mpsc::unbounded_channel();
    let backlog = watch::Sender::new(0);
    (Outbox { entries: sender, backlog: backlog.clone() }, Delivery { entries: receiver, backlog })
}

impl Outbox {
    pub fn send(&self, message: String) {
        self.backlog.send_modify(|backlog| *backlog += message.len());
        self.push(Outgoing::Message(message));
    }

    pub fn answer(&self, id: &Value, answer: &Answer) {
        self.send(rpc::response(id, answer));
    }

    pub fn notify<N: Notification>(&self, notification: &N) {
        self.send(rpc::notification(N::NAME, notification));
    }

    /// Asks to be told when everything before this point has been written.
    pub fn mark(&self) {
        self.push(Outgoing::Mark);
    }

    /// Hangs up once everything before this point has been written.
    pub fn close(&self) {
        self.push(Outgoing::Close);
    }

    /// The bytes of the messages that are not yet written.
    pub fn backlog(&self) -> usize {
        *self.backlog.borrow()
    }

    /// Waits until the backlog is below `limit`. Returns false, at once, if the delivery has ended.
    pub async fn backlog_below(&self, limit: usize) -> bool {
        let mut backlog = self.backlog.subscribe();
        tokio::select! {
            biased;
            () = self.ended() => false,
            _ = backlog.wait_for(|backlog| *backlog < limit) => true,
        }
    }

    /// Waits until every message has been written, or the delivery has ended.
    pub async fn drained(&self) {
        self.backlog_below(1).await;
    }

    /// Waits until the delivery has ended, as it does when the peer has gone.
    pub async fn ended(&self) {
        self.entries.closed().await;
    }

    pub fn has_ended(&self) -> bool {
        self.entries.is_closed()
    }

    /// A peer that has gone needs nothing more, so a failure is ignored.
    fn push(&self, entry: Outgoing) {
        self.entries.send(entry).ok();
    }
}

impl Delivery {
    /// Writes the messages in order, until the outbox is closed or all its clones are dropped.
    pub async fn write_to(
        mut self,
        mut output: BufWriter<impl AsyncWrite + Unpin>,
        framing: Framing,
        on_mark: impl Fn(),
    ) -> io::Result<()> {
        while let Some(entry) = self.entries.recv().await {
            let mut written = 0;
            match entry {
                Outgoing::Message(message) => {
                    write_message(&mut output, &message, framing).await?;
                    written = message.len();
                }
                Outgoing::Mark => on_mark(),
                Outgoing::Close => break,
            }
            // The flush comes first, so that an empty backlog means that the last message has left.
            if self.entries.is_empty() {
                output.flush().await?;
            }
            self.backlog.send_modify(|backlog| *backlog -= written);
        }
        output.flush().await?;
        output.shutdown().await
    }

    /// Takes the next entry without waiting, for a peer in the same process.
    pub fn take(&mut self) -> Option<Outgoing> {
        let entry = self.entries.try_recv().ok()?;
        if let Outgoing::Message(message) = &entry {
            self.backlog.send_modify(|backlog| *backlog -= message.len());
        }
        Some(entry)
    }
}

async fn write_message(
    output: &mut (impl AsyncWrite + Unpin),
    message: &str,
    framing: Framing,
) -> io::Result<()> {
    match framing {
        Framing::Lines => {
            output.write_all(message.as_bytes()).await?;
            output.write_all(b"\n").await
        }
        Framing::ContentLength => {
            output.write_all(format!("Content-Length: {}\r\n\r\n", message.len()).as_bytes()).await?;
            output.write_all(message.as_bytes()).await
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use tokio::io::{AsyncReadExt, duplex};

    use super::*;

    #[tokio::test(flavor = "current_thread")]
    async fn messages_are_framed_in_order_and_none_follows_a_close() {
        for (framing, expected) in [
            (Framing::Lines, "é\n{}\n"),
            (Framing::ContentLength, "Content-Length: 2\r\n\r\néContent-Length: 2\r\n\r\n{}"),
        ] {
            let (outbox, delivery) = open();
            let (mut output, backlog_at_mark) = (Vec::new(), Cell::new(0));
            outbox.send("é".into());
            outbox.mark();
            outbox.send("{}".into());
            outbox.close();
            outbox.send("late".into());
            let on_mark = || backlog_at_mark.set(outbox.backlog());
            delivery.write_to(BufWriter::new(&mut output), framing, on_mark).await.unwrap();
            assert_eq!(String::from_utf8(output).unwrap(), expected);
            assert_eq!(backlog_at_mark.get(), "{}late".len());
        }
    }

    #[tokio::test(flavor = "current_thread")]
    async fn a_message_counts_in_the_backlog_until_the_peer_has_room_for_all_of_it() {
        let ((outbox, delivery), (ours, mut theirs)) = (open(), duplex(4));
        tokio::spawn(delivery.write_to(BufWriter::new(ours), Framing::Lines, || ()));
        outbox.send("0123456789".into());
        theirs.read_exact(&mut [0; 2]).await.unwrap();
        assert_eq!(outbox.backlog(), 10);
        theirs.read_exact(&mut [0; 9]).await.unwrap();
        outbox.drained().await;
        assert_eq!(outbox.backlog(), 0);
    }

    #[tokio::test(flavor = "current_thread")]
    async fn nobody_waits_for_a_peer_that_has_gone() {
        let ((outbox, delivery), (ours, _)) = (open(), duplex(4));
        tokio::spawn(delivery.write_to(BufWriter::new(ours), Framing::Lines, || ()));
        outbox.send("0123456789".into());
        assert!(!outbox.backlog_below(1).await);
        assert!(outbox.has_ended());
    }
}
