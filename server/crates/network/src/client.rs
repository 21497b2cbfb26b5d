//! The program at the near end of a connection, which may give up while a person is asked.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use crate::limits;

/// A program that has ended has nothing to prepare, so what it left behind comes with no such pause.
const PAUSE: Duration = Duration::from_millis(20);
/// One that is still sending after this long is there.
const LISTENING: Duration = Duration::from_millis(500);

pub struct Client<'a> {
    pub stream: &'a TcpStream,
    /// Whether the proxy may open its TLS to add a registry's login.
    pub trusts_the_proxy: bool,
    read_ahead: VecDeque<u8>,
}

impl<'a> Client<'a> {
    pub fn new(stream: &'a TcpStream) -> Self {
        Self { stream, trusts_the_proxy: true, read_ahead: VecDeque::new() }
    }

    /// The end of a stream comes only after all that was sent, so this reads ahead. Nothing is lost by that.
    pub fn has_hung_up(&mut self) -> bool {
        let started = Instant::now();
        let mut piece = vec![0; 64 << 10];
        let mut has_ended = false;
        self.stream.set_read_timeout(Some(PAUSE)).ok();
        while !has_ended && self.read_ahead.len() < limits::READ_AHEAD && started.elapsed() < LISTENING {
            match self.stream.read(&mut piece).map_err(|error| error.kind()) {
                Err(ErrorKind::WouldBlock | ErrorKind::TimedOut) => break,
                Err(ErrorKind::Interrupted) => {}
                Ok(0) | Err(_) => has_ended = true,
                Ok(length) => self.read_ahead.extend(&piece[..length]),
            }
        }
        self.stream.set_read_timeout(None).ok();
        has_ended
    }
}

impl Read for Client<'_> {
    fn read(&mut self, piece: &mut [u8]) -> io::Result<usize> {
        if self.read_ahead.is_empty() { self.stream.read(piece) } else { self.read_ahead.read(piece) }
    }
}
