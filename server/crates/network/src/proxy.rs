//! Serves one client of the proxy: a tunnel, or one plain HTTP request.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::Shutdown;

use url::{Position, Url};

use crate::address::Target;
use crate::client::Client;
use crate::end::{Buffered, End, Io};
use crate::gate::{Connection, Failure, Gate, Purpose};
use crate::limits;
use crate::login_use::LoginUse;
use crate::logins::Header;
use crate::server::{copy, relay, relay_with};
use crate::tls::Tls;

/// These concern only the hop to the proxy. `Host` is written afresh, so that it names what was allowed.
const OWN_HEADERS: [&str; 5] =
    ["connection", "host", "keep-alive", "proxy-authorization", "proxy-connection"];

pub struct Head {
    pub method: String,
    pub target: String,
    version: u8,
    pub headers: Vec<(String, Vec<u8>)>,
}

/// With an `authorization`, only a client that sends it is served.
pub fn serve(gate: &Gate, client: Client, authorization: Option<&str>) {
    let (client, mut reader) = (client.stream, BufReader::new(client));
    let mut lacks_the_password = false;
    let served = Head::read(&mut reader).map_err(Failure::Malformed).and_then(|head| {
        if authorization.is_some_and(|wanted| head.value("proxy-authorization") != Some(wanted)) {
            lacks_the_password = true;
            return Err(Failure::Refused("this proxy is not for you".to_owned()));
        }
        if head.method == "CONNECT" { tunnel(gate, &head, reader) } else { pass_on(gate, &head, reader) }
    });
    let (status, reason) = match served {
        Ok(()) | Err(Failure::Abandoned) => return,
        Err(Failure::Malformed(reason)) => ("400 Bad Request", reason),
        // Git and Java send their password only once they are asked for it.
        Err(Failure::Refused(reason)) if lacks_the_password => {
            ("407 Proxy Authentication Required\r\nProxy-Authenticate: Basic realm=\"Sidekeep\"", reason)
        }
        Err(Failure::Refused(reason)) => ("403 Refused by the sandbox", reason),
        Err(Failure::Unreachable(reason)) => ("502 Bad Gateway", reason),
    };
    let length = reason.len() + 1;
    let head = "Content-Type: text/plain; charset=utf-8\r\nConnection: close";
    let answer = format!("HTTP/1.1 {status}\r\n{head}\r\nContent-Length: {length}\r\n\r\n{reason}\n");
    { client }.write_all(answer.as_bytes()).ok();
    // Closing with a request's body unread would reset the connection before the client has read the reason.
    client.shutdown(Shutdown::Write).and_then(|()| client.set_read_timeout(Some(limits::CONNECT))).ok();
    io::copy(&mut { client }, &mut io::sink()).ok();
}

fn tunnel(gate: &Gate, head: &Head, mut reader: BufReader<Client>) -> Result<(), Failure> {
    let client = reader.get_ref().stream;
    let target = Target::parse(&head.target).map_err(Failure::Malformed)?;
    let connection = gate.connect(&target, Purpose::Tunnel, reader.get_mut())?;
    if { client }.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n").is_ok() {
        join(gate, reader, &connection, Purpose::Tunnel);
    }
    Ok(())
}

/// Joins a client to its host. Only for a registry with a login does the proxy read what is said.
pub fn join(gate: &Gate, mut reader: BufReader<Client>, connection: &Connection, purpose: Purpose) {
    let (socket, server) = (reader.get_ref().stream, &*connection.stream);
    let Some(login) = &LoginUse::on(gate, connection, purpose) else {
        return relay(socket, server, || copy(reader, server));
    };
    let registry = login.registry;
    let Some(authority) = gate.authority.as_ref().filter(|_| registry.has_tls) else {
        let send = || send_with_login(login, reader, server);
        return relay_with(socket, server, send, || login.pass_answers(server, socket));
    };
    if !reader.fill_buf().is_ok_and(|hello| !hello.is_empty()) {
        return;
    }
    let config = authority.server(&registry.name).map_err(io::Error::other);
    let below = Box::new(Buffered { reader: reader.into(), socket });
    let client = match config.and_then(|config| Tls::accept(below, config)) {
        Ok(client) => client,
        // The client has said what it objects to.
        Err(error) if error.kind() == ErrorKind::InvalidData => {
            return gate.leave_closed(registry, &format!("TLS with the program failed ({error})"));
        }
        Err(_) => return gate.note_certificate_outcome(registry, false),
    };
    let mut reader = BufReader::new(Io(&client));
    let send = || {
        gate.note_certificate_outcome(registry, reader.fill_buf().is_ok_and(|request| !request.is_empty()));
        send_with_login(login, reader, server)
    };
    relay_with(&client, server, send, || login.pass_answers(server, &client));
}

/// Each request names the registry as its host, since a shared front end would pass the login on to any other.
fn send_with_login(login: &LoginUse, mut reader: impl BufRead, server: &dyn End) -> io::Result<()> {
    while !reader.fill_buf()?.is_empty() {
        let head = Head::read(&mut reader).map_err(io::Error::other)?;
        if !head.target.starts_with('/') || !head.has_a_certain_length() {
            return Err(ErrorKind::InvalidData.into());
        }
        let mut own = format!("Host: {}\r\n", login.registry.authority());
        own.extend(head.value("connection").map(|value| format!("Connection: {value}\r\n")));
        server.send(&head.rewritten(&head.target, &own, login.header_for(&head, &head.target)))?;
        copy_body(&head, &mut reader, server)?;
    }
    Ok(())
}

/// A connection serves one request, since the next could be for another host.
fn pass_on(gate: &Gate, head: &Head, mut reader: BufReader<Client>) -> Result<(), Failure> {
    let client = reader.get_ref().stream;
    let url = Url::parse(&head.target).ok().filter(|url| url.scheme() == "http");
    let url = url.ok_or_else(|| {
        Failure::Malformed("this is a proxy: send an http:// URL, or use CONNECT".to_owned())
    })?;
    let target = Target::of(&url).map_err(Failure::Malformed)?;
    let connection = gate.connect(&target, Purpose::Request, reader.get_mut())?;
    let authority = &url[Position::BeforeHost..Position::AfterPort];
    let path = &url[Position::BeforePath..Position::AfterQuery];
    let (origin, for_the_proxy) = connection.for_the_users_proxy(authority);
    let login = LoginUse::on(gate, &connection, Purpose::Request);
    let request = head.rewritten(
        &format!("{origin}{path}"),
        &format!("Host: {authority}\r\n{for_the_proxy}Connection: close\r\n"),
        login.as_ref().and_then(|login| login.header_for(head, path)),
    );
    let server = &*connection.stream;
    let send = || {
        // A server may answer and close before it has read all, and the client should still get that answer.
        if copy(&request[..], server).and_then(|()| copy_body(head, &mut reader, server)).is_err() {
            return Ok(());
        }
        match reader.fill_buf()? {
            [] => Ok(()),
            _ => Err(ErrorKind::ConnectionAborted.into()),
        }
    };
    match &login {
        Some(login) => relay_with(client, server, send, || login.pass_answers(server, client)),
        None => relay(client, server, send),
    }
    Ok(())
}

pub fn copy_body(head: &Head, reader: &mut impl BufRead, server: &dyn End) -> io::Result<()> {
    if head.value("transfer-encoding").is_none() {
        return copy(reader.take(head.length()), server);
    }
    loop {
        let (size, line) = read_chunk_size(reader)?;
        copy(&line[..], server)?;
        if size == 0 {
            return copy(&read_to_blank_line(reader)?[..], server);
        }
        copy(reader.by_ref().take(size.saturating_add(2)), server)?;
    }
}

/// Gives the line too.
fn read_chunk_size(reader: &mut impl BufRead) -> io::Result<(u64, Vec<u8>)> {
    let mut line = Vec::new();
    reader.by_ref().take(limits::HEAD).read_until(b'\n', &mut line)?;
    match httparse::parse_chunk_size(&line) {
        Ok(httparse::Status::Complete((_, size))) => Ok((size, line)),
        _ => Err(ErrorKind::InvalidData.into()),
    }
}

pub fn read_to_blank_line(reader: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let (mut reader, mut lines) = (reader.take(limits::HEAD), Vec::new());
    loop {
        let start = lines.len();
        reader.read_until(b'\n', &mut lines)?;
        match &lines[start..] {
            b"\r\n" | b"\n" => return Ok(lines),
            [] => return Err(io::Error::other("the headers are too long, or were cut off")),
            _ => {}
        }
    }
}

impl Head {
    pub fn read(reader: &mut impl BufRead) -> Result<Self, String> {
        // A client that speaks TLS or SOCKS would never send a blank line.
        if !reader.fill_buf().is_ok_and(|start| start.first().is_some_and(u8::is_ascii_uppercase)) {
            return Err("this proxy speaks only HTTP".to_owned());
        }
        let bytes = read_to_blank_line(reader).map_err(|error| error.to_string())?;
        let mut headers = [httparse::EMPTY_HEADER; limits::HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        request.parse(&bytes).map_err(|error| format!("the request cannot be read: {error}"))?;
        Ok(Self {
            method: request.method.unwrap_or_default().to_owned(),
            target: request.path.unwrap_or_default().to_owned(),
            version: request.version.unwrap_or(1),
            headers: request
                .headers
                .iter()
                .map(|header| (header.name.to_owned(), header.value.to_owned()))
                .collect(),
        })
    }

    /// Gives the status too. An answer has no method and no target.
    pub(crate) fn of_an_answer(bytes: &[u8]) -> io::Result<(u16, Self)> {
        let mut headers = [httparse::EMPTY_HEADER; limits::HEADERS];
        let mut answer = httparse::Response::new(&mut headers);
        let mut lenient = httparse::ParserConfig::default();
        lenient
            .ignore_invalid_headers_in_responses(true)
            .allow_multiple_spaces_in_response_status_delimiters(true);
        lenient.parse_response(&mut answer, bytes).map_err(io::Error::other)?;
        let headers = answer.headers.iter().map(|it| (it.name.to_owned(), it.value.to_owned())).collect();
        let head = Self { method: String::new(), target: String::new(), version: 1, headers };
        Ok((answer.code.unwrap_or_default(), head))
    }

    /// An answer that gives none ends with its connection.
    pub(crate) fn gives_a_length(&self) -> bool {
        self.value("content-length").or(self.value("transfer-encoding")).is_some()
    }

    /// Reads the body of an answer that gives its length, without the lines between its chunks.
    pub(crate) fn read_body(&self, reader: &mut impl BufRead, body: &mut Vec<u8>) -> io::Result<()> {
        if self.value("transfer-encoding").is_none() {
            return reader.take(self.length()).read_to_end(body).map(drop);
        }
        while let (size @ 1.., _) = read_chunk_size(reader)? {
            reader.by_ref().take(size).read_to_end(body)?;
            reader.read_exact(&mut [0; 2])?;
        }
        Ok(())
    }

    fn length(&self) -> u64 {
        self.value("content-length").and_then(|length| length.trim().parse().ok()).unwrap_or(0)
    }

    /// If a server saw the body end later than the proxy does, it would take the next request's login for a part of it.
    fn has_a_certain_length(&self) -> bool {
        let is_about_it = |name: &str| {
            ["content-length", "transfer-encoding"].iter().any(|it| name.eq_ignore_ascii_case(it))
        };
        let is_a_length = |text: &str| !text.starts_with('+') && text.parse::<u64>().is_ok();
        match self.headers.iter().filter(|(name, _)| is_about_it(name)).count() {
            0 => true,
            1 => {
                self.value("content-length").is_some_and(is_a_length)
                    || self.value("transfer-encoding").is_some_and(|it| it.eq_ignore_ascii_case("chunked"))
            }
            _ => false,
        }
    }

    /// The head to send on. `own` is whole lines, which take the place of [`OWN_HEADERS`].
    fn rewritten(&self, target: &str, own: &str, login: Option<&Header>) -> Vec<u8> {
        let mut head = format!("{} {target} HTTP/1.{}\r\n{own}", self.method, self.version);
        head.extend(login.map(|Header { name, value }| format!("{name}: {value}\r\n")));
        let is_replaced = |name: &str| {
            OWN_HEADERS.contains(&name) || login.is_some_and(|it| it.name.eq_ignore_ascii_case(name))
        };
        let mut head = head.into_bytes();
        for (name, value) in self.headers.iter().filter(|(name, _)| !is_replaced(&name.to_lowercase())) {
            head.extend([name.as_bytes(), b": ", value, b"\r\n"].concat());
        }
        head.extend(b"\r\n");
        head
    }

    pub(crate) fn value(&self, name: &str) -> Option<&str> {
        str::from_utf8(&self.headers.iter().find(|(found, _)| found.eq_ignore_ascii_case(name))?.1).ok()
    }
}
