//! The secrets of the settings, for text that goes to the model without being the result of a call.

use std::sync::Arc;

use sidekeep_config::Config;
use sidekeep_domain::Environment;
use sidekeep_mcp::Vault;
use sidekeep_protocol::SessionId;
use sidekeep_secrets::Known;

use super::Workers;
use crate::executor::Executor;
use crate::secrets::known_to_calls;

impl Workers {
    /// What a call of this session would have hidden, but for the secrets of files.
    ///
    /// A call always follows a request to its model, and so its key is known. A review may be the first thing that a
    /// service does, so the model's `api_key_command` is run here if it has not been.
    pub async fn known_secrets(
        &self,
        session: SessionId,
        config: Arc<Config>,
        environment: Environment,
    ) -> Known {
        let reader = self.reader.clone();
        let summary = self.runtime.spawn_blocking(move || reader.read(|journal| journal.summary(&session)));
        let chosen = summary.await.ok().and_then(Result::ok).and_then(|summary| summary.model);
        if let Ok(model) = config.model(chosen.as_deref(), &environment) {
            self.models.learn_key(&model.endpoint).await;
        }
        let (keys, logins) = (self.secrets(&config, &environment), Vault::in_state(&self.folders.state));
        let learn = move || known_to_calls(&keys, &config, &environment, &logins);
        self.runtime.spawn_blocking(learn).await.unwrap_or_default()
    }
}
