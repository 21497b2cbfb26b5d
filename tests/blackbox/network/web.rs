//! A server on the loopback that is both a proxy and every host behind it.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;

#[derive(Clone)]
pub struct Web {
    pub port: u16,
    /// The head of each request, followed by its body.
    requests: Arc<Mutex<Vec<String>>>,
    /// Whole responses, by the path that they answer.
    pages: Arc<Mutex<BTreeMap<String, Vec<u8>>>>,
}

impl Web {
    /// A path with no page is answered with `served PATH`.
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let web = Self {
            port: listener.local_addr().unwrap().port(),
            requests: Arc::default(),
            pages: Arc::default(),
        };
        let its_web = web.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let web = its_web.clone();
                thread::spawn(move || web.serve(&stream));
            }
        });
        web
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// `head` is the status, and any headers after it.
    pub fn page(&self, path: &str, head: &str, body: impl AsRef<[u8]>) {
        self.pages.lock().insert(path.to_owned(), response(head, body.as_ref()));
    }

    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().clone()
    }

    pub fn has_heard(&self, text: &str) -> bool {
        self.requests().iter().any(|request| request.contains(text))
    }

    fn serve(&self, mut stream: &TcpStream) -> io::Result<()> {
        let mut reader = BufReader::new(stream);
        // It speaks no TLS, so a tunnel that is used for that is closed.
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
                stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
                continue;
            }
            let target = request.split(' ').nth(1).unwrap();
            let path = target.strip_prefix("http://").map_or(target, |rest| &rest[rest.find('/').unwrap()..]);
            let page = self.pages.lock().get(path).cloned();
            return stream.write_all(
                &page.unwrap_or_else(|| response("200 OK", format!("served {path}\n").as_bytes())),
            );
        }
        Ok(())
    }
}

fn response(head: &str, body: &[u8]) -> Vec<u8> {
    [
        format!("HTTP/1.1 {head}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len()).as_bytes(),
        body,
    ]
    .concat()
}
