//! What the proxy and `fetch` read. Nothing here opens a connection.

use std::io::{self, Read};
use std::net::TcpStream;
use std::path::Path;
use std::sync::Mutex;

use sidekeep_network::parsers::{
    End, Head, Target, Upstream, copy_body, exemptions_in, proxy_in, settings_in, targets_in, urls_in,
    without_login,
};
use sidekeep_network::{Download, parse_url};
use sidekeep_tools::parsers::page_as_text;

/// No field can break a line of the request that is passed on, and its body is passed on as it came, with nothing of
/// the request that follows it.
pub fn request(input: &[u8]) -> bool {
    let mut rest = input;
    let Ok(head) = Head::read(&mut rest) else { return false };
    let headers = head.headers.iter().flat_map(|(name, value)| [name.as_bytes(), value]);
    for field in headers.chain([head.method.as_bytes(), head.target.as_bytes()]) {
        assert!(!field.iter().any(|byte| b"\r\n\0".contains(byte)), "{field:?}");
    }
    Target::parse(&head.target).iter().for_each(has_one_spelling);

    let pass_on = |mut body: &[u8]| {
        let server = Peer::default();
        (copy_body(&head, &mut body, &server).is_ok(), server.sent.into_inner().unwrap())
    };
    let (is_whole, passed_on) = pass_on(rest);
    assert!(rest.starts_with(&passed_on));
    if is_whole && passed_on.len() < rest.len() {
        assert_eq!(pass_on(&[rest, b"GET http://other.test/ HTTP/1.1\r\n\r\n"].concat()).1, passed_on);
    }
    is_whole
}

/// The input is what the user's own proxy answers, in HTTP or in SOCKS. What follows its answer is left for the tunnel.
pub fn upstream(input: &[u8]) -> bool {
    let target = Target::new("a.test", 443).unwrap();
    let check = |address: &&str| {
        let ask = |answer| {
            let proxy = Peer { unread: Mutex::new(answer), ..Peer::default() };
            Upstream::parse(address).unwrap().ask_for(&proxy, &target).ok()?;
            Some(proxy.unread.into_inner().unwrap().len())
        };
        let Some(left) = ask(input) else { return false };
        let used = input.len() - left;
        assert_eq!([ask(&input[..used]), ask(&input[..used - 1])], [Some(0), None]);
        true
    };
    ["http://proxy.test", "socks5://proxy.test", "socks5://me:word@proxy.test"]
        .into_iter()
        .filter(check)
        .count()
        > 0
}

/// The far end of a connection, in memory.
#[derive(Default)]
struct Peer<'a> {
    unread: Mutex<&'a [u8]>,
    sent: Mutex<Vec<u8>>,
}

impl End for Peer<'_> {
    fn receive(&self, piece: &mut [u8]) -> io::Result<usize> {
        self.unread.lock().unwrap().read(piece)
    }

    fn send(&self, bytes: &[u8]) -> io::Result<()> {
        self.sent.lock().unwrap().extend(bytes);
        Ok(())
    }

    fn socket(&self) -> &TcpStream {
        unreachable!("no parser needs the socket")
    }
}

/// The input is a package manager's file, a host or a variable. Each host has one spelling, and a proxy loses its login.
pub fn hosts(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let files = [".npmrc", "pyproject.toml", "pom.xml", "build.gradle"];
    let settings = files.map(|file| settings_in(Path::new(file), &text)).join("\n");
    let named: Vec<_> = targets_in(&settings).collect();
    assert!(urls_in(&settings).all(|url| url.has_host()));
    named.iter().chain(&Target::new(&text, 80)).for_each(has_one_spelling);

    exemptions_in(&text);
    let proxy = proxy_in(&text).and_then(|address| Upstream::parse(&address).ok());
    assert!(proxy.is_none_or(|proxy| proxy.authorization_header().lines().count() <= 1));
    let address = format!("http://me:{text}@proxy.test:8080");
    assert_eq!(without_login("https_proxy", &address).as_deref(), Some("http://proxy.test:8080"));
    let options = without_login("JAVA_OPTS", &text);
    assert_eq!(options.and_then(|options| without_login("JAVA_OPTS", &options)), None);
    !named.is_empty()
}

fn has_one_spelling(target: &Target) {
    assert_eq!(Target::parse(&target.to_string()).as_ref(), Ok(target));
}

/// Nothing more than that a page of any form becomes text, or is refused.
pub fn page(input: &[u8]) -> bool {
    let (url, content_type) = (parse_url("http://a.test/").unwrap(), "text/html".to_owned());
    let body = input.to_vec();
    page_as_text(&Download { url, is_redirected: false, status: 200, content_type, body, is_cut: false })
        .is_ok()
}
