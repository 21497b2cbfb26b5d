//! A server on the loopback that is both a proxy and every host behind it.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, OnceLock};
use std::thread;

use parking_lot::Mutex;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, KeyUsagePurpose};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

const TLS_HANDSHAKE: u8 = 0x16;

trait Stream: Read + Write {}
impl<T: Read + Write> Stream for T {}

/// A stream of which some has been read ahead.
struct Buffered<'a>(BufReader<&'a mut dyn Stream>);

impl Read for Buffered<'_> {
    fn read(&mut self, piece: &mut [u8]) -> io::Result<usize> {
        self.0.read(piece)
    }
}

impl Write for Buffered<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.get_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.get_mut().flush()
    }
}

#[derive(Clone)]
pub struct Web {
    pub port: u16,
    /// The head of each request, followed by its body.
    requests: Arc<Mutex<Vec<String>>>,
    /// Whole responses, by the path that they answer.
    pages: Arc<Mutex<BTreeMap<String, Vec<u8>>>>,
    tls: Arc<OnceLock<Arc<ServerConfig>>>,
}

impl Web {
    /// A path with no page is answered with `served PATH`.
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let web = Self {
            port: listener.local_addr().unwrap().port(),
            requests: Arc::default(),
            pages: Arc::default(),
            tls: Arc::default(),
        };
        let its_web = web.clone();
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let web = its_web.clone();
                thread::spawn(move || web.serve(&mut stream));
            }
        });
        web
    }

    /// From now on it speaks TLS as these hosts to whoever begins with that. It gives its authority's certificate.
    #[allow(deprecated, reason = "a test needs no post-quantum key exchange")]
    pub fn speak_tls(&self, names: &[&str]) -> String {
        let mut authority = CertificateParams::default();
        authority.distinguished_name.push(DnType::CommonName, "A test's authority");
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let (names, key) =
            (Vec::from_iter(names.iter().map(|name| name.to_string())), KeyPair::generate().unwrap());
        let certificate = CertificateParams::new(names).unwrap().signed_by(&key, &authority).unwrap();
        let key = PrivatePkcs8KeyDer::from(key.serialize_der()).into();
        let config =
            ServerConfig::builder().with_no_client_auth().with_single_cert(vec![certificate.into()], key);
        self.tls.set(config.unwrap().into()).unwrap();
        authority.pem()
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// `head` is the status, and any headers after it.
    pub fn page(&self, path: &str, head: &str, body: impl AsRef<[u8]>) {
        self.pages.lock().insert(path.to_owned(), response(head, body.as_ref()));
    }

    /// Answers with this body in two chunks.
    pub fn page_in_chunks(&self, path: &str, body: &str) {
        let (first, second) = body.split_at(body.len() / 2);
        let chunks = [first, second, ""].map(|chunk| format!("{:x}\r\n{chunk}\r\n", chunk.len())).concat();
        let head = "HTTP/1.1 200 OK\r\nConnection: close\r\nTransfer-Encoding: chunked";
        self.pages.lock().insert(path.to_owned(), format!("{head}\r\n\r\n{chunks}").into_bytes());
    }

    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().clone()
    }

    pub fn has_heard(&self, text: &str) -> bool {
        self.requests().iter().any(|request| request.contains(text))
    }

    fn serve(&self, stream: &mut dyn Stream) -> io::Result<()> {
        let mut reader = BufReader::new(stream);
        while reader.fill_buf()?.first().is_some_and(u8::is_ascii_uppercase) {
            let mut request = String::new();
            while !request.ends_with("\r\n\r\n") && reader.read_line(&mut request)? > 0 {}
            let head = request.to_lowercase();
            let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            reader.by_ref().take(length.unwrap_or(0)).read_to_string(&mut request)?;
            while head.contains("chunked")
                && !request.ends_with("\n0\r\n\r\n")
                && reader.read_line(&mut request)? > 0
            {}
            self.requests.lock().push(request.clone());
            if request.starts_with("CONNECT ") {
                reader.get_mut().write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
                continue;
            }
            let target = request.split(' ').nth(1).unwrap();
            let path = target.strip_prefix("http://").map_or(target, |rest| &rest[rest.find('/').unwrap()..]);
            let page = self.pages.lock().get(path).cloned();
            return reader.get_mut().write_all(
                &page.unwrap_or_else(|| response("200 OK", format!("served {path}\n").as_bytes())),
            );
        }
        let begins_tls = reader.buffer().first() == Some(&TLS_HANDSHAKE);
        let Some(config) = self.tls.get().filter(|_| begins_tls) else { return Ok(()) };
        let mut stream = StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), Buffered(reader));
        self.serve(&mut stream)?;
        stream.conn.send_close_notify();
        stream.flush()
    }
}

fn response(head: &str, body: &[u8]) -> Vec<u8> {
    [
        format!("HTTP/1.1 {head}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len()).as_bytes(),
        body,
    ]
    .concat()
}
