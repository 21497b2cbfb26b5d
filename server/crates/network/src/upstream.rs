//! The user's own proxy, through which ours then goes.

use std::io::{self, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::percent_decode_str;
use rustls::ClientConfig;
use url::Url;

use crate::address::Target;
use crate::end::{End, Io};
use crate::limits;
use crate::proxy::read_to_blank_line;
use crate::tls::Tls;

pub struct Upstream {
    url: Url,
}

impl Upstream {
    /// The error does not quote the address, which may hold a password.
    pub fn parse(text: &str) -> io::Result<Self> {
        let text = if text.contains("://") { text.to_owned() } else { format!("http://{text}") };
        let url =
            Url::parse(&text).map_err(|error| io::Error::other(format!("its address is wrong ({error})")))?;
        match url.scheme() {
            "http" | "https" | "socks5" | "socks5h" => Ok(Self { url }),
            other => {
                Err(io::Error::other(format!("only http, https and socks5 proxies can be used, not {other}")))
            }
        }
    }

    pub fn speaks_http(&self) -> bool {
        matches!(self.url.scheme(), "http" | "https")
    }

    /// `trust` is asked only for a proxy that speaks TLS.
    pub fn connect(&self, trust: impl FnOnce() -> io::Result<Arc<ClientConfig>>) -> io::Result<Box<dyn End>> {
        let port = self.url.port_or_known_default().unwrap_or(1080);
        let name = self.url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let stream: Box<dyn End> = Box::new(connect_to_any((name, port).to_socket_addrs()?.collect())?);
        if self.url.scheme() != "https" {
            return Ok(stream);
        }
        Ok(Box::new(Tls::connect(stream, name, trust()?)?))
    }

    /// Has the proxy join a new connection to it to the target.
    pub fn tunnel(&self, stream: &dyn End, target: &Target) -> io::Result<()> {
        stream.socket().set_read_timeout(Some(limits::HANDSHAKE))?;
        self.ask_for(stream, target)?;
        stream.socket().set_read_timeout(None)
    }

    /// Asks for a tunnel, and reads no more than the proxy's own answer.
    pub fn ask_for(&self, stream: &dyn End, target: &Target) -> io::Result<()> {
        if self.speaks_http() { self.ask_by_http(stream, target) } else { self.ask_by_socks(stream, target) }
    }

    /// Gives the header as a whole line, or no text if the address has no login.
    pub fn authorization_header(&self) -> String {
        let header = |(user, password): (Vec<u8>, Vec<u8>)| {
            format!("Proxy-Authorization: Basic {}\r\n", BASE64_STANDARD.encode([user, password].join(&b':')))
        };
        self.login().map(header).unwrap_or_default()
    }

    fn login(&self) -> Option<(Vec<u8>, Vec<u8>)> {
        let decoded = |text: &str| percent_decode_str(text).collect();
        let (user, password) = (self.url.username(), self.url.password().unwrap_or_default());
        (!user.is_empty() || !password.is_empty()).then(|| (decoded(user), decoded(password)))
    }

    fn ask_by_http(&self, stream: &dyn End, target: &Target) -> io::Result<()> {
        let login = self.authorization_header();
        stream.send(format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{login}\r\n").as_bytes())?;
        // What follows the head is the host's, and must be left unread.
        let head = read_to_blank_line(&mut BufReader::with_capacity(1, Io(stream)))?;
        let head = String::from_utf8_lossy(&head);
        match head.split_whitespace().nth(1) {
            Some(status) if status.starts_with('2') => Ok(()),
            _ => Err(io::Error::other(format!(
                "it answered {:.100?}",
                head.lines().next().unwrap_or_default()
            ))),
        }
    }

    /// The messages are those of RFC 1928 and, for the login, RFC 1929.
    fn ask_by_socks(&self, stream: &dyn End, target: &Target) -> io::Result<()> {
        let exchange = |message: &[u8], length: usize| {
            let (mut stream, mut answer) = (Io(stream), vec![0; length]);
            stream.write_all(message).and_then(|()| stream.read_exact(&mut answer)).map(|()| answer)
        };
        let counted = |bytes: &[u8]| {
            let length = u8::try_from(bytes.len()).map_err(|_| io::Error::other("the login is too long"))?;
            Ok::<_, io::Error>([&[length], bytes].concat())
        };
        let login = self.login();
        let methods: &[u8] = if login.is_some() { &[5, 2, 0, 2] } else { &[5, 1, 0] };
        let is_admitted = match (exchange(methods, 2)?[1], login) {
            (0, _) => true,
            (2, Some((user, password))) => {
                exchange(&[vec![1], counted(&user)?, counted(&password)?].concat(), 2)?[1] == 0
            }
            _ => false,
        };
        if !is_admitted {
            return Err(io::Error::other("it refused the login"));
        }
        let name = counted(target.name.trim_matches(['[', ']']).as_bytes())?;
        let answer = exchange(&[vec![5, 1, 0, 3], name, target.port.to_be_bytes().to_vec()].concat(), 5)?;
        let rest_of_address = match (answer[1], answer[3]) {
            (0, 1) => 3,
            (0, 4) => 15,
            (0, _) => usize::from(answer[4]),
            (code, _) => return Err(io::Error::other(format!("it answered with the SOCKS error {code}"))),
        };
        exchange(&[], rest_of_address + 2).map(drop)
    }
}

/// IPv4 comes first, since a network that drops IPv6 in silence would cost a wait for each address.
pub fn connect_to_any(mut addresses: Vec<SocketAddr>) -> io::Result<TcpStream> {
    addresses.sort_by_key(SocketAddr::is_ipv6);
    let mut first_error = None;
    for address in addresses {
        match TcpStream::connect_timeout(&address, limits::CONNECT) {
            Ok(stream) => return Ok(stream),
            Err(error) => _ = first_error.get_or_insert(error),
        }
    }
    Err(first_error.unwrap_or_else(|| io::Error::other("the name has no address")))
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn a_socks_proxy_gets_the_login_and_the_name_and_the_tunnel_starts_after_its_answer() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let upstream =
            Upstream::parse(&format!("socks5h://u:p%40@{}", listener.local_addr().unwrap())).unwrap();
        let server = std::thread::spawn(move || {
            let (mut stream, _) = listener.accept().unwrap();
            let steps: [(&[u8], &[u8]); 3] = [
                (b"\x05\x02\x00\x02", b"\x05\x02"),
                (b"\x01\x01u\x02p@", b"\x01\x00"),
                (b"\x05\x01\x00\x03\x06a.test\x01\xbb", b"\x05\x00\x00\x01\0\0\0\0\0\0hello"),
            ];
            for (expected, answer) in steps {
                let mut heard = vec![0; expected.len()];
                stream.read_exact(&mut heard).unwrap();
                assert_eq!(heard, expected);
                stream.write_all(answer).unwrap();
            }
        });
        let stream = upstream.connect(|| unreachable!("it speaks no TLS")).unwrap();
        upstream.tunnel(&*stream, &Target::parse("a.test:443").unwrap()).unwrap();
        assert_eq!(io::read_to_string(Io(&*stream)).unwrap(), "hello");
        server.join().unwrap();
    }
}
