//! HTTP clients, each built when a request first needs it.

use std::error::Error;
use std::{env, io, iter};

use reqwest::{Client, Url, redirect};
use sidekeep_host::os;
use tokio::sync::OnceCell;

use crate::failure::Failure;
use crate::{address, limits};

#[derive(Default)]
pub(crate) struct Clients {
    /// A client is found by whether it ignores proxies, and then by whether it has the system's certificates.
    cells: [[OnceCell<Client>; 2]; 2],
}

impl Clients {
    pub async fn for_url(&self, url: &Url) -> Result<&Client, Failure> {
        let direct = address::is_loopback(url);
        let tls = url.scheme() == "https" || (!direct && http_proxy_needs_tls());
        let cell = &self.cells[usize::from(direct)][usize::from(tls)];
        cell.get_or_try_init(|| async {
            if !tls {
                return build(direct, tls);
            }
            // Reading the system's certificates would hold up every other session.
            let built = tokio::task::spawn_blocking(move || build(direct, tls)).await;
            built.map_err(|error| Failure::Tls(error.to_string()))?
        })
        .await
    }
}

fn http_proxy_needs_tls() -> bool {
    let proxies = ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"].map(env::var);
    proxies.iter().flatten().any(|proxy| proxy.starts_with("https://"))
}

fn build(direct: bool, tls: bool) -> Result<Client, Failure> {
    // This fails only if a provider is installed already.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but is small and quick to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = os::wait_for_slow_readers(Client::builder())
        .user_agent(concat!("sidekeep/", env!("CARGO_PKG_VERSION")))
        // The key and the conversation go to the configured address and no other.
        .redirect(redirect::Policy::none())
        .connect_timeout(limits::CONNECT);
    if direct {
        builder = builder.no_proxy();
    }
    if !tls {
        builder = builder.tls_certs_only([]);
    }
    builder.build().map_err(|error| Failure::Tls(root_cause(&error)))
}

/// Classifies an error that came before the answer's status.
pub(crate) fn no_answer(error: reqwest::Error) -> Failure {
    let error = error.without_url();
    if error.is_connect() && causes(&error).any(|cause| cause.is::<rustls::Error>()) {
        Failure::Tls(root_cause(&error))
    } else {
        Failure::Unreachable(root_cause(&error))
    }
}

/// Classifies an error in the answer's body.
pub(crate) fn broken(error: reqwest::Error) -> Failure {
    Failure::Broken(root_cause(&error.without_url()))
}

fn root_cause(error: &reqwest::Error) -> String {
    causes(error).last().map(ToString::to_string).unwrap_or_default()
}

fn causes(error: &reqwest::Error) -> impl Iterator<Item = &(dyn Error + 'static)> {
    iter::successors(Some(error as &(dyn Error + 'static)), |&error| {
        match error.downcast_ref::<io::Error>() {
            // Its `source` would skip the error that it wraps.
            Some(error) => error.get_ref().map(|inner| inner as &(dyn Error + 'static)),
            None => error.source(),
        }
    })
}
