//! Gives each request its access token, and renews that with nobody present.
//!
//! The vault is read for every request, so a login or a renewal by another process counts at once.

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use parking_lot::Mutex;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, CredentialStore, InMemoryCredentialStore, OAuthClientConfig,
};
use url::Url;

use crate::http::{install_tls, root_cause};
use crate::masking::Masker;
use crate::vault::{Login, Vault};

/// A token is renewed this many seconds before it expires.
const MARGIN: u64 = 60;

#[derive(Clone)]
pub struct Tokens {
    url: Url,
    vault: Vault,
    masker: Masker,
    /// The access token that the masker learnt last.
    learnt: Arc<Mutex<Option<String>>>,
    renewing: Arc<tokio::sync::Mutex<()>>,
}

impl Tokens {
    pub fn new(url: Url, vault: Vault, masker: Masker) -> Self {
        Self { url, vault, masker, learnt: Arc::default(), renewing: Arc::default() }
    }

    /// Gives `None` if there is no login.
    pub async fn current(&self) -> Option<String> {
        let login = self.vault.login(&self.url)?;
        let token = self.access_token(&login)?;
        if !is_about_to_expire(&login) {
            return Some(token);
        }
        // The old one may still do. If not, its refusal brings another attempt, which reports its failure.
        Some(self.renew(token.clone()).await.ok().flatten().unwrap_or(token))
    }

    /// Gives a token in place of `stale`, or `None` if that takes a new login.
    pub async fn renew(&self, stale: String) -> Result<Option<String>, String> {
        let (tokens, renewing) = (self.clone(), self.renewing.clone().lock_owned().await);
        // The old refresh token is spent once it is sent, so an interrupt must not drop the answer.
        let renewal = tokio::spawn(async move {
            let _renewing = renewing;
            tokens.renew_under_lock(&stale).await
        });
        renewal.await.map_err(|error| error.to_string())?
    }

    /// Waits for a renewal that is under way.
    pub async fn settled(&self) {
        drop(self.renewing.lock().await);
    }

    /// Notes scopes for the next login. If that fails, the login only asks for too little once more.
    pub async fn want(&self, scopes: &str) {
        let Ok(_lock) = self.vault.lock_login(&self.url).await else { return };
        let Some(mut login) = self.vault.login(&self.url) else { return };
        let scopes: Vec<_> = scopes.split_whitespace().map(str::to_owned).collect();
        if login.wanted_scopes != scopes {
            login.wanted_scopes = scopes;
            self.vault.save_login(&self.url, &login).ok();
        }
    }

    async fn renew_under_lock(&self, stale: &str) -> Result<Option<String>, String> {
        let _lock = self.vault.lock_login(&self.url).await?;
        let Some(mut login) = self.vault.login(&self.url) else { return Ok(None) };
        let token = self.access_token(&login);
        if token.as_deref() != Some(stale) {
            return Ok(token);
        }
        if login.token("refresh_token").is_none() {
            return Ok(None);
        }
        match refresh(&self.url, &mut login).await {
            Ok(()) => self.vault.save_login(&self.url, &login).map(|()| self.access_token(&login)),
            Err(AuthError::AuthorizationRequired | AuthError::TokenRefreshRejected(_)) => {
                self.vault.forget_login(&self.url).map(|_| None)
            }
            Err(error) => Err(root_cause(&error)),
        }
    }

    fn access_token(&self, login: &Login) -> Option<String> {
        let token = login.token("access_token");
        if std::mem::replace(&mut *self.learnt.lock(), token.clone()) != token {
            self.masker.learn(|known| {
                login.secrets().for_each(|secret| known.add_credential(Vault::LABEL, &secret))
            });
        }
        token
    }
}

/// A company's authorization server may well have a private address. rmcp still refuses link-local ones, and
/// loopback unless the server itself is there.
pub async fn manager(url: &str) -> Result<AuthorizationManager, AuthError> {
    install_tls();
    AuthorizationManager::new_allowing_private_addresses(url).await
}

async fn refresh(url: &Url, login: &mut Login) -> Result<(), AuthError> {
    // rmcp names the resource by the address that it is given, unless it has looked the name up itself.
    let keeps_its_spelling =
        Url::parse(&login.resource).is_ok_and(|parsed| parsed.as_str() == login.resource);
    let mut manager = manager(if keeps_its_spelling { &login.resource } else { url.as_str() }).await?;
    if !keeps_its_spelling {
        manager.resolve_metadata().await?;
    }
    let store = InMemoryCredentialStore::new();
    store.save(login.credentials.clone()).await?;
    manager.set_credential_store(store.clone());
    manager.set_metadata(login.metadata.clone());
    let mut client = OAuthClientConfig::new(&login.credentials.client_id, url.as_str());
    client.client_secret.clone_from(&login.client_secret);
    manager.configure_client(client)?;
    manager.refresh_token().await?;
    login.credentials = store.load().await?.ok_or(AuthError::AuthorizationRequired)?;
    Ok(())
}

fn is_about_to_expire(login: &Login) -> bool {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    let life = login.field("expires_in").as_u64().zip(login.credentials.token_received_at);
    life.is_some_and(|(life, received)| now.saturating_sub(received) >= life - MARGIN.min(life / 2))
}
