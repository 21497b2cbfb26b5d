//! TLS over another end: to the user's own proxy, and on both sides of a registry whose login the proxy adds.

use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use parking_lot::Mutex;
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection, Connection, ServerConfig, ServerConnection};

use crate::end::{End, Io};
use crate::limits;

pub struct Tls<'a> {
    below: Box<dyn End + 'a>,
    /// It is never held while the end below is waited for, or one direction could stall the other.
    session: Mutex<Connection>,
    /// What has been received, and not yet given to the session.
    received: Mutex<Vec<u8>>,
    /// Records must be sent in the order in which they were made.
    sending: Mutex<()>,
}

impl<'a> Tls<'a> {
    pub fn connect(below: Box<dyn End + 'a>, name: &str, config: Arc<ClientConfig>) -> io::Result<Self> {
        let name =
            ServerName::try_from(name.trim_matches(['[', ']']).to_owned()).map_err(io::Error::other)?;
        Self::shake_hands(below, ClientConnection::new(config, name).map_err(io::Error::other)?.into())
    }

    pub fn accept(below: Box<dyn End + 'a>, config: Arc<ServerConfig>) -> io::Result<Self> {
        Self::shake_hands(below, ServerConnection::new(config).map_err(io::Error::other)?.into())
    }

    fn shake_hands(below: Box<dyn End + 'a>, mut session: Connection) -> io::Result<Self> {
        below.socket().set_nodelay(true)?;
        below.socket().set_read_timeout(Some(limits::HANDSHAKE))?;
        while session.is_handshaking() {
            if session.complete_io(&mut Io(&*below))? == (0, 0) {
                return Err(ErrorKind::UnexpectedEof.into());
            }
        }
        below.socket().set_read_timeout(None)?;
        session.set_buffer_limit(None);
        let tls =
            Self { below, session: session.into(), received: Mutex::default(), sending: Mutex::default() };
        tls.send(&[]).map(|()| tls)
    }

    fn send_records(&self, make: impl FnOnce(&mut Connection) -> io::Result<()>) -> io::Result<()> {
        let _sending = self.sending.lock();
        let mut records = Vec::new();
        let mut session = self.session.lock();
        make(&mut session)?;
        while session.wants_write() {
            session.write_tls(&mut records)?;
        }
        drop(session);
        self.below.send(&records)
    }
}

impl End for Tls<'_> {
    fn receive(&self, piece: &mut [u8]) -> io::Result<usize> {
        let mut received = self.received.lock();
        loop {
            let mut session = self.session.lock();
            match session.reader().read(piece) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                read => return read,
            }
            if received.is_empty() {
                drop(session);
                let mut records = [0; 16 << 10];
                match self.below.receive(&mut records)? {
                    // Many servers send no `close_notify`. HTTP itself shows whether a message is whole.
                    0 => return Ok(0),
                    length => received.extend(&records[..length]),
                }
            } else {
                let length = session.read_tls(&mut &received[..])?;
                received.drain(..length);
                session.process_new_packets().map_err(io::Error::other)?;
            }
        }
    }

    fn send(&self, bytes: &[u8]) -> io::Result<()> {
        self.send_records(|session| session.writer().write_all(bytes))
    }

    fn socket(&self) -> &TcpStream {
        self.below.socket()
    }

    fn finish(&self) {
        let notify_of_close = |session: &mut Connection| {
            session.send_close_notify();
            Ok(())
        };
        self.send_records(notify_of_close).ok();
        self.below.finish();
    }
}
