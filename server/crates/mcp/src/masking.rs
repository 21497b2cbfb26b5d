//! Keeps the secrets that a server was given out of what it says.

use std::sync::Arc;

use parking_lot::Mutex;
use sidekeep_domain::McpServer;
use sidekeep_secrets::{Known, Redactor};

use crate::Vault;

/// Its clones know the same secrets.
#[derive(Clone, Default)]
pub struct Masker(Arc<Mutex<Arc<Known>>>);

impl Masker {
    pub fn learn(&self, learn: impl FnOnce(&mut Known)) {
        learn(Arc::make_mut(&mut self.0.lock()));
    }

    /// Gives at most about `bytes` of `text`, without secrets. What a cut leaves of one is still found.
    pub fn cut_and_redact(&self, mut text: String, bytes: usize) -> String {
        let kept = text.floor_char_boundary(bytes);
        let cut = text.len() - kept;
        text.truncate(kept);
        let known = self.0.lock().clone();
        Redactor::new([known]).redact(&mut text);
        if cut == 0 { text } else { format!("{text}\n[{cut} more bytes were cut.]") }
    }
}

/// Learns the secrets that are written in the servers' settings, and those that logins have kept. This blocks.
pub fn learn_secrets(known: &mut Known, servers: &[McpServer], vault: &Vault) {
    servers.iter().for_each(|server| learn_settings(known, server));
    vault.secrets().iter().for_each(|secret| known.add_credential(Vault::LABEL, secret));
}

pub fn learn_settings(known: &mut Known, server: &McpServer) {
    server.env.iter().for_each(|(name, value)| known.learn_variable(name, value));
    let Some(endpoint) = server.endpoint() else { return };
    known.learn_variable("url", &endpoint.url);
    let is_literal = |value: &&str| !value.contains("${");
    for (name, value) in endpoint.headers.iter().filter(|(_, value)| is_literal(value)) {
        known.learn_header(name, value);
    }
    if let Some(secret) =
        endpoint.oauth.client_secret.as_ref().map(|secret| secret.expose()).filter(is_literal)
    {
        known.add_credential("client_secret", secret);
    }
}
