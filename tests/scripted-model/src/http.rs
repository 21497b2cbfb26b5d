//! Just enough HTTP/1.1: requests with a length, chunked responses, and keep-alive.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::sync::OnceLock;
use std::time::Instant;

use crate::{Reply, Request};

/// The request is not yet numbered. An error means that the connection is over.
pub(crate) fn read_request(reader: &mut BufReader<&TcpStream>, connection: usize) -> io::Result<Request> {
    let start = read_line(reader)?;
    let mut words = start.split(' ').map(str::to_owned);
    let (method, path) = words.next().zip(words.next()).ok_or(ErrorKind::InvalidData)?;
    let (mut headers, mut length) = (Vec::new(), 0);
    while let Some((name, value)) = read_line(reader)?.split_once(':') {
        if name.eq_ignore_ascii_case("content-length") {
            length = value.trim().parse().map_err(|_| ErrorKind::InvalidData)?;
        }
        headers.push((name.to_ascii_lowercase(), value.trim().to_owned()));
    }
    let began = Instant::now();
    let mut body = vec![0; length];
    reader.read_exact(&mut body)?;
    let (received, json) = (Instant::now(), OnceLock::new());
    Ok(Request { number: 0, connection, began, received, method, path, headers, body, json })
}

fn read_line(reader: &mut impl BufRead) -> io::Result<String> {
    let mut line = String::new();
    match reader.read_line(&mut line)? {
        0 => Err(ErrorKind::UnexpectedEof.into()),
        _ => Ok(line.trim_end().to_owned()),
    }
}

/// Gathers chunks, so that a short reply is one write.
pub(crate) struct Response<'a> {
    socket: &'a TcpStream,
    /// Goes out with the first chunk.
    head: Option<String>,
    unsent: Vec<u8>,
}

impl<'a> Response<'a> {
    pub fn new(socket: &'a TcpStream, reply: &Reply) -> Self {
        let mut head = format!("HTTP/1.1 {} Scripted\r\ntransfer-encoding: chunked\r\n", reply.status);
        head.extend(reply.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
        Self { socket, head: Some(head + "\r\n"), unsent: Vec::new() }
    }

    pub fn chunk(&mut self, bytes: impl AsRef<[u8]>) -> io::Result<()> {
        self.unsent.extend(self.head.take().unwrap_or_default().as_bytes());
        let bytes = bytes.as_ref();
        // An empty chunk would end the body.
        if !bytes.is_empty() {
            write!(self.unsent, "{:x}\r\n", bytes.len())?;
            self.unsent.extend(bytes);
            self.unsent.extend(b"\r\n");
        }
        if self.unsent.len() >= 16 << 10 { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.socket.write_all(&self.unsent)?;
        self.unsent.clear();
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.chunk([])?;
        self.unsent.extend(b"0\r\n\r\n");
        self.flush()
    }

    /// An error if the client has hung up.
    pub fn check_client(&self) -> io::Result<()> {
        self.socket.set_nonblocking(true)?;
        let peeked = self.socket.peek(&mut [0]);
        self.socket.set_nonblocking(false)?;
        match peeked {
            Ok(0) => Err(ErrorKind::UnexpectedEof.into()),
            Err(error) if error.kind() != ErrorKind::WouldBlock => Err(error),
            _ => Ok(()),
        }
    }
}
