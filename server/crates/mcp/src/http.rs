//! Carries messages to a server over Streamable HTTP, with its headers or its login.
//!
//! A request goes out a second time only after the server has turned it away unread: for a token that is no
//! longer good (401), or a session that it has forgotten (404).

use std::collections::HashMap;
use std::error::Error;
use std::sync::Arc;

use reqwest::header::{AUTHORIZATION, HeaderName, HeaderValue};
use reqwest::{RequestBuilder, StatusCode, redirect};
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, ServerJsonRpcMessage};
use rmcp::transport::auth::AuthError;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClient, StreamableHttpClientTransportConfig, StreamableHttpError,
    StreamableHttpPostResponse,
};
use rmcp::transport::{DynamicTransportError, StreamableHttpClientTransport};
use sidekeep_domain::McpEndpoint;
use sidekeep_protocol::VERSION;
use url::{Host, Url};

use crate::link::Failure;
use crate::masking::Masker;
use crate::post::{Events, bounded, post};
use crate::tokens::Tokens;
use crate::{Vault, limits};

type Headers = HashMap<HeaderName, HeaderValue>;
pub type HttpError = StreamableHttpError<reqwest::Error>;

const REDIRECTS: usize = 3;
/// The protocol gives these their values.
const OWN_HEADERS: [&str; 3] = ["accept", "last-event-id", "mcp-session-id"];

#[derive(Clone)]
pub struct Http {
    client: reqwest::Client,
    url: Url,
    headers: Headers,
    /// There are no tokens where the settings give an `Authorization` header.
    pub tokens: Option<Tokens>,
}

impl Http {
    /// The error is a phrase to print after the server's name.
    pub fn new(endpoint: &McpEndpoint, vault: &Vault, masker: &Masker) -> Result<Self, String> {
        let url = address(endpoint)?;
        let header = |(name, value): (&str, &str)| {
            let parsed = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value.trim()).ok());
            let (name, mut value) =
                parsed.ok_or_else(|| format!("has a header {name:?} that HTTP does not allow"))?;
            if OWN_HEADERS.contains(&name.as_str()) {
                return Err(format!("has a header {name:?}, which only the protocol may set"));
            }
            value.set_sensitive(true);
            Ok((name, value))
        };
        let headers = endpoint.headers.iter().map(header).collect::<Result<Headers, String>>()?;
        let tokens = (!headers.contains_key(&AUTHORIZATION))
            .then(|| Tokens::new(url.clone(), vault.clone(), masker.clone()));
        let client = client(&url).map_err(|error| format!("cannot be reached: {}", root_cause(&error)))?;
        Ok(Self { client, url, headers, tokens })
    }

    pub fn transport(&self) -> StreamableHttpClientTransport<Self> {
        let config = StreamableHttpClientTransportConfig::with_uri(self.url.as_str());
        StreamableHttpClientTransport::with_client(self.clone(), config.custom_headers(self.headers.clone()))
    }

    async fn with_token<T, F>(&self, send: impl Fn(Option<String>) -> F) -> Result<T, HttpError>
    where
        F: Future<Output = Result<T, HttpError>>,
    {
        let Some(tokens) = &self.tokens else { return send(None).await };
        let token = tokens.current().await;
        let mut error = match send(token.clone()).await {
            Ok(answer) => return Ok(answer),
            Err(error) => error,
        };
        if let (HttpError::AuthRequired(_), Some(stale)) = (&error, token)
            && let Some(fresh) = tokens.renew(stale).await.map_err(AuthError::TokenRefreshFailed)?
        {
            error = match send(Some(fresh)).await {
                Ok(answer) => return Ok(answer),
                Err(error) => error,
            };
        }
        if let HttpError::InsufficientScope(lack) = &error {
            tokens.want(lack.get_required_scope().unwrap_or_default()).await;
        }
        Err(error)
    }
}

/// But for a post, rmcp's own client does the work, and bounds each event at 16 MiB.
impl StreamableHttpClient for Http {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, HttpError> {
        let send = |token: Option<String>| {
            let request = self.client.post(&*uri).headers(headers.clone().into_iter().collect());
            post(token.into_iter().fold(request, RequestBuilder::bearer_auth), &message, session.as_deref())
        };
        let awaits_its_id = matches!(&message, ClientJsonRpcMessage::Request(sent) if !matches!(sent.request, ClientRequest::InitializeRequest(_)));
        match self.with_token(send).await? {
            // An error that names no request would leave this one waiting until its timeout.
            StreamableHttpPostResponse::Json(ServerJsonRpcMessage::Error(refusal), _)
                if awaits_its_id && refusal.id.is_none() =>
            {
                Err(HttpError::UnexpectedServerResponse(refusal.error.message))
            }
            response => Ok(response),
        }
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<(), HttpError> {
        self.with_token(|token| {
            self.client.delete_session(uri.clone(), session.clone(), token, headers.clone())
        })
        .await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<Events, HttpError> {
        let send = |token| {
            self.client.get_stream(uri.clone(), session.clone(), last_event.clone(), token, headers.clone())
        };
        self.with_token(send).await.map(bounded)
    }
}

/// Why a message did not get through.
pub struct Undelivered {
    pub failure: Failure,
    /// The server may have acted on it.
    pub may_have_arrived: bool,
}

impl Undelivered {
    /// Gives `None` for an error of another transport.
    pub fn of(error: &DynamicTransportError, server: &str, endpoint: Option<&McpEndpoint>) -> Option<Self> {
        let error = error.error.downcast_ref::<HttpError>()?;
        let has_own_header = has_authorization_header(endpoint?);
        let login = |need: &str| Failure::for_want_of_login(need, server, error.auth_challenge());
        let failure = match error {
            HttpError::AuthRequired(_) | HttpError::InsufficientScope(_) if has_own_header => {
                Failure::because("refused the Authorization header in its settings".to_owned())
            }
            HttpError::AuthRequired(_) => login("needs a login"),
            HttpError::InsufficientScope(lack) => login(&format!(
                "needs a login with more rights ({})",
                lack.get_required_scope().unwrap_or("it does not say which")
            )),
            HttpError::Auth(error) => Failure::because(format!(
                "could not renew its login ({error}). If that lasts, run `{}`",
                Failure::login_command(server)
            )),
            HttpError::Client(error) if error.is_connect() => {
                Failure::because(format!("cannot be reached: {}", root_cause(error)))
            }
            error => {
                // reqwest's own words name the address, which may hold a key.
                let cause =
                    if let HttpError::Client(error) = error { root_cause(error) } else { root_cause(error) };
                let failure = Failure::because(format!("gave no usable answer: {cause}"));
                return Some(Self { failure, may_have_arrived: true });
            }
        };
        Some(Self { failure, may_have_arrived: false })
    }
}

/// The error is a phrase to print after the server's name.
pub fn address(endpoint: &McpEndpoint) -> Result<Url, String> {
    match Url::parse(endpoint.url.trim()) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        Ok(_) => Err("needs a url that starts with http:// or https://".to_owned()),
        Err(error) => Err(format!("has no valid url: {error}")),
    }
}

pub fn has_authorization_header(endpoint: &McpEndpoint) -> bool {
    endpoint.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("authorization"))
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

pub fn install_tls() {
    // This fails only if it is installed already.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but is small and quick to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}

pub fn client(url: &Url) -> reqwest::Result<reqwest::Client> {
    install_tls();
    // Many servers send `/mcp` on to `/mcp/`. Headers and tokens go to the configured origin and no other.
    let origin = url.origin();
    let redirects = redirect::Policy::custom(move |attempt| {
        let keeps_the_request =
            [StatusCode::TEMPORARY_REDIRECT, StatusCode::PERMANENT_REDIRECT].contains(&attempt.status());
        match keeps_the_request && attempt.url().origin() == origin && attempt.previous().len() <= REDIRECTS {
            true => attempt.follow(),
            false => attempt.stop(),
        }
    });
    let mut builder = reqwest::Client::builder()
        .user_agent(format!("sidekeep/{VERSION}"))
        .redirect(redirects)
        .connect_timeout(limits::CONNECT);
    if is_loopback(url) {
        builder = builder.no_proxy();
        if url.scheme() == "http" {
            // Reading the system's certificates would only slow the start.
            builder = builder.tls_certs_only([]);
        }
    }
    builder.build()
}
