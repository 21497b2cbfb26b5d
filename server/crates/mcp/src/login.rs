//! A person's login to a server, by OAuth's authorization code with PKCE.

use std::path::Path;

use rmcp::transport::auth::{
    AuthError, AuthorizationCallback, AuthorizationManager, AuthorizationMetadata, CredentialStore,
    InMemoryCredentialStore, OAuthClientConfig,
};
use sidekeep_domain::{McpOauth, McpServer};
use tokio::time::timeout;
use url::Url;

use crate::http::{address, client, has_authorization_header, is_loopback, root_cause};
use crate::masking::Masker;
use crate::redirect::{Redirect, parameter};
use crate::variables::fill;
use crate::vault::{Login, Vault};
use crate::{Server, Surroundings, limits, tokens};

/// A login that waits for the person to visit its address.
pub struct PendingLogin {
    pub address: Url,
    server: Url,
    manager: AuthorizationManager,
    store: InMemoryCredentialStore,
    metadata: AuthorizationMetadata,
    client_secret: Option<String>,
    redirect: Redirect,
    vault: Vault,
    masker: Masker,
}

impl PendingLogin {
    /// Gives `None` for a server that takes no login. The error is a phrase to print after the server's name.
    pub async fn begin(
        settings: &McpServer,
        root: &Path,
        surroundings: &Surroundings,
    ) -> Result<Option<Self>, String> {
        let masker = Masker::default();
        let filled = fill(settings, root, surroundings, &masker).map_err(|failure| failure.reason)?;
        let Some(endpoint) = filled.server.endpoint() else { return Ok(None) };
        if has_authorization_header(endpoint) {
            return Ok(None);
        }
        let url = address(endpoint)?;
        // Its refusal says where to log in, and for what.
        let failure =
            Server::new(settings.clone(), root).start_and_list(surroundings, limits::CONNECT).await.err();
        let is_refused = failure.as_ref().is_some_and(|failure| failure.awaits_login);
        let earlier = surroundings.vault.login(&url);
        if let Some(failure) = failure.as_ref().filter(|_| !is_refused && earlier.is_none()) {
            return Err(failure.reason.clone());
        }
        let challenge = failure.and_then(|failure| failure.challenge).filter(|said| !said.is_empty());
        let failed = |error: AuthError| {
            masker.cut_and_redact(format!("cannot be logged in to: {}", explain(&error)), limits::ERROR_TEXT)
        };

        let mut manager = tokens::manager(url.as_str()).await.map_err(failed)?;
        let expects_login = is_refused || earlier.is_some();
        let metadata = match manager.resolve_metadata_from_challenge(challenge.as_deref()).await {
            Ok(found) if expects_login || found.source.is_discovered() => found.metadata,
            Err(error) if expects_login => {
                metadata_of_an_older_server(&url, &error).await.ok_or_else(|| failed(error))?
            }
            _ => return Ok(None),
        };
        let is_private = |address: &&str| {
            Url::parse(address)
                .is_ok_and(|url| url.scheme() == "https" || url.scheme() == "http" && is_loopback(&url))
        };
        if ![url.as_str(), &metadata.authorization_endpoint, &metadata.token_endpoint].iter().all(is_private)
        {
            return Err("cannot be logged in to without https, since others could read its tokens".to_owned());
        }
        let store = InMemoryCredentialStore::new();
        manager.set_credential_store(store.clone());
        manager.set_metadata(metadata.clone());

        let oauth = &endpoint.oauth;
        let redirect = Redirect::listen(oauth.callback_port).await;
        let redirect = redirect
            .map_err(|error| format!("cannot be logged in to: its callback port cannot be used: {error}"))?;
        let scopes = scopes(&manager, oauth, earlier).await;
        let scopes: Vec<_> = scopes.iter().map(String::as_str).collect();
        let client = match &oauth.client_id {
            Some(id) => {
                let mut client = OAuthClientConfig::new(id, redirect.url.as_str());
                client.client_secret = oauth.client_secret.as_ref().map(|secret| secret.expose().to_owned());
                manager.configure_client(client.clone()).map(|()| client)
            }
            None if metadata.registration_endpoint.is_none() => {
                return Err(
                    "takes only clients that are registered with it. Register one, and give its id as \
                    oauth.client_id in config.toml, or oauth.clientId in a JSON file"
                        .to_owned(),
                );
            }
            None => manager.register_client("Sidekeep", redirect.url.as_str(), &scopes).await,
        };
        let client_secret = client.map_err(failed)?.client_secret;
        let address = manager.get_authorization_url(&scopes).await.map_err(failed)?;
        let address = Url::parse(&address).map_err(|error| failed(error.into()))?;
        let vault = surroundings.vault.clone();
        Ok(Some(Self {
            address,
            server: url,
            manager,
            store,
            metadata,
            client_secret,
            redirect,
            vault,
            masker,
        }))
    }

    /// A browser on another machine cannot come back here, so the person may paste the address at which it ended.
    pub async fn finish(self, pasted: impl Future<Output = String>) -> Result<(), String> {
        let state = parameter(&self.address, "state").unwrap_or_default();
        let arrival = async {
            tokio::select! {
                arrived = self.redirect.arrival(&state) => arrived.map_err(|error| error.to_string()),
                pasted = pasted => Url::parse(pasted.trim()).map_err(|error| format!("that is no address: {error}")),
            }
        };
        let late = || format!("nobody logged in within {} minutes", limits::LOGIN.as_secs() / 60);
        let arrived = timeout(limits::LOGIN, arrival).await.map_err(|_| late())??;
        if let Some(error) = parameter(&arrived, "error") {
            let why = parameter(&arrived, "error_description").unwrap_or(error);
            return Err(self
                .masker
                .cut_and_redact(format!("the login was refused: {why}"), limits::ERROR_TEXT));
        }
        let exchange = async {
            let back = AuthorizationCallback::from_redirect_url(arrived.as_str())?;
            self.manager
                .exchange_code_for_token_with_issuer(&back.code, &back.csrf_token, back.issuer.as_deref())
                .await?;
            self.store.load().await?.ok_or(AuthError::AuthorizationRequired)
        };
        let credentials = exchange
            .await
            .map_err(|error| self.masker.cut_and_redact(explain(&error), limits::ERROR_TEXT))?;
        let login = Login {
            credentials,
            client_secret: self.client_secret,
            metadata: self.metadata,
            resource: parameter(&self.address, "resource").unwrap_or_else(|| self.server.to_string()),
            wanted_scopes: Vec::new(),
        };
        let _lock = self.vault.lock_login(&self.server).await?;
        self.vault.save_login(&self.server, &login)
    }
}

/// Forgets a server's login and its inputs, and says whether there were any.
pub async fn log_out(settings: &McpServer, root: &Path, surroundings: &Surroundings) -> Result<bool, String> {
    let vault = &surroundings.vault;
    let filled = fill(settings, root, surroundings, &Masker::default()).ok();
    let url = filled.and_then(|filled| address(filled.server.endpoint()?).ok());
    let mut had_a_login = false;
    if let Some(url) = url {
        let _lock = vault.lock_login(&url).await?;
        had_a_login = vault.forget_login(&url)?;
    }
    Ok(vault.forget_inputs(root, &settings.name)? || had_a_login)
}

/// In the protocol's version of March 2025, a server is its own authorization server, and the metadata at its
/// root may name an issuer further down. rmcp refuses that, though such an issuer can pose as no other origin's.
async fn metadata_of_an_older_server(server: &Url, error: &AuthError) -> Option<AuthorizationMetadata> {
    let is_its_own = |issuer: &str| Url::parse(issuer).is_ok_and(|issuer| issuer.origin() == server.origin());
    if !matches!(error, AuthError::AuthorizationServerMismatch { expected_issuer, .. } if is_its_own(expected_issuer))
    {
        return None;
    }
    let request = client(server).ok()?.get(server.join("/.well-known/oauth-authorization-server").ok()?);
    let (mut response, mut body) = (request.timeout(limits::CONNECT).send().await.ok()?, Vec::new());
    while let Some(chunk) = response.chunk().await.ok()?.filter(|_| body.len() < limits::METADATA) {
        body.extend_from_slice(&chunk);
    }
    let metadata: AuthorizationMetadata = serde_json::from_slice(&body).ok()?;
    metadata.issuer.as_deref().is_some_and(is_its_own).then_some(metadata)
}

/// Gives the scopes in the settings, or else what the server asks for and what it has granted or missed before.
async fn scopes(manager: &AuthorizationManager, oauth: &McpOauth, earlier: Option<Login>) -> Vec<String> {
    if !oauth.scopes.is_empty() {
        return oauth.scopes.clone();
    }
    let mut scopes = manager.select_initial_scopes(&[]).await;
    for scope in
        earlier.into_iter().flat_map(|login| [login.credentials.granted_scopes, login.wanted_scopes].concat())
    {
        if !scopes.contains(&scope) {
            scopes.push(scope);
        }
    }
    scopes
}

fn explain(error: &AuthError) -> String {
    let (said, cause) = (error.to_string(), root_cause(error));
    if said.contains(&cause) { said } else { format!("{said}: {cause}") }
}
