//! One socket to a service. It reads and writes at once, so that neither end waits on the other.

use std::collections::VecDeque;
use std::io::ErrorKind;
use std::time::{Duration, Instant};

use sidekeep_host::Store;
use sidekeep_protocol::lines::{Line, Lines};
use sidekeep_protocol::rpc::FromService;
use tokio::io::BufReader;
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};

/// Who is at the other end.
pub enum Peer {
    Service {
        store: Store,
        pid: Option<u32>,
    },
    /// No service runs, and this process answers from the journal.
    Journal,
}

pub struct Connection {
    pub peer: Peer,
    /// The service has this front's environment.
    pub works: bool,
    opened: Instant,
    lines: Lines<BufReader<OwnedReadHalf>>,
    writer: OwnedWriteHalf,
    unsent: VecDeque<u8>,
    closed: bool,
}

impl Connection {
    pub fn new(stream: UnixStream, peer: Peer, works: bool) -> Self {
        let (reader, writer) = stream.into_split();
        // The service is this user's own, and bounds what it says.
        let lines = Lines::new(BufReader::with_capacity(64 << 10, reader), usize::MAX);
        Self { peer, works, opened: Instant::now(), lines, writer, unsent: VecDeque::new(), closed: false }
    }

    /// Writes what the socket takes now. `receive` writes the rest.
    pub fn send(&mut self, line: &str) {
        self.unsent.extend(line.as_bytes());
        self.unsent.push_back(b'\n');
        self.write();
    }

    /// The other end takes no more, though what it last said may still be unread.
    pub fn is_closed(&self) -> bool {
        self.closed
    }

    pub fn age(&self) -> Duration {
        self.opened.elapsed()
    }

    /// Gives `None` once the connection has broken, perhaps in the middle of a message. Dropping the future
    /// loses nothing.
    pub async fn receive(&mut self) -> Option<FromService> {
        loop {
            tokio::select! {
                line = self.lines.next() => {
                    let Ok(Some(Line::Whole(line))) = line else { return None };
                    return serde_json::from_slice(&line).ok();
                }
                _ = self.writer.writable(), if !self.unsent.is_empty() => self.write(),
            }
        }
    }

    fn write(&mut self) {
        while !self.unsent.is_empty() && !self.closed {
            match self.writer.try_write(self.unsent.as_slices().0) {
                Ok(written) => drop(self.unsent.drain(..written)),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return,
                Err(_) => self.closed = true,
            }
        }
        self.unsent = VecDeque::new();
    }
}
