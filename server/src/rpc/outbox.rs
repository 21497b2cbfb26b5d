//! Messages on their way to standard output, so that a client that is slow to read can still be heard.

use std::collections::VecDeque;
use std::io;

use tokio::io::{AsyncWriteExt, Stdout};

#[derive(Clone, Copy)]
pub enum Framing {
    Lines,
    ContentLength,
}

pub struct Outbox {
    stdout: Stdout,
    framing: Framing,
    unwritten: VecDeque<u8>,
    flushed: bool,
}

impl Outbox {
    pub fn new(framing: Framing) -> Self {
        Self { stdout: tokio::io::stdout(), framing, unwritten: VecDeque::new(), flushed: true }
    }

    pub fn push(&mut self, message: &str) {
        let (before, after) = match self.framing {
            Framing::Lines => (String::new(), "\n"),
            Framing::ContentLength => (format!("Content-Length: {}\r\n\r\n", message.len()), ""),
        };
        for part in [&before, message, after] {
            self.unwritten.extend(part.as_bytes());
        }
        self.flushed = false;
    }

    pub fn backlog(&self) -> usize {
        self.unwritten.len()
    }

    pub fn is_flushed(&self) -> bool {
        self.flushed
    }

    /// Moves some of the backlog on. Dropping the future loses nothing.
    pub async fn write(&mut self) -> io::Result<()> {
        if self.unwritten.is_empty() {
            self.stdout.flush().await?;
            (self.unwritten, self.flushed) = (VecDeque::new(), true);
        } else {
            let written = self.stdout.write(self.unwritten.as_slices().0).await?;
            self.unwritten.drain(..written);
        }
        Ok(())
    }
}
