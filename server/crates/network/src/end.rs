//! One end of a connection, with or without TLS, which one thread reads while another writes.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};

use parking_lot::Mutex;

pub trait End: Send + Sync {
    fn receive(&self, piece: &mut [u8]) -> io::Result<usize>;

    fn send(&self, bytes: &[u8]) -> io::Result<()>;

    /// The socket at the bottom of it.
    fn socket(&self) -> &TcpStream;

    /// Tells the other side that no more will be sent.
    fn finish(&self) {
        self.socket().shutdown(Shutdown::Write).ok();
    }
}

impl End for TcpStream {
    fn receive(&self, piece: &mut [u8]) -> io::Result<usize> {
        { self }.read(piece)
    }

    fn send(&self, bytes: &[u8]) -> io::Result<()> {
        { self }.write_all(bytes)
    }

    fn socket(&self) -> &TcpStream {
        self
    }
}

/// A socket of which a reader may hold some bytes already.
pub struct Buffered<'a, R> {
    pub reader: Mutex<R>,
    pub socket: &'a TcpStream,
}

impl<R: Read + Send> End for Buffered<'_, R> {
    fn receive(&self, piece: &mut [u8]) -> io::Result<usize> {
        self.reader.lock().read(piece)
    }

    fn send(&self, bytes: &[u8]) -> io::Result<()> {
        self.socket.send(bytes)
    }

    fn socket(&self) -> &TcpStream {
        self.socket
    }
}

/// An end, for code that wants the standard traits.
pub struct Io<'a>(pub &'a dyn End);

impl Read for Io<'_> {
    fn read(&mut self, piece: &mut [u8]) -> io::Result<usize> {
        self.0.receive(piece)
    }
}

impl Write for Io<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.send(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
