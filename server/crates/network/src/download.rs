//! Downloads a page through a proxy of its own, so that each redirect passes the same gate as a command would.

use std::error::Error;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::Arc;
use std::time::Instant;

use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderName, HeaderValue, LOCATION};
use reqwest::{Client, Proxy, redirect};
use sidekeep_host::random_id;
use url::Url;

use crate::gate::Gate;
use crate::server::Server;
use crate::{limits, proxy};

const WANTED: &str = "text/markdown, text/html;q=0.9, text/*;q=0.8, */*;q=0.5";

pub struct Download {
    /// Where the redirects led.
    pub url: Url,
    pub is_redirected: bool,
    pub status: u16,
    pub content_type: String,
    pub body: Vec<u8>,
    /// The body is only the start of what the server had.
    pub is_cut: bool,
}

/// The error is for the model.
pub fn parse_url(text: &str) -> Result<Url, String> {
    if text.len() > limits::URL {
        return Err(format!("the url is longer than {} bytes", limits::URL));
    }
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| "the url must be a whole address that starts with https:// or http://".to_owned())
}

/// Closes the gate however the download ends, so that no thread waits on for a verdict.
struct OpenGate(Arc<Gate>);

impl Drop for OpenGate {
    fn drop(&mut self) {
        self.0.close();
    }
}

/// The error is for the model. Dropping the future ends the download.
pub async fn download(url: Url, gate: Gate) -> Result<Download, String> {
    let open = OpenGate(Arc::new(gate));
    let (client, _server) =
        client(open.0.clone()).await.map_err(|error| format!("nothing was fetched: {error}"))?;
    let (gate, started) = (&open.0, Instant::now());
    let time_is_up = async {
        while let Some(left) = (limits::DOWNLOAD_TIME + gate.time_waited()).checked_sub(started.elapsed()) {
            tokio::time::sleep(left).await;
        }
    };
    let result = tokio::select! {
        result = get(&client, url) => result,
        () = time_is_up => Err(format!("the page did not arrive within {} s", limits::DOWNLOAD_TIME.as_secs())),
    };
    // The proxy's own answer to a plain request must not pass for the page.
    match (gate.notes().pop(), result) {
        (Some(note), _) => Err(note.trim_end_matches('.').to_owned()),
        (None, result) => result,
    }
}

async fn client(gate: Arc<Gate>) -> Result<(Client, Server), Box<dyn Error + Send + Sync>> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    // Other users of the machine can reach that port too.
    let authorization = format!("Bearer {}", random_id(32));
    let proxy = Proxy::all(format!("http://{}", listener.local_addr()?))?;
    let proxy = proxy.custom_http_auth(HeaderValue::from_str(&authorization)?);
    let serve = move |client: TcpStream| {
        proxy::serve(&gate, crate::client::Client::new(&client), Some(&authorization))
    };
    let server = Server::start(listener, serve)?;
    // This fails only if it is installed already.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but is small and quick to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = Client::builder()
        .user_agent(concat!("sidekeep/", env!("CARGO_PKG_VERSION")))
        .proxy(proxy)
        // The library would follow a redirect without the proxy's password.
        .redirect(redirect::Policy::none())
        .pool_max_idle_per_host(0);
    // Building it reads the system's certificates.
    Ok((tokio::task::spawn_blocking(|| builder.build()).await??, server))
}

async fn get(client: &Client, mut url: Url) -> Result<Download, String> {
    let failed = |error: reqwest::Error| root_cause(&error.without_url());
    for redirects in 0..=limits::REDIRECTS {
        let mut response = client.get(url.clone()).header(ACCEPT, WANTED).send().await.map_err(failed)?;
        let header = |name: HeaderName| {
            response.headers().get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
        };
        let (location, content_type) = (header(LOCATION), header(CONTENT_TYPE).unwrap_or_default());
        if let Some(location) = location.filter(|_| response.status().is_redirection()) {
            let next = url.join(&location).ok().and_then(|next| parse_url(next.as_str()).ok());
            url = next
                .ok_or_else(|| format!("the page redirects to {location:.200?}, which cannot be fetched"))?;
            continue;
        }
        let mut body = Vec::new();
        while body.len() <= limits::DOWNLOAD
            && let Some(piece) = response.chunk().await.map_err(failed)?
        {
            body.extend_from_slice(&piece);
        }
        let (status, is_cut) = (response.status().as_u16(), body.len() > limits::DOWNLOAD);
        body.truncate(limits::DOWNLOAD);
        return Ok(Download { url, is_redirected: redirects > 0, status, content_type, body, is_cut });
    }
    Err(format!("the page has too many redirects, more than {}", limits::REDIRECTS))
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    let cause = std::iter::successors(Some(error), |error| Error::source(*error)).last().unwrap_or(error);
    format!("the page could not be fetched: {cause}")
}
