//! Decides which requests to a registry's host get its login.
//!
//! The package managers send a login with the registry's own paths, and with any download on that host which the
//! registry points them to. The proxy cannot tell a package manager from another program, so it checks that the registry
//! does point there.

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, BufRead, BufReader, Read};
use std::net::SocketAddr;

use parking_lot::Mutex;
use url::{Position, Url};

use crate::end::{End, Io};
use crate::gate::{Connection, Gate, Purpose};
use crate::listings::{self, Kind};
use crate::logins::{Header, Login, Registry, is_no_login};
use crate::proxy::{Head, copy_body, read_to_blank_line};
use crate::server::copy;
use crate::{limits, paths};

/// With one of these, some servers act on another method or path than the request's own.
const OVERRIDES: [&str; 6] = [
    "x-forwarded-uri",
    "x-http-method",
    "x-http-method-override",
    "x-method-override",
    "x-original-url",
    "x-rewrite-url",
];

/// The paths that registries have pointed to during one command. Each has the host, and the path of that registry.
#[derive(Default)]
pub struct PointedTo(Mutex<BTreeMap<(String, String), String>>);

/// One connection to a registry with a login.
pub struct LoginUse<'a> {
    gate: &'a Gate,
    pub registry: &'a Registry,
    purpose: Purpose,
    peer: Option<SocketAddr>,
    /// The requests that have had no answer yet.
    sent: Mutex<VecDeque<Sent<'a>>>,
}

struct Sent<'a> {
    target: String,
    wants_no_body: bool,
    login: Option<&'a Login>,
    lies_outside: bool,
}

impl PointedTo {
    fn by(&self, registry: &Registry, file: &str) -> Option<String> {
        let (known, authority) = (self.0.lock(), registry.authority());
        let by_a_pattern = || {
            let found =
                known.iter().find(|((host, path), _)| *host == authority && listings::names(path, file));
            found.map(|(_, index)| index)
        };
        known.get(&(authority.clone(), file.to_owned())).or_else(by_a_pattern).cloned()
    }
}

impl<'a> LoginUse<'a> {
    pub fn on(gate: &'a Gate, connection: &'a Connection, purpose: Purpose) -> Option<Self> {
        let (registry, peer) = (connection.registry.as_ref()?, connection.stream.socket().peer_addr().ok());
        Some(Self { gate, registry, purpose, peer, sent: Mutex::default() })
    }

    /// Call this once for each request, before it is sent. One that could change the registry gets no header, and
    /// neither does one with a login of its own.
    pub fn header_for(&self, head: &Head, target: &str) -> Option<&'a Header> {
        let only_reads = matches!(head.method.as_str(), "GET" | "HEAD")
            && !head.headers.iter().any(|(name, _)| OVERRIDES.contains(&name.to_ascii_lowercase().as_str()));
        let found = only_reads.then(|| self.login_for(target.split('?').next().unwrap_or_default()));
        let login = found.flatten().filter(|login| head.value(&login.header.name).is_none_or(is_no_login));
        let (wants_no_body, lies_outside) = (head.method == "HEAD", matches!(found, Some(None)));
        self.sent.lock().push_back(Sent { target: target.to_owned(), wants_no_body, login, lies_outside });
        login.map(|login| &login.header)
    }

    /// Copies the server's answers to the client. Each body's length is followed, or a package could pose as a redirect.
    pub fn pass_answers(&self, server: &dyn End, client: &dyn End) -> io::Result<()> {
        let mut reader = BufReader::with_capacity(32 << 10, Io(server));
        while !reader.fill_buf()?.is_empty() {
            let bytes = read_to_blank_line(&mut reader)?;
            let (status, head) = Head::of_an_answer(&bytes)?;
            let sent = if status < 200 { None } else { self.sent.lock().pop_front() };
            sent.iter().for_each(|sent| self.take_note(sent, status, &head));
            client.send(&bytes)?;
            let has_no_body = matches!(status, 100 | 102..200 | 204 | 304);
            if has_no_body || sent.is_some_and(|sent| sent.wants_no_body) {
                continue;
            }
            if !head.gives_a_length() {
                return copy(reader, client);
            }
            copy_body(&head, &mut reader, client)?;
        }
        Ok(())
    }

    fn take_note(&self, sent: &Sent, status: u16, head: &Head) {
        if sent.lies_outside && matches!(status, 401 | 403 | 404) {
            self.gate.note(format!(
                "The user's login for {} goes only to its registry and to the files that this lists, so a request \
                 had none.",
                self.registry.authority()
            ));
        }
        let next = head.value("location").and_then(|next| self.registry.url(&sent.target)?.join(next).ok());
        if let Some((login, next)) = sent.login.zip(next).filter(|_| matches!(status, 300..400)) {
            self.remember(login, &[next]);
        }
    }

    fn login_for(&self, path: &str) -> Option<&'a Login> {
        let mut logins = self.gate.settings().logins.of(self.registry);
        let covering = logins.iter().rev().copied().filter(|login| login.covers(path));
        if let Some(nearest) = covering.max_by_key(|login| login.folder().len()) {
            return Some(nearest);
        }
        let file = paths::plain(path)?;
        let file = listings::as_listed(&file);
        if let Some(index) = self.gate.pointed_to.by(self.registry, file) {
            return logins.into_iter().find(|login| login.path == index);
        }
        logins.truncate(limits::INDEXES);
        logins.into_iter().find(|login| {
            listings::pages_for(&login.path, file).into_iter().any(|(kind, page)| {
                let listed = self.remember(login, &self.files_on(login, kind, &page).unwrap_or_default());
                listed.iter().any(|listed| listings::names(listed, file))
            })
        })
    }

    /// Gives the plain paths of those files that are on this host.
    fn remember(&self, login: &Login, files: &[Url]) -> Vec<String> {
        let here = files.iter().filter(|file| self.registry.is_the_host_of(file));
        let listed: Vec<_> = here.filter_map(|file| paths::plain(file.path())).collect();
        let mut known = self.gate.pointed_to.0.lock();
        if known.len() > limits::LISTED_FILES {
            known.clear();
        }
        for path in &listed {
            let key = (self.registry.authority(), listings::as_listed(path).to_owned());
            known.insert(key, login.path.clone());
        }
        listed
    }

    fn files_on(&self, login: &Login, kind: Kind, page: &str) -> Option<Vec<Url>> {
        let mut page = self.registry.url(page).filter(|page| login.covers(page.path()))?;
        for _ in 0..limits::REDIRECTS {
            let (status, head, body) = self.get(&page, &login.header, kind).ok()?;
            if status == 200 {
                return Some(kind.files_on(&page, &body));
            }
            let next = page.join(head.value("location")?).ok();
            page = next.filter(|next| self.registry.is_the_host_of(next))?;
        }
        None
    }

    fn get(&self, page: &Url, login: &Header, kind: Kind) -> io::Result<(u16, Head, Vec<u8>)> {
        let connection = self.gate.connect_again(self.registry, self.purpose, self.peer)?;
        let authority = self.registry.authority();
        let (origin, for_the_proxy) = connection.for_the_users_proxy(&authority);
        let request = format!(
            "GET {origin}{} HTTP/1.1\r\nHost: {authority}\r\n{for_the_proxy}{}: {}\r\nAccept: {}\r\n\
             Accept-Encoding: identity\r\nUser-Agent: Sidekeep\r\nConnection: close\r\n\r\n",
            &page[Position::BeforePath..Position::AfterQuery],
            login.name,
            login.value,
            kind.media_type()
        );
        let server = &*connection.stream;
        server.socket().set_read_timeout(Some(limits::HANDSHAKE))?;
        server.send(request.as_bytes())?;
        let mut reader = BufReader::new(Io(server).take(limits::LISTING));
        let (status, head) = Head::of_an_answer(&read_to_blank_line(&mut reader)?)?;
        let mut body = Vec::new();
        if head.gives_a_length() {
            head.read_body(&mut reader, &mut body)?;
        } else {
            reader.read_to_end(&mut body)?;
        }
        Ok((status, head, body))
    }
}
