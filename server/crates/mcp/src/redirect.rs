//! The page on this machine to which a browser comes back from a login.

use std::io;
use std::net::Ipv4Addr;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;
use url::Url;

const REQUEST_BYTES: u64 = 64 << 10;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
const CONNECTIONS: usize = 64;

pub struct Redirect {
    listener: TcpListener,
    pub url: Url,
}

impl Redirect {
    pub async fn listen(port: Option<u16>) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port.unwrap_or(0))).await?;
        // A fixed port belongs to a client that was registered by hand, and other agents register this name.
        let host = if port.is_some() { "localhost" } else { "127.0.0.1" };
        let url = format!("http://{host}:{}/callback", listener.local_addr()?.port());
        Ok(Self { listener, url: Url::parse(&url).map_err(io::Error::other)? })
    }

    /// Gives the first address that a browser asks for with this `state`. Any program here can connect, and
    /// browsers open connections that they never use, so no other request ends or holds up the wait.
    pub async fn arrival(&self, state: &str) -> io::Result<Url> {
        let mut visits = FuturesUnordered::new();
        loop {
            tokio::select! {
                accepted = self.listener.accept(), if visits.len() < CONNECTIONS => {
                    visits.push(timeout(REQUEST_TIMEOUT, self.serve(accepted?.0, state)));
                }
                Some(visit) = visits.next() => {
                    if let Ok(Some(url)) = visit {
                        return Ok(url);
                    }
                }
            }
        }
    }

    async fn serve(&self, mut stream: TcpStream, state: &str) -> Option<Url> {
        let mut lines = BufReader::new((&mut stream).take(REQUEST_BYTES)).lines();
        let first = lines.next_line().await.ok()??;
        while !lines.next_line().await.ok()??.is_empty() {}
        let asked = self.url.join(first.split(' ').nth(1)?).ok();
        let asked = asked.filter(|url| parameter(url, "state").is_some_and(|given| given == state));
        let (status, text) = match asked {
            Some(_) => {
                ("200 OK", "Sidekeep has the answer. You can close this page, and go back to the terminal.")
            }
            None => ("404 Not Found", "This is not the login that Sidekeep is waiting for."),
        };
        let head = format!("HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nConnection: close");
        let page = format!("{head}\r\nContent-Length: {}\r\n\r\n{text}", text.len());
        stream.write_all(page.as_bytes()).await.ok();
        asked
    }
}

pub fn parameter(url: &Url, name: &str) -> Option<String> {
    url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}
